package templates

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/corbel-iac/corbel/internal/yamldoc"
)

func TestTextStaysText(t *testing.T) {
	tricky := rapid.SampledFrom([]string{"true", "null", "007", "1e3", "a: b", "a #b", "a ", "x\nruntime: go", "\u0085\u2028\ufeff"})
	rapid.Check(t, func(t *rapid.T) {
		template := rapid.SampledFrom(All()).Draw(t, "template")
		text := rapid.OneOf(tricky, rapid.String()).Draw(t, "text")
		made, err := template.Files(text, text)
		if err != nil {
			t.Fatal(err)
		}
		at := slices.IndexFunc(made, func(file File) bool { return file.Name == ProjectFile })
		document, problems := yamldoc.Parse(ProjectFile, made[at].Content)
		if problems.Err() != nil {
			t.Fatal(problems)
		}
		for _, key := range []string{"name", "description"} {
			if node := document.Get(key); node.Kind != yamldoc.String || node.Text != text {
				t.Fatalf("%s reads as %q", key, node.Text)
			}
		}
	})
}
