package corbel_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/sdk"
)

func TestImportResourcesIntoAProjectWithNoFiles(t *testing.T) {
	dir := t.TempDir()
	path, out := filepath.Join(dir, "found.txt"), filepath.Join(dir, "found.go")
	succeeds(t, os.WriteFile(path, []byte("hello"), 0o600))
	s := ensured(t, embedded(t, corbel.Options{}), "dev")
	options := corbel.ResourceImport{Resources: []corbel.ImportedResource{{Type: "local:File", Name: "found", ID: path}}, Out: out}

	options.Run = corbel.RunOptions{Targets: []string{"found"}}
	_, err := s.ImportResources(t.Context(), options)
	failsWith(t, err, "takes no run options but")

	options.Run = corbel.RunOptions{Confirm: func(context.Context, *corbel.Summary) (bool, error) { return false, nil }}
	declined, err := s.ImportResources(t.Context(), options)
	if _, missing := os.Stat(out); !errors.Is(err, corbel.ErrDeclined) || declined.Code != "" || missing == nil || holdsResource(t, s, "found") {
		t.Fatalf("a declined import gave %v and the code %q, or left something behind", err, declined.Code)
	}

	options.Run = corbel.RunOptions{}
	imported, err := s.ImportResources(t.Context(), options)
	succeeds(t, err)
	if written, _ := os.ReadFile(out); string(written) != imported.Code || !strings.Contains(imported.Code, `sdk.New[sdk.Resource](ctx, "local:index/file:File", "found"`) {
		t.Errorf("the code is %q, and the file holds %q", imported.Code, written)
	}
	_, err = s.Preview(t.Context(), corbel.RunOptions{ExpectNoChanges: true, Program: func(ctx *sdk.Context) error {
		sdk.New[sdk.Resource](ctx, "local:index/file:File", "found", map[string]any{"filename": path, "content": "hello", "filePermission": "0600"}, sdk.Protect(true))
		return nil
	}})
	succeeds(t, err)
}
