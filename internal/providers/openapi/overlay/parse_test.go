package overlay

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"":                            "o.yaml:1: an overlay needs a version",
		"[1]":                         "o.yaml:1: an overlay needs a version",
		"version: one":                "o.yaml:1:10: the version must be 1",
		"version: 2\nnovelty: 1":      "o.yaml:1:10: it has format 2",
		"version: 1\nresorces: {}":    "o.yaml:2:1: unknown key \"resorces\"\nDid you mean \"resources\"?",
		"version: 1\nresources: [A]":  "o.yaml:2:12: expected a map",
		"version: 1\ndialect: aws":    "plain, azure or google",
		"version: 1\nbaseUrl: /api":   "http or https",
		"version: 1\nfunctions: {f:}": "needs `paging`",
		"version: 1\nresources: {A: {exclude: maybe}}":               "true or false",
		"version: 1\nresources: {A: {exclude: true, name: B}}":       "no effect",
		"version: 1\nresources: {A: {name: a-b}}":                    "a capital",
		"version: 1\nresources: {A: {sets: [[a]]}}":                  "some text",
		"version: 1\nresources: {A: {keys: {id: name}}}":             "inputs.NAME",
		"version: 1\nresources: {A: {keys: {id: []}}}":               "needs a source",
		"version: 1\nfunctions: {f: {paging: {nextToken: t}}}":       "takes one of",
		"version: 1\nfunctions: {f: {paging: {page: p, offset: o}}}": "takes one of",
	} {
		if _, err := Parse("o.yaml", []byte(text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %q, want %q", text, err, want)
		}
	}
}

func TestEncodings(t *testing.T) {
	const text = "version: 1\nresources:\n  A:\n    replace: [b]\n"
	want, err := Parse("o.yaml", []byte(text))
	if err != nil || want.Resources[0].Replace[0].Text != "b" {
		t.Fatal(want, err)
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, variant := range []string{"\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), wide} {
		if got, err := Parse("o.yaml", []byte(variant)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %v, %v", variant, got, err)
		}
	}
}
