package transport

import (
	"bytes"
	"cmp"
	"html"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/corbel-iac/corbel/internal/value"
)

// The most characters that are shown of a server's message, and of a web page.
const (
	longestMessage = 1000
	longestPage    = 200
)

// messageOf is what the body of a refusal says.
func (c *Client) messageOf(body []byte) string {
	if parsed, err := value.ParseJSON(body); err == nil && !parsed.IsNull() {
		return c.excerpt(cmp.Or(messageIn(parsed), parsed.String()), longestMessage)
	} else if isHTML(body) {
		page := c.secrets.Mask(string(body))
		return c.excerpt(cmp.Or(pageTitle(page), html.UnescapeString(regexp.MustCompile(`(?is)<(script|style).*?</(script|style)>|<[^>]*>`).ReplaceAllString(page, " "))), longestPage)
	}
	return c.excerpt(string(body), longestMessage)
}

// messageIn reads the errors of Azure, Google, OAuth2, JSON:API and RFC 9457, and their like.
func messageIn(v value.Value) string {
	var parts []string
	add := func(part string) {
		if part != "" && len(parts) < 20 && !slices.ContainsFunc(parts, func(earlier string) bool { return strings.Contains(earlier, part) }) {
			parts = append(parts, part)
		}
	}
	if v.Kind() == value.KindString {
		return v.Text()
	} else if v.Len() == 0 {
		return ""
	}
	for _, item := range v.Items() {
		add(messageIn(item))
	}
	label, text := firstText(v, "code", "field", "title", "error"), firstText(v, "message", "Message", "error_description", "detail", "msg", "errorMessage", "description")
	if strings.Trim(label, "0123456789") == "" { // the status again
		label = ""
	}
	add(joinText(label, text))
	for _, key := range []string{"error", "errors", "detail", "details", "message"} {
		inner := v.Get(key)
		if said := messageIn(inner); said != "" {
			add(said)
		} else if key != "details" && inner.Len() > 0 {
			add(inner.String())
		}
	}
	return strings.Join(parts, "; ")
}

// firstText is the first of some entries that is a scalar, and not empty.
func firstText(v value.Value, keys ...string) string {
	for _, key := range keys {
		if entry := v.Get(key); entry.Text() != "" && entry.Kind() != value.KindBool {
			return entry.Text()
		}
	}
	return ""
}

func joinText(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + ": " + b
}

func isHTML(body []byte) bool {
	start := bytes.ToLower(bytes.TrimSpace(body[:min(len(body), 512)]))
	return bytes.HasPrefix(start, []byte("<"))
}

func pageTitle(page string) string {
	if found := regexp.MustCompile(`(?is)<title[^>]*>(.*?)</title>`).FindStringSubmatch(page); found != nil {
		return html.UnescapeString(found[1])
	}
	return ""
}

// excerpt makes others' text one short line. It masks first: half a secret would not be found.
func (c *Client) excerpt(text string, longest int) string {
	words := strings.FieldsFunc(c.secrets.Mask(text), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > longest {
		return string(line[:longest]) + "…"
	}
	return string(line)
}
