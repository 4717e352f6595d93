package urn

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

func TestSpelling(t *testing.T) {
	parent := New("dev", "shop", Root("dev", "shop"), "my:net:Vpc", "main")
	child := New("dev", "shop", parent, "aws:ec2/subnet:Subnet", "a::b")
	for _, c := range []struct{ got, want URN }{
		{Root("dev", "shop"), "urn:pulumi:dev::shop::pulumi:pulumi:Stack::shop-dev"},
		{parent, "urn:pulumi:dev::shop::my:net:Vpc::main"},
		{child, "urn:pulumi:dev::shop::my:net:Vpc$aws:ec2/subnet:Subnet::a::b"},
		{child.WithName("c").WithType("x:y:Z"), "urn:pulumi:dev::shop::my:net:Vpc$x:y:Z::c"},
		{parent.InStack("prod", "mall"), "urn:pulumi:prod::mall::my:net:Vpc::main"},
		{Root("dev", "shop").InStack("prod", "mall"), Root("prod", "mall")},
	} {
		if c.got != c.want {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
}

func TestPartsRoundTrip(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	word, token := rapid.StringMatching(`[a-z][a-z0-9._-]{0,5}`), rapid.StringMatching(`[a-z]{1,3}:[a-z/]{1,5}:[A-Z]`)
	rapid.Check(t, func(t *rapid.T) {
		stack, project, typ := word.Draw(t, "stack"), word.Draw(t, "project"), token.Draw(t, "type")
		name := rapid.StringMatching(`[a:$é ]{0,6}`).Draw(t, "name")
		parent := New(stack, project, "", token.Draw(t, "parent"), name)
		u, err := Parse(string(New(stack, project, parent, typ, name)))
		if err != nil || u.Stack() != stack || u.Project() != project || u.Type() != typ || u.Name() != name || u.QualifiedType() != parent.Type()+"$"+typ {
			t.Fatalf("got %s, %v", u, err)
		}
		ref := ProviderRef{URN: u.WithType(ProviderType("aws")), ID: word.Draw(t, "id")}
		if got, err := ParseProviderRef(ref.String()); err != nil || got != ref {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func TestMalformedTextIsRefused(t *testing.T) {
	for _, text := range []string{"", "name", "urn:pulumi:dev::shop::a:b:C", "urn:pulumi:::shop::a:b:C::n", "urn:pulumi:dev::shop::::n", "urn:other:dev::shop::a:b:C::n"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q is a URN", text)
		}
	}
	for _, text := range []string{"id", "urn:pulumi:dev::shop::a:b:C::n::id", "urn:pulumi:dev::shop::pulumi:providers:aws::default"} {
		if _, err := ParseProviderRef(text); err == nil {
			t.Errorf("%q is a provider reference", text)
		}
	}
	if ref, err := ParseProviderRef(""); err != nil || ref.String() != "" {
		t.Errorf("got %v, %v", ref, err)
	}
}

func TestProviders(t *testing.T) {
	for _, token := range []string{"aws:s3/bucket:Bucket", "aws:Vpc", ProviderType("aws")} {
		if got := Package(token); got != "aws" {
			t.Errorf("%s is in %s", token, got)
		}
	}
	for name, want := range map[string]bool{"default": true, "default_1_2_3": true, "defaults": false, "west": false} {
		if New("s", "p", "", ProviderType("aws"), name).IsDefaultProvider() != want || New("s", "p", "", "aws:Vpc", name).IsDefaultProvider() {
			t.Errorf("%s: want %v", name, want)
		}
	}
}
