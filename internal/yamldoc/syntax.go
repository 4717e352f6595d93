package yamldoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/corbel-iac/corbel/internal/diag"
)

// searchBudget bounds the bytes that are parsed again to find a syntax error's line.
const searchBudget = 16 << 20

// nearby is how many bytes before a syntax error are searched for an invisible cause.
const nearby = 256

// parseSyntax returns the first document, or nil if the text is malformed.
func parseSyntax(file string, text []byte) (*yaml.Node, diag.List) {
	if json.Valid(text) {
		return parseJSON(text), nil
	}
	if IsJSONName(file) {
		return nil, diag.List{jsonProblem(file, text)}
	}
	source := &lineReader{text: withoutVersion(text)}
	first, second, err := decode(source)
	switch {
	case err != nil && looksLikeJSON(text):
		return nil, diag.List{jsonProblem(file, text)}
	case err != nil:
		return nil, diag.List{yamlProblem(file, source.text[:source.read], err)}
	case second != nil:
		problem := diag.Errorf(diag.Pos{File: file, Line: second.Line}, "a second YAML document starts here, and a file may hold only one")
		return first, diag.List{problem.WithHint("Remove the --- line, or the second document.")}
	}
	return first, nil
}

func looksLikeJSON(text []byte) bool {
	inside, ok := bytes.CutPrefix(bytes.TrimSpace(text), []byte("{"))
	return ok && bytes.HasPrefix(bytes.TrimSpace(inside), []byte(`"`))
}

// withoutVersion comments out a YAML 1.2 directive, which the parser would refuse.
func withoutVersion(text []byte) []byte {
	if bytes.HasPrefix(text, []byte("%YAML 1.2")) {
		return append([]byte("#"), text[1:]...)
	}
	return text
}

// decode returns the root of the first document that is not empty, and the next such document.
func decode(source io.Reader) (root, second *yaml.Node, err error) {
	decoder := yaml.NewDecoder(source)
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, nil, err
		}
		content := document.Content[0]
		if content.Kind == yaml.ScalarNode && content.Style == 0 && content.Value == "" {
			continue
		}
		if root != nil {
			return root, &document, nil
		}
		root = content
	}
	if root == nil {
		root = &yaml.Node{Kind: yaml.ScalarNode, Line: 1, Column: 1}
	}
	return root, nil, nil
}

// lineReader hands out at most a line at a time, and so knows how far the parser got.
type lineReader struct {
	text []byte
	read int
}

func (r *lineReader) Read(into []byte) (int, error) {
	if r.read == len(r.text) {
		return 0, io.EOF
	}
	next := r.text[r.read:min(r.read+len(into), len(r.text))]
	if end := bytes.IndexByte(next, '\n'); end >= 0 {
		next = next[:end+1]
	}
	r.read += len(next)
	return copy(into, next), nil
}

// yamlProblem explains the error that the parser met after reading seen.
func yamlProblem(file string, seen []byte, err error) diag.Diagnostic {
	cause, reported := strings.TrimPrefix(err.Error(), "yaml: "), 0
	if rest, ok := strings.CutPrefix(cause, "line "); ok {
		var number string
		number, cause, _ = strings.Cut(rest, ": ")
		reported, _ = strconv.Atoi(number)
	}
	if strings.HasPrefix(cause, "exceeded max depth") {
		return diag.Errorf(diag.Pos{File: file, Line: max(reported, 1)}, "%v", errTooDeep)
	}
	pos := diag.Pos{File: file, Line: failingLine(seen, err)}
	problem := diag.Errorf(pos, "invalid YAML: %s", cause)
	switch {
	case strings.HasPrefix(cause, "could not find expected ':'"), strings.HasPrefix(cause, "found unexpected end of stream"):
		// These name the start of the key or the quoted text, which is where the mistake is.
		problem.Pos.Line = max(reported, 1)
		problem.Hint = "Look for a missing colon, space after a colon, or closing quote."
	case strings.Contains(cause, "tab character"), strings.Contains(cause, "cannot start any token"):
		problem.Hint = "Indent with spaces, not tabs, and quote text that starts with @, % or `."
	case strings.HasPrefix(cause, "unknown anchor"):
		problem.Hint = "Define an anchor above its first use, or quote text that starts with *."
	case strings.Contains(cause, "escape"), strings.Contains(cause, "hexdecimal"):
		problem.Hint = "Put text with backslashes in single quotes."
	case strings.Contains(cause, "expected ','"):
		problem.Hint = "Look for a missing comma or bracket. Inside [ ] and { }, quote text that holds ${...}."
	case strings.Contains(cause, "in this context"), strings.HasPrefix(cause, "did not find expected"):
		problem.Hint = `Check the indentation and the quotes, and quote text that holds ": ".`
	}
	if bytes.Contains(seen[max(len(seen)-nearby, 0):], []byte("\u00a0")) {
		problem.Hint = strings.TrimSpace(problem.Hint + " There is a no-break space nearby, which YAML does not take for a space.")
	}
	return problem
}

// failingLine finds the line with which the text starts to fail with err. The parser's own
// number is often that of the enclosing block, and it reads ahead of the mistake.
func failingLine(seen []byte, err error) int {
	for budget := searchBudget; ; {
		shorter := seen[:bytes.LastIndexByte(bytes.TrimRight(seen, " \t\n"), '\n')+1]
		if budget -= len(shorter); budget < 0 || len(shorter) == 0 {
			break
		}
		if _, _, again := decode(bytes.NewReader(shorter)); again == nil || again.Error() != err.Error() {
			break
		}
		seen = shorter
	}
	return 1 + bytes.Count(bytes.TrimRight(seen, " \t\n"), []byte("\n"))
}
