package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/testenv"
)

const awskitTypes = "Vpc,DefaultSecurityGroup,InternetGateway,RouteTable,Subnet,RouteTableAssociation,Route,Eip,NatGateway,SqsQueue,SqsQueueRedrivePolicy," +
	"S3Bucket,S3BucketPublicAccessBlock,S3BucketServerSideEncryptionConfiguration,S3BucketVersioning,S3BucketPolicy"

var awsRelease = regexp.MustCompile(`terraform:hashicorp/aws \d\S*`)

func TestAWSKitExample(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs the AWS provider and moto")
	}
	mirror, modules, env := testenv.Mirror(t, "aws"), testenv.NodeModules(t), testenv.Moto(t)
	t.Parallel()
	endpoint, _ := proc.Getenv(env, "AWS_ENDPOINT_URL")
	source, _ := filepath.Abs("../examples/awskit")
	builder := newBuilder(t, "go")
	// No profile, token or endpoint of the machine's own may reach the provider.
	builder.env = slices.DeleteFunc(builder.env, func(variable string) bool { return strings.HasPrefix(variable, "AWS_") })
	builder = builder.with(env...).with("CORBEL_PLUGIN_PATH="+mirror, "AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull)

	builder.run("-C", filepath.Join(source, "go"), "package", "gen-sdk", "aws", "--language", "go", "--only", awskitTypes, "--out", filepath.Join(builder.dir, "aws"))
	builder.run("-C", filepath.Join(source, "typescript"), "package", "gen-sdk", "awskit", "--language", "typescript", "--out", filepath.Join(builder.dir, "awskit"))
	for _, committed := range []string{"kit/aws", "typescript/awskit"} {
		have, want := filesIn(filepath.Join(source, committed)), filesIn(filepath.Join(builder.dir, filepath.Base(committed)))
		if release := awsRelease.FindString(want["index.gen.go"]); !strings.Contains(have["index.gen.go"], release) {
			t.Logf("%s cannot be compared: it was not made from %s", committed, release)
		} else if !maps.Equal(have, want) {
			t.Errorf("examples/awskit/%s is out of date: its README says how to generate it", committed)
		}
	}
	program := filepath.Join(builder.dir, "shop.exe")
	if out, err := exec.Command("go", "build", "-o", program, filepath.Join(source, "go")).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}

	// The provider spends most of its time in fixed waits, so all three run at once, however few cores there are.
	var programs sync.WaitGroup
	for _, language := range []string{"go", "typescript", "yaml"} {
		programs.Go(func() {
			t.Run(language, func(t *testing.T) {
				u := &user{t: t, dir: t.TempDir(), home: builder.home, env: builder.env}
				for _, folder := range []string{"", "awskit"} {
					for name, content := range filesIn(filepath.Join(source, language, folder)) {
						if stackFile, _ := filepath.Match("Pulumi.*.yaml", name); !stackFile && name != "corbel.lock" {
							u.write(filepath.Join(folder, name), content)
						}
					}
				}
				linkInstalled(u, "node_modules", modules)
				if language == "go" {
					u.edit("Pulumi.yaml", "runtime: go", fmt.Sprintf("runtime: {name: go, options: {binary: %q}}", program))
				} else {
					u.edit("Pulumi.yaml", "../plugin", strconv.Quote(filepath.Join(source, "plugin")))
				}
				deploysKit(u, moto{t, endpoint}, language == "yaml")
			})
		})
	}
	programs.Wait()
}

// filesIn reads the files that are directly in a folder.
func filesIn(dir string) map[string]string {
	files := map[string]string{}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if content, err := os.ReadFile(filepath.Join(dir, entry.Name())); err == nil {
			files[entry.Name()] = string(content)
		}
	}
	return files
}

func deploysKit(u *user, aws moto, hasNAT bool) {
	t := aws.t
	u.run("up", "--yes")
	made := u.outputs()
	inVPC := url.Values{"Filter.1.Name": {"vpc-id"}, "Filter.1.Value.1": {made["vpcId"]}}
	subnets, routes := aws.ec2("DescribeSubnets", inVPC), aws.ec2("DescribeRouteTables", inVPC)
	wantListed(t, subnets, true, "10.0.0.0/20", "10.0.16.0/20", "10.0.128.0/20", "10.0.144.0/20", "us-east-1a", "us-east-1b")
	wantListed(t, subnets, false, "<mapPublicIpOnLaunch>true")
	wantListed(t, routes, hasNAT, "<natGatewayId>nat-")
	if strings.Count(routes, "<gatewayId>igw-") != 1 || strings.Count(routes, "<subnetId>subnet-") != 4 {
		t.Errorf("want one route to the internet gateway, and four subnets with routes:\n%s", routes)
	}
	wantListed(t, aws.ec2("DescribeSecurityGroups", inVPC), false, "<ipProtocol>")

	for setting, texts := range map[string][]string{
		"publicAccessBlock": {"<BlockPublicAcls>true", "<BlockPublicPolicy>true", "<IgnorePublicAcls>true", "<RestrictPublicBuckets>true"},
		"encryption":        {"AES256"},
		"versioning":        {"<Status>Enabled"},
		"policy":            {`"Deny"`, `"aws:SecureTransport":"false"`, made["bucket"] + "/*"},
	} {
		// ask ends the address with a slash, which the last parameter takes.
		bucket := moto{t, aws.endpoint + "/" + made["bucket"] + "?" + setting + "&x-id="}
		wantListed(t, bucket.ask("s3", http.MethodGet, "", ""), true, texts...)
	}
	attributes := aws.ask("sqs", http.MethodPost, "AmazonSQS.GetQueueAttributes", fmt.Sprintf(`{"QueueUrl": %q, "AttributeNames": ["All"]}`, made["queue"]))
	wantListed(t, strings.NewReplacer(`\`, "", " ", "").Replace(attributes), true, `"maxReceiveCount":3`, ":orders-dead-", `"SqsManagedSseEnabled":"true"`)

	u.run("preview", "--expect-no-changes")
	u.run("destroy", "--yes")
	aws.has(false, made["vpcId"], made["bucket"])
	wantListed(t, aws.ask("sqs", http.MethodPost, "AmazonSQS.ListQueues", "{}"), false, made["queue"][strings.LastIndex(made["queue"], "/"):])
}
