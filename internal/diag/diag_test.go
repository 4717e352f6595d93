package diag

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

func TestText(t *testing.T) {
	db := urn.New("dev", "shop", "", "a:b:C", "db")
	for want, d := range map[string]Diagnostic{
		"bad":                         {Message: "bad"},
		"f: bad":                      Errorf(Pos{File: "f"}, "bad"),
		"f:2: bad 1\nFix it.":         Errorf(Pos{"f", 2, 0}, "bad %d", 1).WithHint("Fix %s.", "it"),
		"db: bad":                     {URN: db, Message: "bad"},
		"f:2:3: db: tags[0].key: bad": {Pos: Pos{"f", 2, 3}, URN: db, Path: value.KeyPath("tags").Index(0).Key("key"), Message: "bad"},
	} {
		if d.Error() != want {
			t.Errorf("got %q, want %q", d.Error(), want)
		}
	}
}

func TestList(t *testing.T) {
	list := List{Warningf(Pos{"b", 1, 1}, "w")}
	if list.Err() != nil || List(nil).Err() != nil {
		t.Error("a list without errors is an error")
	}
	list = append(list, Errorf(Pos{"a", 10, 1}, "y"), Errorf(Pos{"a", 9, 2}, "x"))
	list.Sort()
	if err := list.Err(); err == nil || err.Error() != "a:9:2: x\na:10:1: y\nb:1:1: w" {
		t.Errorf("got %v", err)
	}
}

func TestFrom(t *testing.T) {
	one, plain := Errorf(Pos{"f", 1, 1}, "one"), errors.New("plain")
	for _, c := range []struct {
		err  error
		want string
	}{
		{nil, ""},
		{plain, "plain"},
		{fmt.Errorf("wrapped: %w", one), "one"},
		{errors.Join(List{one, one}, errors.Join(plain, one)), "one|one|plain|one"},
		{fmt.Errorf("%w, because %w", plain, plain), "plain, because plain"},
	} {
		var messages []string
		for _, d := range From(c.err) {
			messages = append(messages, d.Message)
		}
		if got := strings.Join(messages, "|"); got != c.want {
			t.Errorf("%v: got %q", c.err, got)
		}
	}
}

func TestNearest(t *testing.T) {
	candidates := []string{"length", "lower", "minLower", "id"}
	for word, want := range map[string]string{
		"lemgth": "length", "LOWER": "lower", "min_lower": "minLower", "x": "", "": "", "unrelated": "", strings.Repeat("a", 1000): "",
	} {
		if got := Nearest(word, candidates); got != want || (Suggest(word, candidates) == "") != (want == "") {
			t.Errorf("%.20s: got %q", word, got)
		}
	}
}
