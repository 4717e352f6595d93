// Command go uses the components as the Go values that they are, with no plugin.
package main

import (
	"github.com/corbel-iac/corbel/examples/awskit/kit"
	"github.com/corbel-iac/corbel/sdk"
)

func main() {
	sdk.Main(func(ctx *sdk.Context) error {
		network := kit.Network.New(ctx, "main", kit.NetworkArgs{Zones: []string{"us-east-1a", "us-east-1b"}})
		uploads := kit.PrivateBucket.New(ctx, "uploads", kit.PrivateBucketArgs{})
		orders := kit.Queue.New(ctx, "orders", kit.QueueArgs{Attempts: 3})

		ctx.Export("vpcId", network.VpcID)
		ctx.Export("bucket", uploads.Name)
		ctx.Export("queue", orders.URL)
		return nil
	})
}
