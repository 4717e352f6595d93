package project

import (
	"strings"
	"testing"
)

func TestUnordered(t *testing.T) {
	p := read(t, head+`unordered: {"aws:*": [rules, "rules[*].ports"]}`)
	if len(p.Problems) > 0 || len(p.Unordered) != 2 || p.Unordered[1].Type != "aws:*" || p.Unordered[1].Path.String() != "rules[*].ports" {
		t.Errorf("got %v and %v", p.Unordered, p.Problems)
	}
	for text, want := range map[string]string{
		`[rules]`:               "must be a map",
		`{Role: [rules]}`:       "is not a resource type",
		`{"a:B": rules}`:        "needs a list",
		`{"a:B": [1]}`:          "must be a string",
		`{"a:B": ["r["]}`:       "unordered: ",
		`{"a:B": ["r[0].set"]}`: "by its position",
	} {
		if problems := read(t, head+"unordered: "+text).Problems; len(problems) != 1 || !strings.Contains(problems.Error(), want) || problems[0].Pos.Line != 3 {
			t.Errorf("%s gives %v, want %q", text, problems, want)
		}
	}
}
