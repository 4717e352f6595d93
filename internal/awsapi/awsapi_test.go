package awsapi

import (
	"crypto/sha1"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// newAWS is every service at once. Each source of credentials hands out a key of its own name,
// and any other request gets back its authorization.
func newAWS(t *testing.T) string {
	expires := time.Now().Add(time.Hour).UTC()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asJSON := func(id string) {
			fmt.Fprintf(w, `{"Code":"Success","AccessKeyId":%q,"SecretAccessKey":"s","Token":"t","Expiration":%q}`, id, expires.Format(time.RFC3339))
		}
		switch action := r.FormValue("Action"); {
		case action != "":
			id := "web-" + r.FormValue("WebIdentityToken")
			if signed, ok := strings.CutPrefix(r.Header.Get("Authorization"), "AWS4-HMAC-SHA256 Credential="); ok {
				id, _, _ = strings.Cut("role-of-"+signed, "/")
			}
			fmt.Fprintf(w, `<%sResponse><%[1]sResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>
				<Expiration>%s</Expiration></Credentials></%[1]sResult></%[1]sResponse>`, action, id, expires.Format(time.RFC3339))
		case r.URL.Path == "/federation/credentials":
			fmt.Fprintf(w, `{"roleCredentials":{"accessKeyId":"sso-%s","secretAccessKey":"s","sessionToken":"t","expiration":%d}}`, r.Header.Get("X-Amz-Sso_bearer_token"), expires.UnixMilli())
		case r.URL.Path == "/container":
			asJSON("container-" + r.Header.Get("Authorization"))
		case r.URL.Path == "/latest/api/token":
			w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "300")
			fmt.Fprint(w, "token")
		case strings.HasSuffix(r.URL.Path, "/security-credentials/"):
			fmt.Fprint(w, "role")
		case strings.HasSuffix(r.URL.Path, "/security-credentials/role"):
			asJSON("instance")
		default:
			fmt.Fprint(w, r.Header.Get("Authorization"))
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestCredentialsComeFromTheGivenEnvironment(t *testing.T) {
	aws, home := newAWS(t), t.TempDir()
	for name, text := range map[string]string{
		"credentials": "[default]\naws_access_key_id=file\naws_secret_access_key=s\n",
		"config": "[profile role]\nregion=eu-west-1\nrole_arn=arn:aws:iam::123456789012:role/r\nsource_profile=default\n" +
			"[profile mfa]\nrole_arn=arn:aws:iam::123456789012:role/r\nsource_profile=default\nmfa_serial=x\n" +
			"[profile process]\ncredential_process=printenv KEYS\n" +
			"[profile sso]\nsso_session=work\nsso_account_id=1\nsso_role_name=r\n[sso-session work]\nsso_region=us-east-1\nsso_start_url=" + aws + "\n",
		fmt.Sprintf("sso/cache/%x.json", sha1.Sum([]byte("work"))): `{"accessToken":"cached","expiresAt":"2999-01-01T00:00:00Z"}`,
		"token": "token",
	} {
		path := filepath.Join(home, ".aws", name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("AWS_ACCESS_KEY_ID", "process")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "s")
	t.Setenv("HOME", home)
	files, token, keys := "HOME="+home, filepath.Join(home, ".aws", "token"), []string{"AWS_ACCESS_KEY_ID=env", "AWS_SECRET_ACCESS_KEY=s"}
	for _, c := range []struct {
		profile string
		env     []string
		want    string
	}{
		{"", nil, "found no AWS credentials"},
		{"", append(keys, files), "Credential=env/"},
		{"default", append(keys, files), "Credential=file/"},
		{"", []string{files, "AWS_PROFILE=role"}, "Credential=role-of-file/"},
		{"role", []string{files}, "/eu-west-1/kms/"},
		{"role", []string{files, "AWS_REGION=eu-north-1"}, "/eu-north-1/kms/"},
		{"sso", []string{files}, "Credential=sso-cached/"},
		{"process", []string{files, `KEYS={"Version":1,"AccessKeyId":"command","SecretAccessKey":"s"}`}, "Credential=command/"},
		{"process", []string{files, `KEYS={"SecretAccessKey":"hunter2"`}, "credential_process gave no credentials"},
		{"mfa", []string{files}, "mfa_serial, which is not supported"},
		{"absent", []string{files}, `the AWS profile "absent"`},
		{"", []string{"AWS_WEB_IDENTITY_TOKEN_FILE=" + token, "AWS_ROLE_ARN=arn:aws:iam::123456789012:role/r"}, "Credential=web-token/"},
		{"", []string{"AWS_CONTAINER_CREDENTIALS_FULL_URI=" + aws + "/container", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=" + token}, "Credential=container-token/"},
		{"", []string{"AWS_EC2_METADATA_DISABLED=false"}, "Credential=instance/"},
		{"", append(keys, "AWS_ENDPOINT_URL_KMS=http://ann:hunter2@127.0.0.1:1"), "no user, password or query"},
		{"", append(keys, "AWS_REGION=a/b"), "not the name of an AWS region"},
	} {
		if c.profile == "process" && runtime.GOOS == "windows" {
			continue
		}
		// Every address, that of the instance's metadata too, is the test's own server.
		env := append([]string{"AWS_ENDPOINT_URL=" + aws, "AWS_EC2_METADATA_SERVICE_ENDPOINT=" + aws, "AWS_EC2_METADATA_DISABLED=true", "PATH=" + os.Getenv("PATH")}, c.env...)
		client, err := New(t.Context(), Options{Env: env, Profile: c.profile})
		var response *Response
		if err == nil {
			response, err = client.Do(t.Context(), Request{Service: "kms", Method: http.MethodGet})
		}
		got := fmt.Sprint(err)
		if err == nil {
			got = string(response.Body)
		}
		if !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("profile %q with %q: got %q, want %q", c.profile, c.env, got, c.want)
		}
	}
}

func TestOnlyPassingFaultsAreRetried(t *testing.T) {
	for _, c := range []struct {
		status int
		code   string
		want   int
	}{
		{503, "SlowDown", 200}, {500, "", 200}, {429, "", 200}, {409, "ConditionalRequestConflict", 200}, {400, "ThrottlingException", 200},
		{409, "BucketNotEmpty", 409}, {403, "", 403}, {412, "", 412}, {501, "", 501}, {307, "", 307},
	} {
		var failed atomic.Bool
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if !failed.Swap(true) {
				w.Header().Set("Location", "/elsewhere")
				http.Error(w, c.code, c.status)
			}
		}))
		client, err := New(t.Context(), Options{Endpoint: server.URL, Env: []string{"AWS_ACCESS_KEY_ID=a", "AWS_SECRET_ACCESS_KEY=s", "AWS_EC2_METADATA_DISABLED=true"}})
		if err != nil {
			t.Fatal(err)
		}
		if response, err := client.Do(t.Context(), Request{Service: "s3", Method: http.MethodPut}); err != nil || response.Status != c.want {
			t.Errorf("after %d %s: got %+v, %v", c.status, c.code, response, err)
		}
		server.Close()
	}
}
