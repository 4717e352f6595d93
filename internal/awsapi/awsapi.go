// Package awsapi signs and sends requests to AWS's services, or to servers that imitate them.
// Its settings come from the environment that it is given, not from the process's own.
package awsapi

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/corbel-iac/corbel/internal/proc"
)

// Options say where to connect, and as whom. What is empty comes from Env and AWS's shared files.
type Options struct {
	// Env is a list of KEY=VALUE.
	Env                       []string
	Region, Profile, Endpoint string
}

// Client is safe for concurrent use.
type Client struct {
	options     Options
	profile     config.SharedConfig
	region      string
	http        *http.Client
	signer      *v4.Signer
	credentials aws.CredentialsProvider
}

var regionName = regexp.MustCompile(`^[A-Za-z0-9_-]*$`)

// New reads the settings. It sends nothing: credentials are fetched for the first request.
func New(ctx context.Context, options Options) (*Client, error) {
	c := &Client{options: options, signer: v4.NewSigner()}
	if err := c.loadProfile(ctx); err != nil {
		return nil, err
	}
	c.region = cmp.Or(options.Region, c.env("AWS_REGION"), c.env("AWS_DEFAULT_REGION"), c.profile.Region)
	if !regionName.MatchString(c.region) {
		return nil, fmt.Errorf("%q is not the name of an AWS region", c.region)
	}
	transport := &http.Transport{
		Proxy:               proc.Proxy(options.Env),
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second, ResponseHeaderTimeout: 15 * time.Second,
		MaxIdleConnsPerHost: 32, IdleConnTimeout: 15 * time.Second, DisableCompression: true,
	}
	if bundle := cmp.Or(c.env("AWS_CA_BUNDLE"), c.profile.CustomCABundle); bundle != "" {
		certificates, err := os.ReadFile(bundle)
		if err != nil {
			return nil, fmt.Errorf("reading AWS's CA bundle: %w", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("AWS's CA bundle %s holds no certificate in PEM", bundle)
		}
	}
	// A signature fits one host, so a redirect is an answer.
	c.http = &http.Client{Transport: transport, Timeout: 10 * time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	provider, err := c.chooseCredentials()
	if err != nil {
		return nil, err
	}
	c.credentials = aws.NewCredentialsCache(provider, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
	return c, nil
}

func (c *Client) env(key string) string {
	text, _ := proc.Getenv(c.options.Env, key)
	return text
}

// inHome is the path of something in ~/.aws, or "" without a home.
func (c *Client) inHome(path ...string) string {
	home := cmp.Or(c.env("HOME"), c.env("USERPROFILE"))
	if home == "" {
		return ""
	}
	return filepath.Join(home, ".aws", filepath.Join(path...))
}

func (c *Client) loadProfile(ctx context.Context) (err error) {
	files := func(variable, name string) []string {
		if path := cmp.Or(c.env(variable), c.inHome(name)); path != "" {
			return []string{path}
		}
		return []string{} // nil would mean the process's own
	}
	named := cmp.Or(c.options.Profile, c.env("AWS_PROFILE"), c.env("AWS_DEFAULT_PROFILE"))
	c.profile, err = config.LoadSharedConfigProfile(ctx, cmp.Or(named, "default"), func(o *config.LoadSharedConfigOptions) {
		o.ConfigFiles, o.CredentialsFiles = files("AWS_CONFIG_FILE", "config"), files("AWS_SHARED_CREDENTIALS_FILE", "credentials")
	})
	if err == nil || named == "" && errors.As(err, new(config.SharedConfigProfileNotExistError)) {
		return nil
	}
	return fmt.Errorf("reading the AWS profile %q: %w", cmp.Or(named, "default"), err)
}

// Region is the region that was configured, or "". Requests then go to us-east-1.
func (c *Client) Region() string { return c.region }

func (c *Client) signingRegion() string { return cmp.Or(c.region, "us-east-1") }

// Close drops idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Endpoint is the address of a service, such as "s3" or "kms", and whether it is other than AWS's own.
func (c *Client) Endpoint(service string) (address *url.URL, custom bool, err error) {
	text := cmp.Or(c.options.Endpoint, c.configuredEndpoint(service))
	if text == "" {
		host := service + "." + c.signingRegion() + ".amazonaws.com"
		if strings.HasPrefix(c.region, "cn-") {
			host += ".cn"
		}
		return &url.URL{Scheme: "https", Host: host}, false, nil
	}
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	address, err = url.Parse(strings.TrimRight(text, "/"))
	if err != nil || address.Host == "" || address.User != nil || address.RawQuery != "" || address.Scheme != "http" && address.Scheme != "https" {
		// It is not quoted, since it may hold a password.
		return nil, false, fmt.Errorf("the endpoint for %s must look like https://HOST[:PORT], with no user, password or query", service)
	}
	return address, true, nil
}

func (c *Client) configuredEndpoint(service string) string {
	ignored := c.profile.IgnoreConfiguredEndpoints != nil && *c.profile.IgnoreConfiguredEndpoints
	if ignored || strings.EqualFold(c.env("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"), "true") {
		return ""
	}
	return cmp.Or(c.env("AWS_ENDPOINT_URL_"+strings.ToUpper(service)), c.env("AWS_ENDPOINT_URL"),
		c.profile.Services.ServiceValues[service]["endpoint_url"], c.profile.BaseEndpoint)
}
