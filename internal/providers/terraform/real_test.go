package terraform

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/testenv"
	"github.com/corbel-iac/corbel/internal/value"
)

func realPackage(t testing.TB, name string) providers.Package {
	t.Helper()
	found, err := filepath.Glob(filepath.Join(testenv.Mirror(t, name), "*", "*", name, "*", runtime.GOOS+"_"+runtime.GOARCH, "terraform-provider-*"))
	if err != nil || len(found) == 0 {
		t.Fatalf("the mirror lacks %s: %v", name, err)
	}
	pkg := New(Options{Name: name, Implementation: providers.Implementation{Source: "terraform:hashicorp/" + name}, Binary: found[0], CacheDir: t.TempDir()})
	t.Cleanup(func() { must(t, pkg.Close()) })
	return pkg
}

func startReal(t testing.TB, name string) *driver {
	return start(t, realPackage(t, name), providers.StartOptions{Dir: t.TempDir()}, value.Null())
}

// rewritten is an object as if another version of its provider had recorded it.
func rewritten(t *testing.T, object *providers.Object) *providers.Object {
	saved, err := decodeState(object.Native)
	must(t, err)
	saved.writer.Version = "0.0.1"
	older := *object
	older.Native, err = saved.encode()
	must(t, err)
	return &older
}

// steady checks that no way of getting at an object's state shows a change.
func (d *driver) steady(t *testing.T, object *providers.Object) *providers.Object {
	t.Helper()
	inputs := object.Inputs.Revealed().String()
	d.unchanged(object, inputs)
	d.unchanged(rewritten(t, object), inputs)
	d.unchanged(&providers.Object{Type: object.Type, ID: object.ID, Outputs: object.Outputs}, inputs)
	read := d.read(object)
	for _, output := range read.Outputs.Fields() {
		if was := object.Outputs.Get(output.Key); !was.Identical(output.Value) {
			t.Errorf("reading %s turns %s from %s into %s", object.Type, output.Key, was, output.Value)
		}
	}
	return d.unchanged(read, inputs)
}

func TestRealRandom(t *testing.T) {
	d := startReal(t, "random")
	text := d.replace(d.steady(t, d.create("random:String", `{"length":8}`)), `{"length":9}`, "length")
	if len(text.ID.Text()) != 9 {
		t.Errorf("the ID is %s", text.ID)
	}
	if password := d.steady(t, d.create("random:Password", `{"length":8}`)); !password.Outputs.Get("result").IsSecret() {
		t.Error("a password is not secret")
	}
	large := d.steady(t, d.create("random:Integer", `{"min":9007199254740993,"max":9007199254740993}`))
	wantValue(t, large.Outputs.Get("result"), `9007199254740993`)
	wantValue(t, d.adopt("random:String", "abc").Outputs.Get("length"), `3`)
	d.apply(text, nil)
}

func TestRealTLS(t *testing.T) {
	d := startReal(t, "tls")
	key := d.steady(t, d.create("tls:PrivateKey", `{"algorithm":"ECDSA","ecdsaCurve":"P256"}`))
	inputs := func(hours, renew int) string {
		return fmt.Sprintf(`{"privateKeyPem":%q,"validityPeriodHours":%d,"earlyRenewalHours":%d,"allowedUses":["cert_signing"],"subjects":[{"commonName":"CA"}]}`,
			key.Outputs.Get("privateKeyPem").Text(), hours, renew)
	}
	cert := d.steady(t, d.create("tls:SelfSignedCert", inputs(100, 1)))
	updated := d.update(cert, inputs(100, 2))
	replaced := d.replace(updated, inputs(200, 2), "validityPeriodHours")
	if pem := cert.Outputs.Get("certPem"); !pem.Equal(updated.Outputs.Get("certPem")) || pem.Equal(replaced.Outputs.Get("certPem")) {
		t.Error("the certificate did not change with the replacement alone")
	}
	_, err := d.tryPlan(providers.PlanRequest{Type: "tls:PrivateKey", Inputs: parse(t, `{"algorithm":"ROT13"}`)})
	wantError(t, err, "r: algorithm: Invalid")
}

func TestRealLocalAndTime(t *testing.T) {
	local := startReal(t, "local")
	file := local.steady(t, local.create("local:File", `{"filename":"out/a.txt","content":"hello"}`))
	result, err := local.Invoke(t.Context(), "local:getFile", parse(t, `{"filename":"out/a.txt"}`))
	must(t, err)
	wantValue(t, result.Get("content"), `"hello"`)
	must(t, os.Remove(filepath.Join(local.dir, "out", "a.txt")))
	if local.read(file) != nil {
		t.Error("a removed file is still found")
	}

	clock := startReal(t, "time")
	offset := clock.steady(t, clock.create("time:Offset", `{"baseRfc3339":"2020-01-01T00:00:00Z","offsetDays":1}`))
	wantValue(t, clock.update(offset, `{"baseRfc3339":"2020-01-01T00:00:00Z","offsetDays":2}`).Outputs.Get("day"), `3`)
	result, err = clock.Invoke(t.Context(), "time:rfc3339Parse", parse(t, `{"timestamp":"2020-03-04T00:00:00Z"}`))
	must(t, err)
	wantValue(t, result.Get("monthName"), `"March"`)
}

func TestRealAWS(t *testing.T) {
	pkg := realPackage(t, "aws")
	d := start(t, pkg, providers.StartOptions{Dir: t.TempDir(), Env: append(testenv.Moto(t), "HOME="+t.TempDir())},
		parse(t, `{"s3UsePathStyle":true,"skipRequestingAccountId":true,"skipCredentialsValidation":true}`))
	catalog, err := pkg.Schema(t.Context())
	must(t, err)
	for _, token := range catalog.Resources() {
		_, err := catalog.Resource(token)
		must(t, err)
	}
	for _, token := range catalog.Functions() {
		_, err := catalog.Function(token)
		must(t, err)
	}
	if r, err := schema.ResolveResource(catalog, "aws:aws_s3_bucket"); err != nil || r.Token != "aws:index/s3Bucket:S3Bucket" {
		t.Errorf("aws_s3_bucket is %v, %v", r, err)
	}
	caller, err := d.Invoke(t.Context(), "aws:getCallerIdentity", value.Null())
	must(t, err)
	wantValue(t, caller.Get("accountId"), `"123456789012"`)

	vpc := d.steady(t, d.create("aws:Vpc", `{"cidrBlock":"10.20.0.0/16","tags":{"Owner":"a"}}`))
	vpc = d.update(vpc, `{"cidrBlock":"10.20.0.0/16","tags":{"Owner":"b"}}`)
	inVPC := func(rest string) string { return `{"vpcId":` + vpc.ID.String() + `,` + rest + `}` }
	subnet := d.steady(t, d.create("aws:Subnet", inVPC(`"cidrBlock":"10.20.1.0/24"`)))
	subnet = d.replace(subnet, inVPC(`"cidrBlock":"10.20.2.0/24"`), "cidrBlock")

	rules := func(ports ...int) string {
		var each []string
		for _, port := range ports {
			each = append(each, fmt.Sprintf(`{"protocol":"tcp","fromPort":%d,"toPort":%[1]d,"cidrBlocks":["10.20.0.0/16"]}`, port))
		}
		return inVPC(`"name":"web","ingresses":[` + strings.Join(each, ",") + `]`)
	}
	group := d.steady(t, d.create("aws:SecurityGroup", rules(443, 22, 5432)))
	d.unchanged(group, rules(22, 5432, 443, 22))
	plan := d.plan(group, rules(443, 22))
	before, after := plan.Before.Get("ingresses").Items(), plan.After.Get("ingresses")
	if !value.List(before[:2]...).Equal(after) || !plan.Before.Without("ingresses").Equal(plan.After.Without("ingresses")) {
		t.Errorf("removing one rule shows as\n%s\n%s", plan.Before, plan.After)
	}
	group = d.apply(group, plan)

	bucket := d.steady(t, d.create("aws:S3Bucket", `{"bucket":"uploads"}`))
	table := d.steady(t, d.create("aws:DynamodbTable", `{"name":"sessions","billingMode":"PAY_PER_REQUEST","hashKey":"token","attributes":[{"name":"token","type":"S"}]}`))
	role := d.steady(t, d.create("aws:IamRole",
		`{"name":"app","assumeRolePolicy":"{\"Version\":\"2012-10-17\",\"Statement\":[{\"Effect\":\"Allow\",\"Action\":\"sts:AssumeRole\",\"Principal\":{\"Service\":\"ec2.amazonaws.com\"}}]}"}`))
	if d.planWith(providers.PlanRequest{Type: subnet.Type, Prior: subnet, Inputs: subnet.Inputs, Timeouts: providers.Timeouts{Create: 1e12, Delete: 1e12}}).Changed {
		t.Error("custom timeouts are a change")
	}

	imported := d.adopt("aws:Vpc", vpc.ID.Text())
	wantValue(t, imported.Inputs.Get("tags"), `{"Owner":"b"}`)
	d.unchanged(imported, vpc.Inputs.String())
	for _, object := range []*providers.Object{role, table, bucket, group, subnet, imported} {
		if d.apply(object, nil); d.read(object) != nil {
			t.Errorf("%s outlives its deletion", object.Type)
		}
	}
}

func BenchmarkCreateRandomString(b *testing.B) {
	d := startReal(b, "random")
	b.SetParallelism(8)
	b.ReportAllocs()
	b.ResetTimer()
	b.RunParallel(func(each *testing.PB) {
		for each.Next() {
			d.create("random:index/string:String", `{"length":16}`)
		}
	})
}
