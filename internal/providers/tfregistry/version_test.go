package tfregistry

import "testing"

func TestConstraints(t *testing.T) {
	published := []string{"0.9.0", "1.0.0", "1.9.0", "1.10.0", "2.0.0-beta.1", "4.0.0", "4.0.7", "4.3.0", "5.0.0", "40.0.0-rc1", "../9", "7"}
	for text, want := range map[string]string{
		"": "5.0.0", "4.0.7": "4.0.7", "v4.3": "4.3.0", "= 1": "1.0.0", "4.1.0": "",
		"~> 4.0": "4.3.0", "~>4": "4.3.0", "~> 4.0.1": "4.0.7", "~> 4.4": "", "~> 0.1": "0.9.0",
		">= 1, < 2": "1.10.0", "<= 1.9": "1.9.0", "> 5": "", "~> 4.0, != 4.3.0": "4.0.7",
		"2.0.0-beta.1": "2.0.0-beta.1", ">= 2.0.0-beta.1, < 3": "",
	} {
		constraint, err := ParseConstraint(text)
		if got := constraint.Newest(published); err != nil || got != want {
			t.Errorf("%q chose %q (%v), want %q", text, got, err, want)
		}
		if again, err := ParseConstraint(constraint.String()); err != nil || again.Newest(published) != want {
			t.Errorf("%q is shown as %q, which means something else", text, constraint)
		}
	}
	for _, text := range []string{"latest", "^4.0", ">= 1,", "1.2.3.4", "=> 1", "4.x", ">= 1 < 2"} {
		if _, err := ParseConstraint(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestAddresses(t *testing.T) {
	for text, want := range map[string]string{
		"HashiCorp/TLS": "hashicorp/tls", "registry.terraform.io/a/b": "a/b", "registry.opentofu.org:443/a/b": "a/b",
		"tf.example.com:8443/a/b-c": "tf.example.com:8443/a/b-c",
		"tls":                       "hashicorp/tls", "": "", "a/../b": "", "../a/b": "", "a/b/": "", "a/b?c": "", "h/x/a/b": "", "u@h/a/b": "",
	} {
		address, err := ParseAddress(text)
		if (err != nil) != (want == "") || err == nil && address.String() != want {
			t.Errorf("%q is %v (%v), want %q", text, address, err, want)
		}
	}
}
