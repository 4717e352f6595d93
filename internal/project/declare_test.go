package project

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func TestAddToOnlyInserts(t *testing.T) {
	d, err := NewDeclaration("", "terraform:hashicorp/tls@4.1.0", nil, "", "")
	if err != nil {
		t.Fatal(err)
	}
	// What is between « and » is added.
	for _, marked := range []string{
		"name: a # é\nruntime: go\n«packages:\n  TLS\n»\n# about\nmain: x\n",
		"name: a\nruntime: go«\npackages:\n  TLS\n»",
		"---\nruntime:\n    name: go\n«packages:\n  TLS\n»name: a\n",
		"packages:\n    a: b # c\n    d:\n      source: e\n«    TLS\n»\n# about\nruntime: go\n",
		"packages: # none\n«  TLS\n»runtime: go\n",
		"runtime: go\npackages:\n«  TLS\n»  a: b\n...\n",
		"runtime: {name: go}\npackages: {«QUOTED»}\n",
		"{\"runtime\": {\"name\": \"go\"}, \"packages\": {«QUOTED, »\"a\": \"b\"}}",
		"{«\"packages\": {QUOTED}, »\n  \"runtime\": \"go\"\n}\n",
	} {
		for _, encoded := range []encoding.Encoding{unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
			for _, newline := range []string{"\n", "\r\n"} {
				text := strings.NewReplacer("\n", newline, "TLS", "tls: terraform:hashicorp/tls@4.1.0", "QUOTED", `"tls": "terraform:hashicorp/tls@4.1.0"`).Replace(marked)
				parts := strings.Split(strings.ReplaceAll(text, "»", "«"), "«")
				before, _ := encoded.NewEncoder().String(parts[0] + parts[2])
				want, _ := encoded.NewEncoder().String(strings.Join(parts, ""))
				if got, err := d.AddTo("Pulumi.yaml", []byte(before)); string(got) != want {
					t.Fatalf("%q becomes %q, %v; want %q", before, got, err, want)
				}
			}
		}
	}
	for _, text := range []string{"runtime: go\npackages: {tls: other}\n", "runtime: go\npackages: &all\n  a: b\nalso: *all\n", "runtime: go\npackages: null\n"} {
		if got, err := d.AddTo("Pulumi.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), "tls: terraform:") {
			t.Errorf("%q becomes %q, %v", text, got, err)
		}
	}
}

func TestNewDeclaration(t *testing.T) {
	dir := t.TempDir()
	for line, want := range map[string]string{
		"aws@7.0.0": "aws: aws@7.0.0", "../net": "net: ./net", "./kit": "kit: ./sub/kit", "openapi:./forge.json": "forge: openapi:./sub/forge.json",
		"terraform-provider hashicorp/tls 4.1":     `tls: {source: terraform-provider, parameters: [hashicorp/tls, "4.1"]}`,
		"terraform-provider a/b --provider-name c": `c: {source: terraform-provider, parameters: [a/b, "--provider-name", c]}`,
		"terraform:a/b extra":                      "not supported", "ftp:a": "unknown scheme", "terraform-provider": "needs parameters",
	} {
		words := strings.Fields(line)
		d, err := NewDeclaration("", words[0], words[1:], filepath.Join(dir, "sub"), dir)
		if (err == nil && d.spell(false) != want) || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%s gives %s, %v; want %s", line, d.spell(false), err, want)
		}
	}
}
