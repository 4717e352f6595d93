package e2e

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/testenv"
)

const awsHeader = `name: site
runtime: yaml
packages: {aws: terraform:hashicorp/aws}
config:
  aws:skipRequestingAccountId: {value: true}
  aws:skipCredentialsValidation: {value: true}
`

// awsUser has a program for the real AWS provider, and an imitation of AWS to run it against.
func awsUser(t *testing.T, program string) (*user, moto) {
	if testing.Short() {
		t.Skip("it needs the AWS provider and moto")
	}
	mirror, env := testenv.Mirror(t, "aws"), testenv.Moto(t)
	t.Parallel() // the provider spends most of its time in fixed waits
	endpoint, _ := proc.Getenv(env, "AWS_ENDPOINT_URL")
	u := newUser(t, append(env, "CORBEL_PLUGIN_PATH="+mirror)...)
	u.write(siteFile, awsHeader+program)
	return u, moto{t, endpoint}
}

func (u *user) outputs() (outputs map[string]string) {
	u.t.Helper()
	u.run("stack", "output", "--json").decode(&outputs)
	return outputs
}

func wantListed(t *testing.T, listing string, want bool, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(listing, text) != want {
			t.Errorf("moto lists %q: %t, want %t:\n%s", text, !want, want, listing)
		}
	}
}

func TestAFailedUpdateOnAWSRollsBackToTheOldObjects(t *testing.T) {
	u, aws := awsUser(t, `
resources:
  network: {type: aws:Vpc, properties: {cidrBlock: 10.20.0.0/16, tags: {Owner: platform}}}
  subnet:
    type: aws:Subnet
    properties: {vpcId: "${network.id}", cidrBlock: 10.20.1.0/24}
    options: {deleteBeforeReplace: false}
  web:
    type: aws:SecurityGroup
    properties: {name: web-old, vpcId: "${network.id}", tags: {Subnet: "${subnet.id}"}}
    options: {deleteBeforeReplace: false}
  routes: {type: aws:RouteTable, properties: {vpcId: "${network.id}", tags: {Group: "${web.id}"}}}
  # more
outputs: {network: "${network.id}", subnet: "${subnet.id}", web: "${web.id}", routes: "${routes.id}"}
`)
	u.run("up", "--yes")
	old, program := u.outputs(), u.read(siteFile)

	u.edit(siteFile, "Owner: platform", "Owner: data")
	u.edit(siteFile, "10.20.1.0/24", "10.20.2.0/24")
	u.edit(siteFile, "web-old", "web-new")
	u.edit(siteFile, "# more", `added: {type: aws:Subnet, properties: {vpcId: "${network.id}", cidrBlock: 10.20.3.0/24}}
  last:
    type: aws:Subnet
    properties: {vpcId: "${network.id}", cidrBlock: 10.99.0.0/24}
    options: {dependsOn: ["${added}", "${routes}"]}`)
	u.try("up", "--yes", "--rollback-on-failure").exits(1).says("InvalidSubnet.Range", "rolled back")

	aws.has(true, old["network"], old["subnet"], old["web"], "<value>platform<", "10.20.1.0/24", "<groupName>web-old<", "<value>"+old["subnet"]+"<")
	aws.has(false, "<value>data<", "10.20.2.0/24", "10.20.3.0/24", "web-new")
	wantListed(t, aws.ec2("DescribeRouteTables", url.Values{"RouteTableId.1": {old["routes"]}}), true, "<value>"+old["web"]+"<")
	for name, id := range u.outputs() {
		if id != old[name] {
			t.Errorf("the output %s is %s, and was %s", name, id, old[name])
		}
	}
	u.write(siteFile, program)
	u.run("preview", "--refresh", "--expect-no-changes")
}

func TestPairsThatHoldEachOtherOnAWSAreReplacedInOneUpdate(t *testing.T) {
	u, aws := awsUser(t, `
variables:
  image:
    fn::invoke:
      function: aws:getAmi
      arguments: {mostRecent: true, owners: [amazon]}
      return: id
resources:
  launch:
    type: aws:LaunchConfiguration
    properties: {namePrefix: web-, imageId: "${image}", instanceType: t3.micro}
    options: {deleteBeforeReplace: false}
  group:
    type: aws:AutoscalingGroup
    properties: &group {name: "for-${launch.name}", launchConfiguration: "${launch.name}", minSize: 0, maxSize: 1, availabilityZones: [us-east-1a], forceDelete: true}
  steadyGroup: {type: aws:AutoscalingGroup, properties: {<<: *group, name: steady}}
  server: {type: aws:Instance, properties: {ami: "${image}", instanceType: t3.nano, availabilityZone: us-east-1a}}
  volume: {type: aws:EbsVolume, properties: {availabilityZone: us-east-1a, size: 1, encrypted: false}}
  attachment:
    type: aws:VolumeAttachment
    properties: {deviceName: /dev/sdh, volumeId: "${volume.id}", instanceId: "${server.id}"}
outputs: {launch: "${launch.name}", group: "${group.name}", volume: "${volume.id}", server: "${server.id}"}
`)
	u.run("up", "--yes")
	old := u.outputs()

	u.edit(siteFile, "t3.micro", "t3.small")
	u.edit(siteFile, "encrypted: false", "encrypted: true")
	printed := u.run("up", "--yes").says("1 updated, 4 replaced").stdout
	// moto lets some objects go while they are in use, which AWS does not.
	for user, used := range map[string]string{
		"steadyGroup (aws:AutoscalingGroup): updated": "launch (aws:LaunchConfiguration): deleting",
		"group (aws:AutoscalingGroup): deleted":       "launch (aws:LaunchConfiguration): deleting",
		"attachment (aws:VolumeAttachment): deleted":  "volume (aws:EbsVolume): deleting",
	} {
		if _, after, _ := strings.Cut(printed, user); !strings.Contains(after, used) {
			t.Errorf("%q does not follow %q:\n%s", used, user, printed)
		}
	}
	now := u.outputs()

	scaling := func(action string) string {
		return aws.ask("autoscaling", http.MethodPost, "", "Version=2011-01-01&Action="+action)
	}
	launches, groups := scaling("DescribeLaunchConfigurations"), scaling("DescribeAutoScalingGroups")
	wantListed(t, launches, true, now["launch"], "t3.small")
	wantListed(t, groups, true, ">"+now["group"]+"<", ">steady<", ">"+now["launch"]+"<")
	wantListed(t, launches+groups+aws.ec2("DescribeVolumes", nil), false, old["launch"], old["volume"])
	wantListed(t, aws.ec2("DescribeVolumes", url.Values{"VolumeId.1": {now["volume"]}}), true, "<instanceId>"+old["server"]+"<", "/dev/sdh", "<encrypted>true<")
	u.run("preview", "--expect-no-changes")
}
