package value

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

// TestTheScannerAgreesWithEncodingJSON strings together pieces of JSON, sound and not.
func TestTheScannerAgreesWithEncodingJSON(t *testing.T) {
	pieces := []string{
		"{", "}", "[", "]", "[", "]", ",", ",", ":", " ", "\n", `"a"`, `"b":`, `{"a":1,"a":2}`, `"é\n\u00e9\ud83d"`, "\"\xff\"", "\"\t\"", `"\"`, `"\x"`, `"`, `"! "`,
		"0", "-0", "01", "1.50", "1.", ".5", "+1", "-", "1e3", "1E-2", "1e", "1e9999", "true", "false", "null", "nul", "\x00",
	}
	random, accepted := rand.New(rand.NewPCG(1, 2)), 0
	for range 200_000 {
		var text strings.Builder
		for range random.IntN(7) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		data := []byte(text.String())
		var plain any
		decoder := json.NewDecoder(strings.NewReader(text.String()))
		decoder.UseNumber()
		_ = decoder.Decode(&plain)
		want, err := FromPlain(plain)
		got, ok := scanJSON(data, Texts{})
		if ok != (json.Valid(data) && err == nil) || (ok && !got.Identical(want)) {
			t.Fatalf("%q is scanned as %v (%v), want %v", data, got, ok, want)
		} else if ok {
			accepted++
		}
	}
	if accepted < 1000 {
		t.Errorf("only %d texts were JSON", accepted)
	}
}
