package render

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
)

func markdownOf(t *testing.T, preview *event.Summary, messages ...diag.Diagnostic) string {
	t.Helper()
	var out strings.Builder
	m := NewMarkdown(Options{Out: &out, Err: io.Discard, Color: true, ShowSecrets: true})
	m.Handle(began(true))
	for _, message := range messages {
		m.Handle(event.Message{Diagnostic: message})
	}
	m.Handle(event.Ended{Summary: preview})
	if err := m.Close(); err != nil {
		t.Fatal(err)
	}
	if text := out.String(); len(text) > pageLimit || !utf8.ValidString(text) {
		t.Errorf("the page has %d bytes, or is not UTF-8", len(text))
	}
	return out.String()
}

func wantParts(t *testing.T, page string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(page, part) {
			t.Errorf("want %q in:\n%s", part, page[:min(len(page), 3000)])
		}
	}
}

func TestMarkdownPage(t *testing.T) {
	preview := summary(true,
		step(event.Create, "@all `<b>`", "null", "{\"a\": \"```\", \"key\": {\"!\": \"sesame\"}}"),
		step(event.Update, "web", `{"size": 1}`, `{"size": 2}`),
		step(event.Delete, "db", `{}`, "null"),
	)
	preview.Refreshed, preview.Outputs = true, parse(`{"url": "?"}`)
	got := markdownOf(t, preview, diag.Warningf(diag.Pos{}, "careful, @team"), diag.Diagnostic{Severity: diag.Info, Message: "chatter"})
	expect(t, strings.ReplaceAll(got, "`", "'"), `
### Preview of 'shop/dev': 1 to create, 1 to update, 1 to delete

> [!CAUTION]
> **This deletes or replaces 1 resource:**
> - 'db' ('app:Thing'): delete

#### Warnings (1)

'''text
warning: careful, @team
'''

#### Deletes and replacements (1)

'db' ('app:Thing'): **delete**

'''diff
  id: "db-1"
'''

#### Updates (1)

'web' ('app:Thing'): update

'''diff
! size: 1 => 2
'''

#### Creates (1)

'' @all '<b>' '' ('app:Thing'): create

''''diff
+ a: "'''"
+ key: [secret]
''''

#### Outputs

'''diff
+ url: (known after apply)
'''
`)
}

func TestMarkdownFitsAComment(t *testing.T) {
	many := func(op event.Op, n int, text string) (steps []*event.Step) {
		before, after := `{"a": "old"}`, fmt.Sprintf(`{"a": %q}`, text)
		for i := range n {
			switch name := fmt.Sprint(op, i); op {
			case event.Create:
				steps = append(steps, step(op, name, "null", after))
			case event.Delete:
				steps = append(steps, step(op, name, before, "null"))
			default:
				steps = append(steps, step(op, name, before, after))
			}
		}
		return steps
	}
	t.Run("creates go first", func(t *testing.T) {
		steps := append(many(event.Create, 5000, "new"), append(many(event.Update, 30, "new"), many(event.Delete, 30, "")...)...)
		page := markdownOf(t, summary(true, steps...))
		wantParts(t, page, "This is shortened", " of 5000 not listed", "> - and 20 more", `id: "delete29-1"`, "<details>")
		if strings.Count(page, `"old" => "new"`) != 30 || strings.Count(page, "Shortened:") != 1 {
			t.Error("more than the creates was shortened")
		}
	})
	t.Run("a long diff spares short ones", func(t *testing.T) {
		for _, long := range []string{strings.Repeat("é\n", 50000), strings.Repeat("é", 100000), strings.Repeat("`", 100000)} {
			page := markdownOf(t, summary(true, append(many(event.Update, 1, long), many(event.Update, 1, "new")...)...))
			wantParts(t, page, "1 diff cut short", `"old" => "new"`)
		}
	})
	t.Run("deletes that do not fit are counted", func(t *testing.T) {
		page := markdownOf(t, summary(true, many(event.Delete, 5000, "")...))
		wantParts(t, page, "deletes or replaces 5000 resources", fmt.Sprintf("%d of 5000 not listed", 5000-strings.Count(page, "**delete**")))
	})
	t.Run("messages leave room", func(t *testing.T) {
		var messages []diag.Diagnostic
		for i := range 100 {
			messages = append(messages, diag.Errorf(diag.Pos{}, "%d %s", i, strings.Repeat("x", 9000)), diag.Warningf(diag.Pos{}, "%d %s", i, strings.Repeat("`", 9000)))
		}
		preview := summary(true, many(event.Delete, 1, "")...)
		preview.Outcome = event.Failed
		wantParts(t, markdownOf(t, preview, messages...), ": failed", "may be incomplete", "error: 0 x", " of 100 not listed", `id: "delete0-1"`)
	})
}
