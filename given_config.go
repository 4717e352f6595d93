package corbel

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/config"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/govalue"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// SecretValue is a Go value that is to be kept secret. Printing it shows nothing of it.
type SecretValue struct {
	// A function, since fmt prints the fields of a struct that is held in an unexported one.
	reveal func() any
}

// Secret marks a value, or a part of one, for WithConfig and Simulate.
func Secret(v any) SecretValue { return SecretValue{func() any { return v }} }

func (SecretValue) String() string { return value.SecretText }

// encode converts a caller's Go value.
func encode(v any) (Value, error) {
	return govalue.Encoder{Special: func(node reflect.Value) (Value, bool, error) {
		marked, is := node.Interface().(SecretValue)
		if !is || marked.reveal == nil {
			return Value{}, is, nil
		}
		encoded, err := encode(marked.reveal())
		return encoded.Secret(), true, err
	}}.Encode(v)
}

// Decode converts a value, such as a stack's outputs or one of them, to a Go type, with its
// secrets in clear. Fields are named as in package sdk. An unknown value is an error.
func Decode[T any](v Value) (T, error) { return govalue.As[T](v) }

// WithConfig returns a copy of the stack whose runs and provider calls see these values, over
// those of its config file and of any earlier WithConfig. A key is NAME or NAMESPACE:NAME, and nil
// unsets it. No file is written. A key or a value that cannot be used fails the copy's runs.
//
// Default providers are configured from each run's config, also for a destroy. So once a run
// has been given a setting such as aws:region, one that neither has nor unsets it is refused.
func (s *Stack) WithConfig(values map[string]any) *Stack {
	copied := s.clone()
	copied.given = config.Given{}
	maps.Copy(copied.given, s.given)
	spelled := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		v, err := encode(values[key])
		var fullKey string
		if err == nil {
			fullKey, err = copied.given.Set(s.Project(), key, v)
		}
		if first, twice := spelled[fullKey]; err == nil && twice {
			err = fmt.Errorf("it is also given as %q", first)
		}
		if spelled[fullKey] = key; err != nil {
			copied.givenErr = errors.Join(copied.givenErr, fmt.Errorf("the config value %q: %w", key, err))
		}
	}
	return copied
}

// checkProviderConfig refuses to go on without a provider's setting that an earlier run had from
// WithConfig: the provider would fall back on the environment's account. The state may be nil.
func (s *Stack) checkProviderConfig(settings Value, current *state.State) error {
	missing := slices.DeleteFunc(slices.Clone(s.stored.GivenConfig), func(key string) bool {
		_, given := s.given[key]
		_, set := settings.Lookup(key)
		namespace, _, _ := strings.Cut(key, ":")
		return given || set || current != nil && !usesDefaultProvider(current, namespace)
	})
	if len(missing) == 0 {
		return nil
	}
	return diag.Errorf(diag.Pos{}, "stack '%s' was deployed with %s, and this run has no such config, so it might reach another account", s.Name(), strings.Join(missing, ", ")).
		WithHint("The values came from WithConfig, and are in the stack's history. Give them again; WithConfig takes nil for one that is no longer wanted.")
}

func usesDefaultProvider(current *state.State, pkg string) bool {
	return len(current.Pending()) > 0 || slices.ContainsFunc(current.Records(), func(record *state.Record) bool {
		return record.URN.IsDefaultProvider() && urn.Package(record.Type) == pkg && len(current.Served(record)) > 0
	})
}

// givenConfigOf picks the keys that checkProviderConfig looks for on behalf of the default providers among records.
func (s *Stack) givenConfigOf(records []*state.Record) []string {
	return slices.DeleteFunc(slices.Clone(s.stored.GivenConfig), func(key string) bool {
		namespace, _, _ := strings.Cut(key, ":")
		return !slices.ContainsFunc(records, func(record *state.Record) bool {
			return record.URN.IsDefaultProvider() && urn.Package(record.Type) == namespace
		})
	})
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// noteProviderConfig records, before any change, the keys that checkProviderConfig looks for.
func (s *Stack) noteProviderConfig(ctx context.Context, writer *journal.Writer) error {
	var keys []string
	for _, key := range slices.Sorted(maps.Keys(s.given)) {
		namespace, _, _ := strings.Cut(key, ":")
		if _, isPackage := s.project.Packages[namespace]; !s.given[key].IsNull() && (isPackage || namespace != s.Project() && namespace != "pulumi") {
			keys = append(keys, key)
		}
	}
	if slices.Equal(keys, s.stored.GivenConfig) {
		return nil
	}
	s.stored.GivenConfig = keys
	return writer.Describe(ctx, s.stored)
}
