package nodejs

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/runtimes"
)

// options are runtime.options.
type options struct {
	typescript, production   bool
	tsconfig, packageManager string
	nodeArgs                 []string
}

func parseOptions(source runtimes.Source) (options, error) {
	parsed := options{typescript: true}
	var nodeArgs string
	problems := source.ReadOptions("nodejs", map[string]any{
		"typescript": &parsed.typescript, "production": &parsed.production,
		"tsconfig": &parsed.tsconfig, "packagemanager": &parsed.packageManager, "nodeargs": &nodeArgs,
	})
	if parsed.packageManager == "auto" {
		parsed.packageManager = ""
	}
	if parsed.packageManager != "" && !slices.Contains(packageManagers(), parsed.packageManager) {
		problems = append(problems, diag.Errorf(source.Pos, "there is no package manager %q", parsed.packageManager).
			WithHint("Set packagemanager to auto, %s.", strings.Join(packageManagers(), ", ")))
	}
	var err error
	if parsed.nodeArgs, err = splitWords(nodeArgs); err != nil {
		problems = append(problems, diag.Errorf(source.Pos, "the runtime option nodeargs %v", err))
	}
	return parsed, problems.Err()
}

// splitWords splits text as a shell would, and expands nothing.
func splitWords(text string) ([]string, error) {
	var words []string
	var word strings.Builder
	var quote rune
	var started, escaped bool
	for _, r := range text {
		switch {
		case escaped:
			word.WriteRune(r)
			escaped = false
		case r == '\\' && quote != '\'':
			started, escaped = true, true
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			started, quote = true, r
		case quote == 0 && unicode.IsSpace(r):
			if started {
				words, started = append(words, word.String()), false
				word.Reset()
			}
		default:
			word.WriteRune(r)
			started = true
		}
	}
	if quote != 0 || escaped {
		return nil, errors.New("ends inside a quotation or after a backslash")
	}
	if started {
		words = append(words, word.String())
	}
	return words, nil
}
