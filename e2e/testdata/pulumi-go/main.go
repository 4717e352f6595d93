// A component package whose schema is inferred from its types.
package main

import (
	"context"
	"log"

	"github.com/pulumi/pulumi-go-provider/infer"
	"github.com/pulumi/pulumi-random/sdk/v4/go/random"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

type CardArgs struct {
	Greeting pulumi.StringInput `pulumi:"greeting"`
	Words    int                `pulumi:"words"`
}

type Card struct {
	pulumi.ResourceState
	Text pulumi.StringOutput `pulumi:"text"`
}

func NewCard(ctx *pulumi.Context, name string, args CardArgs, opts ...pulumi.ResourceOption) (*Card, error) {
	card := &Card{}
	if err := ctx.RegisterComponentResource("greetings:index:Card", name, card, opts...); err != nil {
		return nil, err
	}
	pet, err := random.NewRandomPet(ctx, name+"-pet", &random.RandomPetArgs{Length: pulumi.Int(args.Words)}, pulumi.Parent(card))
	if err != nil {
		return nil, err
	}
	card.Text = pulumi.Sprintf("%s, %s!", args.Greeting, pet.ID())
	return card, nil
}

func main() {
	provider, err := infer.NewProviderBuilder().WithComponents(infer.ComponentF(NewCard)).Build()
	if err == nil {
		err = provider.Run(context.Background(), "greetings", "0.1.0")
	}
	if err != nil {
		log.Fatal(err)
	}
}
