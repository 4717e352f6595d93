package importfile

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/corbel-iac/corbel/internal/diag"
)

func TestEveryEncodingReadsAlike(t *testing.T) {
	const clean = "{\"resources\": [\n{\"type\": \"a:B\", \"name\": \"größe\", \"id\": \"007\", \"properties\": [\"x\"]}\n]}\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	want := []Resource{{Type: "a:B", Name: "größe", ID: "007", Properties: []string{"x"}, Pos: diag.Pos{File: "list.json", Line: 2, Column: 1}}}
	for name, text := range map[string]string{"clean": clean, "BOM": "\ufeff" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "UTF-16": wide} {
		path := filepath.Join(t.TempDir(), "list.json")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if file, err := Read(path, "list.json"); err != nil || !reflect.DeepEqual(file.Resources, want) {
			t.Errorf("%s: got %+v, %v", name, file.Resources, err)
		}
	}
}
