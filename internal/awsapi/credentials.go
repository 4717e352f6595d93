package awsapi

import (
	"cmp"
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/ssocreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/sso"
	"github.com/aws/aws-sdk-go-v2/service/ssooidc"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// ErrNoCredentials says that no source of credentials is set up.
var ErrNoCredentials = errors.New("found no AWS credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or name a profile with AWS_PROFILE")

// chooseCredentials follows the order of AWS's SDK, whose own chain reads only the process's environment.
func (c *Client) chooseCredentials() (aws.CredentialsProvider, error) {
	if c.options.Profile == "" {
		if keys := c.keysInEnv(); keys != nil {
			return keys, nil
		}
		if file := c.env("AWS_WEB_IDENTITY_TOKEN_FILE"); file != "" {
			return c.webIdentity(file, c.env("AWS_ROLE_ARN"), c.env("AWS_ROLE_SESSION_NAME")), nil
		}
	}
	return c.fromProfile(&c.profile)
}

func (c *Client) keysInEnv() aws.CredentialsProvider {
	id, key := c.env("AWS_ACCESS_KEY_ID"), c.env("AWS_SECRET_ACCESS_KEY")
	if id == "" || key == "" {
		return nil
	}
	return credentials.NewStaticCredentialsProvider(id, key, c.env("AWS_SESSION_TOKEN"))
}

func (c *Client) fromProfile(p *config.SharedConfig) (provider aws.CredentialsProvider, err error) {
	switch {
	case p.Source != nil:
		provider, err = c.fromProfile(p.Source)
	case p.Credentials.HasKeys():
		provider = credentials.StaticCredentialsProvider{Value: p.Credentials}
	case p.CredentialSource == "Environment":
		if provider = c.keysInEnv(); provider == nil {
			err = ErrNoCredentials
		}
	case p.WebIdentityTokenFile != "":
		return c.webIdentity(p.WebIdentityTokenFile, p.RoleARN, p.RoleSessionName), nil
	case p.SSOSession != nil || p.SSOStartURL != "":
		provider = c.singleSignOn(p)
	case p.LoginSession != "":
		err = needsExport(p, "login_session")
	case p.CredentialProcess != "":
		provider = c.process(p.CredentialProcess)
	case p.CredentialSource != "Ec2InstanceMetadata" && c.containerEndpoint() != "":
		provider, err = c.container()
	default:
		provider, err = c.instanceRole()
	}
	if err != nil || p.RoleARN == "" {
		return provider, err
	}
	if p.MFASerial != "" {
		return nil, needsExport(p, "mfa_serial")
	}
	return stscreds.NewAssumeRoleProvider(c.sts(provider), p.RoleARN, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName, o.Duration = p.RoleSessionName, aws.ToDuration(p.RoleDurationSeconds)
		if p.ExternalID != "" {
			o.ExternalID = &p.ExternalID
		}
	}), nil
}

func needsExport(p *config.SharedConfig, setting string) error {
	return fmt.Errorf("the AWS profile %q has %s, which is not supported: put its keys into the environment with `aws configure export-credentials --format env`", p.Profile, setting)
}

func (c *Client) baseEndpoint(service string) *string {
	if address := c.configuredEndpoint(service); address != "" {
		return &address
	}
	return nil
}

func (c *Client) sts(as aws.CredentialsProvider) *sts.Client {
	return sts.New(sts.Options{Region: c.signingRegion(), HTTPClient: c.http, Credentials: as, BaseEndpoint: c.baseEndpoint("sts")})
}

func (c *Client) webIdentity(file, role, session string) aws.CredentialsProvider {
	return stscreds.NewWebIdentityRoleProvider(c.sts(nil), role, stscreds.IdentityTokenFile(file), func(o *stscreds.WebIdentityRoleOptions) { o.RoleSessionName = session })
}

func (c *Client) singleSignOn(p *config.SharedConfig) aws.CredentialsProvider {
	region, cacheKey := p.SSORegion, p.SSOStartURL
	if p.SSOSession != nil {
		region, cacheKey = p.SSOSession.SSORegion, p.SSOSession.Name
	}
	client := sso.New(sso.Options{Region: region, HTTPClient: c.http, BaseEndpoint: c.baseEndpoint("sso")})
	return ssocreds.New(client, p.SSOAccountID, p.SSORoleName, p.SSOStartURL, func(o *ssocreds.Options) {
		o.CachedTokenFilepath = c.inHome("sso", "cache", fmt.Sprintf("%x.json", sha1.Sum([]byte(cacheKey))))
		if p.SSOSession != nil {
			refresher := ssooidc.New(ssooidc.Options{Region: region, HTTPClient: c.http, BaseEndpoint: c.baseEndpoint("sso_oidc")})
			o.SSOTokenProvider = ssocreds.NewSSOTokenProvider(refresher, o.CachedTokenFilepath)
		}
	})
}

func (c *Client) process(command string) aws.CredentialsProvider {
	provider := processcreds.NewProviderCommand(processcreds.NewCommandBuilderFunc(func(ctx context.Context) (*exec.Cmd, error) {
		cmd := exec.CommandContext(ctx, "sh", "-c", command)
		if runtime.GOOS == "windows" {
			cmd = exec.CommandContext(ctx, "cmd.exe", "/C", command)
		}
		cmd.Env = append([]string{}, c.options.Env...)
		return cmd, nil
	}))
	return aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		keys, err := provider.Retrieve(ctx)
		if err != nil {
			// The SDK's error may quote the output, and so the keys.
			return keys, errors.New("the profile's credential_process gave no credentials: run it yourself to see why")
		}
		return keys, nil
	})
}

func (c *Client) containerEndpoint() string {
	if path := c.env("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"); path != "" {
		return "http://169.254.170.2" + path
	}
	return c.env("AWS_CONTAINER_CREDENTIALS_FULL_URI")
}

// direct is for addresses on the machine's own link, which no proxy can reach.
func direct() *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: (&net.Dialer{Timeout: time.Second}).DialContext, DisableKeepAlives: true}, Timeout: 10 * time.Second}
}

func (c *Client) container() (aws.CredentialsProvider, error) {
	address, err := url.Parse(c.containerEndpoint())
	if err != nil {
		return nil, errors.New("AWS_CONTAINER_CREDENTIALS_FULL_URI is not a URL")
	}
	host := address.Hostname()
	near := host == "localhost" || host == "169.254.170.2" || host == "169.254.170.23" || host == "fd00:ec2::23" || net.ParseIP(host).IsLoopback()
	if address.Scheme != "https" && !near {
		return nil, fmt.Errorf("a container's credentials come over HTTPS, or from this machine or its agent, not from %s", host)
	}
	return endpointcreds.New(address.String(), func(o *endpointcreds.Options) {
		o.HTTPClient, o.AuthorizationToken = direct(), c.env("AWS_CONTAINER_AUTHORIZATION_TOKEN")
		if file := c.env("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"); file != "" {
			o.AuthorizationTokenProvider = endpointcreds.TokenProviderFunc(func() (string, error) {
				token, err := os.ReadFile(file)
				return strings.TrimSpace(string(token)), err
			})
		}
	}), nil
}

func (c *Client) instanceRole() (aws.CredentialsProvider, error) {
	if strings.EqualFold(c.env("AWS_EC2_METADATA_DISABLED"), "true") {
		return nil, ErrNoCredentials
	}
	metadata := imds.New(imds.Options{
		ClientEnableState: imds.ClientEnabled, HTTPClient: direct(), Retryer: aws.NopRetryer{},
		Endpoint: cmp.Or(c.env("AWS_EC2_METADATA_SERVICE_ENDPOINT"), c.profile.EC2IMDSEndpoint, "http://169.254.169.254"),
	})
	role := ec2rolecreds.New(func(o *ec2rolecreds.Options) { o.Client = metadata })
	return aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		keys, err := role.Retrieve(ctx)
		if err != nil {
			return keys, fmt.Errorf("%w (this machine has no instance role either)", ErrNoCredentials)
		}
		return keys, nil
	}), nil
}
