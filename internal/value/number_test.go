package value

import (
	"math"
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func anyNumber() *rapid.Generator[string] {
	return rapid.StringMatching(`[-+]?[0-9]{1,25}(\.[0-9]{1,25})?([eE][-+]?[0-9]{1,2})?`)
}

func TestParseNumber(t *testing.T) {
	for text, want := range map[string]string{
		"25000000": "25000000", "2.5e7": "25000000", "9007199254740993": "9007199254740993", "-0.0": "0",
		"+007.10": "7.1", ".5": "0.5", "5.": "5", "-12E-4": "-0.0012",
		"": "", ".": "", "-": "", "-+1": "", "1e": "", "e1": "", "1.2.3": "", "0x10": "", "1_000": "", " 1": "", "NaN": "", "Inf": "",
		"1e2048": "", "1e-99999999999999999999": "", strings.Repeat("9", MaxDigits+1): "",
	} {
		if got, err := ParseNumber(text); got.Text() != want || (err == nil) != (want != "") {
			t.Errorf("%.30q: got %v, %v", text, got, err)
		}
	}
}

func TestNumbersAreExactAndCanonical(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := anyNumber().Draw(t, "text")
		v, err := ParseNumber(text)
		again, _ := ParseNumber(v.Text())
		want, _ := new(big.Rat).SetString(text)
		got, ok := new(big.Rat).SetString(v.Text())
		if err != nil || !ok || got.Cmp(want) != 0 || !again.Equal(v) || v.IsInteger() != want.IsInt() {
			t.Fatalf("got %v, %v", v, err)
		}
	})
}

func TestMachineNumbersRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f, n := rapid.Float64().Draw(t, "f"), rapid.Int64().Draw(t, "n")
		v, err := Float(f)
		if got, exact := v.Float64(); err != nil || got != f || !exact {
			t.Fatalf("got %v, %v", v, err)
		}
		if got, ok := Int(n).Int64(); got != n || !ok {
			t.Fatalf("got %d", got)
		}
	})
}

func TestLossIsReported(t *testing.T) {
	if _, exact := Int(1<<53 + 1).Float64(); exact {
		t.Error("2^53+1 is a float")
	}
	for _, text := range []string{`9223372036854775808`, `1.5`, `"1"`} {
		if _, ok := parse(text).Int64(); ok {
			t.Errorf("%s is an int64", text)
		}
	}
	for _, f := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		if _, err := Float(f); err == nil {
			t.Errorf("%v is a number", f)
		}
	}
}
