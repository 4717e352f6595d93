package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

// newGoModuleUser has a Go project outside the checkout, which builds with no network.
func newGoModuleUser(t *testing.T, providers ...string) *user {
	if testing.Short() {
		t.Skip("needs real providers, and compiles Go")
	}
	caches, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	folders := strings.Split(string(caches), "\n")
	u := newUser(t, "CORBEL_PLUGIN_PATH="+testenv.Mirror(t, providers...), "GOCACHE="+folders[0], "GOMODCACHE="+folders[1], "GOPROXY=off", "GOTOOLCHAIN=local")
	u.requireCheckout(t, "example.com/shop")
	u.write("Pulumi.yaml", "name: shop # ours\nruntime: go\n")
	return u
}

func (u *user) goVet() outcome {
	vet := exec.Command("go", "vet", "./...")
	vet.Dir, vet.Env = u.dir, u.env
	out, _ := vet.CombinedOutput()
	return outcome{u.t, vet.Args, string(out), "", vet.ProcessState.ExitCode()}
}

func TestTheGoProgramOfTheSDKPageDeploys(t *testing.T) {
	t.Parallel()
	u := newGoModuleUser(t, "tls")
	page, err := os.ReadFile("../docs/sdks.md")
	if err != nil {
		t.Fatal(err)
	}
	u.run("package", "add", "terraform:hashicorp/tls").says(`import tls "example.com/shop/sdks/tls"`)
	u.write("main.go", "package main\n"+string(regexp.MustCompile("(?s)```go\n(.*?)```").FindSubmatch(page)[1]))
	u.edit("main.go", "return nil", `public, err := tls.GetPublicKey(ctx, tls.GetPublicKeyArgs{PrivateKeyPem: key.PrivateKeyPem},
			sdk.Provider(tls.NewProvider(ctx, "own", tls.ProviderArgs{}))).Get(ctx)
		ctx.Export("algorithm", public.Algorithm)
		ctx.Export("subject", sdk.Map(cert.Subjects, func(all []tls.SelfSignedCertSubjects) string { return all[0].CommonName }))
		return err`)
	u.goVet().exits(0)
	u.run("up", "--yes")
	if cert, subject := u.output("cert"), u.output("subject"); !strings.Contains(cert, "BEGIN CERTIFICATE") || subject != "example.com" {
		t.Errorf("the certificate is %q, for %q", cert, subject)
	}
	u.run("stack", "output", "algorithm", "--show-secrets").says("ED25519")
	u.edit("main.go", "Algorithm:", "Cipher:")
	u.goVet().exits(1).says("unknown field Cipher")
}

func TestChosenAWSTypesPassGoVet(t *testing.T) {
	t.Parallel()
	u := newGoModuleUser(t, "aws")
	u.run("package", "add", "terraform:hashicorp/aws", "--only", "aws:S3Bucket*,aws:SqsQueue,getCallerIdentity")
	u.write("use.go", `package shop; import "example.com/shop/sdks/aws"; var _ = []any{aws.NewS3Bucket, aws.SqsQueue{}.ARN, aws.GetCallerIdentityResult{}.AccountID}`)
	u.goVet().exits(0)
}
