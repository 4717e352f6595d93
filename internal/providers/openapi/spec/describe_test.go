package spec

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
)

// files are documents by their locations.
type files map[string]string

func (f files) load(location string) (*api.API, error) {
	options := Options{Location: location, Read: func(_ context.Context, location string) ([]byte, error) {
		if text, found := f[filepath.ToSlash(location)]; found {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	}}
	if !isURL(location) {
		options.DisplayName = filepath.Base(location)
	}
	return Load(context.Background(), options)
}

func mustLoad(t *testing.T, text string) *api.API {
	t.Helper()
	loaded, err := files{"/api.yaml": text}.load("/api.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func sample(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name+".yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if got, want = strings.TrimSpace(got), strings.TrimSpace(want); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

type words struct{ strings.Builder }

func (w *words) add(shown bool, format string, args ...any) {
	if shown {
		fmt.Fprintf(w, format, args...)
	}
}

// describeShape spells a named shape out only where it first occurs.
func describeShape(s *api.Shape, seen map[*api.Shape]bool) string {
	if s == nil {
		return "-"
	} else if seen[s] && (s.Name != "" || len(s.Fields) > 0 || s.Elem != nil) {
		return "^" + s.Name
	}
	seen[s] = true
	var w words
	w.add(s.Name != "", "%s=", s.Name)
	w.add(true, "%s", strings.TrimSuffix(s.Kind.String(), " value"))
	w.add(s.Nullable, "?")
	w.add(s.Format != "", "/%s", s.Format)
	w.add(len(s.Enum) > 0, "%v", s.Enum)
	w.add(s.OpenEnum, "+")
	w.add(!s.Default.IsNull(), " default %v", s.Default)
	w.add(!s.Minimum.IsNull(), " %s%v", map[bool]string{true: ">", false: ">="}[s.ExclusiveMinimum], s.Minimum)
	w.add(!s.Maximum.IsNull(), " %s%v", map[bool]string{true: "<", false: "<="}[s.ExclusiveMaximum], s.Maximum)
	w.add(s.MinLength > 0, " min %d", s.MinLength)
	if s.MaxLength != nil {
		w.add(true, " max %d", *s.MaxLength)
	}
	w.add(s.Elem != nil, "<%s>", describeShape(s.Elem, seen))
	var fields []string
	for _, f := range s.Fields {
		var field words
		field.add(true, "%s", f.Name)
		field.add(f.Required, "!")
		field.add(true, ": %s", describeShape(f.Shape, seen))
		field.add(f.ReadOnly, " readOnly")
		field.add(f.WriteOnly, " writeOnly")
		field.add(f.Secret, " secret")
		field.add(f.Immutable != "", " immutable")
		field.add(f.UpdateOnly, " updateOnly")
		field.add(f.Flatten, " flatten")
		fields = append(fields, field.String())
	}
	w.add(len(fields) > 0, "{%s}", strings.Join(fields, ", "))
	w.add(len(s.OneOf) > 0, " oneOf %d", len(s.OneOf))
	w.add(len(s.AnyOf) > 0, " anyOf %d", len(s.AnyOf))
	return w.String()
}

func describe(loaded *api.API) string {
	var w words
	seen := map[*api.Shape]bool{}
	w.add(true, "%v\n", loaded.Service)
	for _, op := range loaded.Operations {
		w.add(true, "%s\n", op)
		w.add(op.Problem != "", "  problem: %s\n", op.Problem)
		for _, p := range op.Params {
			w.add(true, "  %s %s", p.In, p.Name)
			w.add(p.Required, "!")
			w.add(true, ": %s", describeShape(p.Shape, seen))
			w.add(p.Slashes, " slashes")
			w.add(p.Shared, " shared")
			w.add(p.Constant != "", " always %s", p.Constant)
			w.add(p.Joiner != "", " joined by %s", p.Joiner)
			w.add(true, "\n")
		}
		w.add(op.Body != nil, "  %s: %s\n", op.ContentType, describeShape(op.Body, seen))
		w.add(op.Result != nil, "  result: %s\n", describeShape(op.Result, seen))
		w.add(op.LongRunning, "  runs long: %s%s\n", op.FinalStateVia, op.PollPath)
		if op.Paging != nil {
			w.add(true, "  pages: %v %v %s\n", op.Paging.Items, append(op.Paging.NextLink, op.Paging.NextToken...), "?"+op.Paging.TokenParam)
		}
	}
	return w.String()
}
