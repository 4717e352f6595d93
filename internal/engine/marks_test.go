package engine_test

import (
	"slices"
	"testing"

	"github.com/corbel-iac/corbel/internal/value"
)

func TestMarksGoOnlyWhereTheyHideSomething(t *testing.T) {
	hidden := func(text string) value.Value { return value.String(text).Secret() }
	bySay := opts{AdditionalSecretOutputs: []string{"say"}}
	for name, test := range map[string]struct {
		arguments []any
		want      string
	}{
		"given in the open too":  {[]any{"login", props("user", "annie").Secret(), "say", "annie"}, `{"echo":"you said annie","login":"[secret]","say":"annie"}`},
		"a property's name":      {[]any{"password", hidden("password")}, `{"password":"[secret]"}`},
		"a short input":          {[]any{"say", hidden("hello")}, `{"echo":"[secret]","say":"[secret]"}`},
		"a short output":         {[]any{bySay, "say", "hello"}, `{"echo":"you said hello","say":"[secret]"}`},
		"marked by the provider": {[]any{"sensitive", true, "say", "hello"}, `{"echo":"[secret]","say":"[secret]","sensitive":true}`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t)
			for range 2 {
				s.up(func(p *script) { p.thing("a", test.arguments...) }).ok()
				if got := s.record("a").Outputs.String(); got != test.want {
					t.Errorf("the outputs are %s, want %s", got, test.want)
				}
			}
		})
	}
}

func TestAnIDThatRepeatsAShortSecretOutputIsSecret(t *testing.T) {
	s := newStack(t)
	s.up(func(p *script) { p.thing("a", opts{AdditionalSecretOutputs: []string{"upsert"}}, "upsert", "x7k2q") }).ok()
	if !s.record("a").ID.IsSecret() {
		t.Error("the ID is open")
	}
}

func TestAProviderIsConfiguredWithItsRecordsID(t *testing.T) {
	bothWays(t, func(t *testing.T, given flags) {
		s := newStack(t)
		var earlier []string
		for _, account := range []string{"one", "one", "two"} {
			s.cloud.configuredAs = nil
			s.up(func(p *script) { p.thing("a", opts{Provider: p.provider("p", "account", account).URN}) }, given).ok()
			id := s.record("p").ID.Text()
			want := slices.Compact(append([]string{id}, earlier...))
			if earlier = []string{id}; !slices.Equal(s.cloud.configuredAs, want) {
				t.Errorf("in %s, providers were configured as %q, want %q", account, s.cloud.configuredAs, want)
			}
		}
	})
}
