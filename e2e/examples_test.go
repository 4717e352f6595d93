package e2e

import (
	"bytes"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/testenv"
)

// example gives a new user a copy of an example, without what running it in place left behind.
func example(t *testing.T, name string, env ...string) *user {
	t.Parallel()
	u, source := newUser(t, env...), os.DirFS(filepath.Join("..", "examples", name))
	err := fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		switch stackFile, _ := filepath.Match("Pulumi.*.yaml", filepath.Base(path)); {
		case filepath.Base(path) == "out" || path == "target":
			return fs.SkipDir
		case err != nil || entry.IsDir() || stackFile || filepath.Base(path) == "corbel.lock":
			return err
		}
		content, err := fs.ReadFile(source, path)
		u.write(path, string(content))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return u
}

func TestEveryExampleHasATest(t *testing.T) {
	projects, _ := filepath.Glob("../examples/*/Pulumi.yaml")
	for i, project := range projects {
		projects[i] = filepath.Base(filepath.Dir(project))
	}
	if tested := []string{"aws", "components", "cue", "gitea", "jsonnet", "move-database", "notes", "quickstart", "rust", "tls"}; !slices.Equal(projects, tested) {
		t.Errorf("the examples are %q, and this file tests %q", projects, tested)
	}
}

func TestQuickstartExample(t *testing.T) {
	u := example(t, "quickstart")
	u.run("up", "--yes")
	if got, want := u.read("out/ada.txt"), "Hello, ada. Your pet is called "+u.output("pet")+".\n"; got != want {
		t.Errorf("the file holds %q, want %q", got, want)
	}
	u.run("config", "set", "greeting", "Welcome")
	u.previews("update note-ada", "update note-grace")
	u.run("destroy", "--yes")
	if left, _ := filepath.Glob(filepath.Join(u.dir, "out", "*")); len(left) > 0 {
		t.Errorf("destroy left %q", left)
	}
}

func TestCompilerExamples(t *testing.T) {
	for _, name := range []string{"cue", "jsonnet"} {
		t.Run(name, func(t *testing.T) {
			u := example(t, name, "PATH="+filepath.Dir(testenv.Tool(t, name)))
			u.run("up", "--yes").says("[secret]")
			if password := u.output("password"); len(password) != 24 {
				t.Errorf("the password has %d characters", len(password))
			}
			u.run("preview", "--expect-no-changes")
			u.run("destroy", "--yes")
		})
	}
}

func TestTLSExample(t *testing.T) {
	openssl := testenv.Tool(t, "openssl")
	u := example(t, "tls", "CORBEL_PLUGIN_PATH="+testenv.Mirror(t, "tls", "random", "local"))
	verified := func() (serial string) {
		t.Helper()
		for _, args := range [][]string{
			{"verify", "-CAfile", "out/ca.pem", "-verify_hostname", u.output("host") + ".example.test", "out/server.pem"},
			{"x509", "-noout", "-serial", "-in", "out/server.pem"},
		} {
			cmd := exec.Command(openssl, args...)
			cmd.Dir = u.dir
			out, err := cmd.CombinedOutput()
			if serial = string(out); err != nil {
				t.Fatalf("openssl %s: %v\n%s", args[0], err, out)
			}
		}
		return serial
	}
	u.run("up", "--yes")
	first := verified()
	u.run("preview", "--expect-no-changes")

	u.run("config", "set", "renewHours", "48")
	u.previews("update server")
	if u.run("up", "--yes"); verified() != first {
		t.Error("an update in place issued a new certificate")
	}

	u.run("config", "set", "hours", "1000")
	u.previews("replace server", "replace serverFile")
	if u.run("up", "--yes"); verified() == first {
		t.Error("the replacement kept the old certificate")
	}

	u.run("refresh", "--yes", "--expect-no-changes")
	if err := os.Remove(filepath.Join(u.dir, "out", "ca.pem")); err != nil {
		t.Fatal(err)
	}
	u.run("refresh", "--yes")
	u.previews("create caFile")
	u.run("up", "--yes")
	verified()

	keyLine := strings.Split(u.output("key"), "\n")[1]
	stored, _ := filepath.Glob(filepath.Join(u.home, "corbel.db*"))
	for _, path := range stored {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(keyLine)) || bytes.Contains(data, []byte("PRIVATE KEY")) {
			t.Errorf("%s holds a private key in clear", path)
		}
	}
	u.run("destroy", "--yes")
	if left, _ := filepath.Glob(filepath.Join(u.dir, "out", "*")); len(left) > 0 || len(stored) == 0 {
		t.Errorf("destroy left %q, and the store had the files %q", left, stored)
	}
}

// moto asks the imitation of AWS directly.
type moto struct {
	t        *testing.T
	endpoint string
}

func (m moto) ask(service, method, target, body string) string {
	m.t.Helper()
	request, err := http.NewRequestWithContext(m.t.Context(), method, m.endpoint+"/", strings.NewReader(body))
	if err != nil {
		m.t.Fatal(err)
	}
	// moto picks the service from the credential's scope, and checks no signature.
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/"+service+"/aws4_request, SignedHeaders=host, Signature=0")
	if request.Header.Set("Content-Type", "application/x-www-form-urlencoded"); target != "" {
		request.Header.Set("Content-Type", "application/x-amz-json-1.0")
		request.Header.Set("X-Amz-Target", target)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		m.t.Fatal(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		m.t.Fatalf("moto's %s answered %s: %v\n%s", service, response.Status, err, answer)
	}
	return string(answer)
}

func (m moto) ec2(action string, parameters url.Values) string {
	m.t.Helper()
	return m.ask("ec2", http.MethodPost, "", "Version=2016-11-15&Action="+action+"&"+parameters.Encode())
}

// has checks which texts the listings of everything that the example makes contain.
func (m moto) has(want bool, texts ...string) {
	m.t.Helper()
	world := m.ec2("DescribeVpcs", nil) + m.ec2("DescribeSubnets", nil) + m.ec2("DescribeSecurityGroups", nil) +
		m.ask("s3", http.MethodGet, "", "") + m.ask("dynamodb", http.MethodPost, "DynamoDB_20120810.ListTables", "{}") +
		m.ask("iam", http.MethodPost, "", "Version=2010-05-08&Action=ListRoles")
	for _, text := range texts {
		if strings.Contains(world, text) != want {
			m.t.Errorf("moto has %q: %t, want %t", text, !want, want)
		}
	}
}

func TestAWSExample(t *testing.T) {
	mirror, env := testenv.Mirror(t, "aws"), testenv.Moto(t)
	endpoint, _ := proc.Getenv(env, "AWS_ENDPOINT_URL")
	u, aws := example(t, "aws", append(env, "CORBEL_PLUGIN_PATH="+mirror)...), moto{t, endpoint}

	u.run("up", "--yes")
	vpc, subnet := u.output("vpcId"), u.output("subnetId")
	made := []string{vpc, u.output("bucket"), `"sessions"`, "<RoleName>app<", "<groupName>web<", "<fromPort>5432<"}
	aws.has(true, append(made, subnet, "10.20.1.0/24", "<value>platform<")...)
	rulesAreASet(u)

	u.run("config", "set", "owner", "data")
	u.previews("update network")
	u.run("up", "--yes")
	aws.has(true, vpc, "<value>data<")

	u.run("config", "set", "subnetCidr", "10.20.2.0/24")
	u.previews("replace subnet")
	u.run("up", "--yes")
	aws.has(true, u.output("subnetId"), "10.20.2.0/24")
	aws.has(false, subnet, "10.20.1.0/24")

	u.run("refresh", "--yes")
	rulesAreASet(u)
	aws.ec2("CreateTags", url.Values{"ResourceId.1": {vpc}, "Tag.1.Key": {"Owner"}, "Tag.1.Value": {"intruder"}})
	u.run("up", "--yes", "--refresh").says("intruder")
	aws.has(false, "intruder")

	made = append(made, u.output("subnetId"))
	u.run("destroy", "--yes")
	aws.has(false, made...)
}
