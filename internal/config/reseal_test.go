package config

import (
	"strings"
	"testing"
)

func TestResealChangesOnlyCiphertexts(t *testing.T) {
	const text = "config:\n  a: &shared {secure: \"v1:old:A\"} # why\n  b: *shared\n  c:\n    - secure: v1:old:B\n"
	reseal := func(old string) (string, error) { return strings.Replace(old, "old", "new", 1), nil }
	f := &File{displayName: "Pulumi.dev.yaml", projectName: "shop"}
	if err := f.setText(text); err != nil {
		t.Fatal(err)
	}
	if err := f.Reseal(reseal); err != nil || f.text != strings.ReplaceAll(text, "old", "new") {
		t.Errorf("got %v and\n%s", err, f.text)
	}
	escaped := strings.Replace(text, "old:A", `old:\x41`, 1)
	if err := f.setText(escaped); err != nil {
		t.Fatal(err)
	}
	if err := f.Reseal(reseal); err == nil || f.text != escaped {
		t.Errorf("a secret that cannot be replaced gave %v and\n%s", err, f.text)
	}
}
