package home

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
)

func TestChoicesAreKeptApart(t *testing.T) {
	dir := Dir(filepath.Join(t.TempDir(), "new"))
	choices := map[string]Choice{"url": dir.Login(), "a": dir.Selection("/p", "s"), "b": dir.Selection("/p", "t"), "c": dir.Selection("/", "ps")}
	for text, choice := range choices {
		if err := choice.Set(text); err != nil {
			t.Fatal(err)
		}
	}
	for text, choice := range choices {
		if got, err := choice.Get(); got != text || err != nil {
			t.Errorf("got %q, want %q: %v", got, text, err)
		}
		forgotten := errors.Join(choice.Set(""), choice.Set(""))
		if got, err := choice.Get(); got != "" || err != nil || forgotten != nil {
			t.Errorf("after forgetting, got %q: %v, %v", got, err, forgotten)
		}
	}
}

func TestStoredChoices(t *testing.T) {
	holding := func(content string) Choice {
		choice := Dir(t.TempDir()).Login()
		if err := os.WriteFile(choice.path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return choice
	}
	if got, err := holding(`{"version":1,"value":"file:///s"}`).Get(); got != "file:///s" {
		t.Errorf("format 1 gave %q, %v", got, err)
	}
	damaged := holding(`{"vers`)
	if _, err := damaged.Get(); err == nil || !strings.Contains(err.Error(), "damaged") || damaged.Set("new") != nil {
		t.Errorf("a damaged file gave %v, or cannot be replaced", err)
	}
	const later = `{"version":2,"value":{}}`
	newer := holding(later)
	_, read := newer.Get()
	for _, err := range []error{read, newer.Set("x"), newer.Set("")} {
		if !errors.As(err, new(diag.NewerFormat)) {
			t.Errorf("a newer file gave %v", err)
		}
	}
	if data, _ := os.ReadFile(newer.path); string(data) != later {
		t.Errorf("a newer file became %q", data)
	}
}
