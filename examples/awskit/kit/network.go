package kit

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/corbel-iac/corbel/examples/awskit/kit/aws"
	"github.com/corbel-iac/corbel/sdk"
)

// NetworkArgs declare a Network.
type NetworkArgs struct {
	Zones       []string          `doc:"Two to eight availability zones. A zone's place in the list fixes its ranges, so add new ones at the end."`
	CIDR        string            `corbel:"cidr,optional" doc:"An IPv4 range from /16 to /24, of which each subnet gets a sixteenth. The default is 10.0.0.0/16."`
	NATGateways bool              `corbel:"natGateways,optional" doc:"Lets private subnets reach the internet, through a gateway in each zone. AWS bills those by the hour."`
	Tags        map[string]string `corbel:"tags,optional" doc:"Tags for all that can have them."`
}

// NetworkOutputs are what a Network gives.
type NetworkOutputs struct {
	sdk.Resource
	VpcID            sdk.Output[string]   `doc:"The VPC."`
	PublicSubnetIDs  sdk.Output[[]string] `doc:"The subnets that have a route to the internet, in the order of the zones."`
	PrivateSubnetIDs sdk.Output[[]string] `doc:"The subnets that the internet cannot reach, in the order of the zones."`
}

// Network is a VPC across zones.
var Network = sdk.Component[NetworkArgs, NetworkOutputs]{
	Token: "awskit:Network",
	Doc:   "A VPC with a public and a private subnet in each zone. Nothing gets a public address unasked, and the default security group allows nothing.",
	Build: buildNetwork,
}

const (
	subnetBits = 4
	mostZones  = 1 << subnetBits / 2
	everywhere = "0.0.0.0/0"
)

func (args NetworkArgs) check() (netip.Prefix, error) {
	whole, err := netip.ParsePrefix(cmp.Or(args.CIDR, "10.0.0.0/16"))
	if err != nil || !whole.Addr().Is4() || whole != whole.Masked() || whole.Bits() < 16 || whole.Bits() > 24 {
		return whole, fmt.Errorf("cidr is %q, and must be an IPv4 range from /16 to /24, such as 10.0.0.0/16", args.CIDR)
	}
	if count := len(args.Zones); count < 2 || count > mostZones || len(slices.Compact(slices.Sorted(slices.Values(args.Zones)))) < count {
		return whole, fmt.Errorf("zones is %q, and must name from 2 to %d different zones", args.Zones, mostZones)
	}
	return whole, nil
}

// sixteenth is one of the equal parts of a range.
func sixteenth(whole netip.Prefix, index int) string {
	bits, start := whole.Bits()+subnetBits, whole.Addr().As4()
	binary.BigEndian.PutUint32(start[:], binary.BigEndian.Uint32(start[:])+uint32(index)<<(32-bits))
	return netip.PrefixFrom(netip.AddrFrom4(start), bits).String()
}

func buildNetwork(ctx *sdk.Context, name string, args NetworkArgs) (NetworkOutputs, error) {
	whole, err := args.check()
	if err != nil {
		return NetworkOutputs{}, err
	}
	tags := func(name string) map[string]string {
		all := map[string]string{"Name": name}
		maps.Copy(all, args.Tags)
		return all
	}
	vpc := aws.NewVpc(ctx, name, aws.VpcArgs{CidrBlock: whole.String(), EnableDNSHostnames: true, Tags: tags(name)}).ID()
	aws.NewDefaultSecurityGroup(ctx, name, aws.DefaultSecurityGroupArgs{VpcID: vpc, Tags: tags(name)})
	gateway := aws.NewInternetGateway(ctx, name, aws.InternetGatewayArgs{VpcID: vpc, Tags: tags(name)})
	routeTable := func(name string) sdk.Output[string] {
		return aws.NewRouteTable(ctx, name, aws.RouteTableArgs{VpcID: vpc, Tags: tags(name)}).ID()
	}
	subnet := func(name, zone string, index int, routes sdk.Output[string]) sdk.Output[string] {
		id := aws.NewSubnet(ctx, name, aws.SubnetArgs{VpcID: vpc, AvailabilityZone: zone, CidrBlock: sixteenth(whole, index), Tags: tags(name)}).ID()
		aws.NewRouteTableAssociation(ctx, name, aws.RouteTableAssociationArgs{SubnetID: id, RouteTableID: routes})
		return id
	}
	publicRoutes := routeTable(name + "-public")
	aws.NewRoute(ctx, name+"-public", aws.RouteArgs{RouteTableID: publicRoutes, DestinationCidrBlock: everywhere, GatewayID: gateway.ID()})

	var public, private []sdk.Output[string]
	for i, zone := range args.Zones {
		outer, inner := name+"-public-"+zone, name+"-private-"+zone
		privateRoutes := routeTable(inner)
		public, private = append(public, subnet(outer, zone, i, publicRoutes)), append(private, subnet(inner, zone, mostZones+i, privateRoutes))
		if args.NATGateways {
			address := aws.NewEip(ctx, outer, aws.EipArgs{Domain: "vpc", Tags: tags(outer)})
			nat := aws.NewNatGateway(ctx, outer, aws.NatGatewayArgs{AllocationID: address.ID(), SubnetID: public[i], Tags: tags(outer)}, sdk.DependsOn(gateway))
			aws.NewRoute(ctx, inner, aws.RouteArgs{RouteTableID: privateRoutes, DestinationCidrBlock: everywhere, NatGatewayID: nat.ID()})
		}
	}
	return NetworkOutputs{VpcID: vpc, PublicSubnetIDs: sdk.All(public...), PrivateSubnetIDs: sdk.All(private...)}, nil
}
