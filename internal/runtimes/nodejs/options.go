package nodejs

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/runtimes"
	"github.com/corbel-iac/corbel/internal/value"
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
	flags := map[string]*bool{"typescript": &parsed.typescript, "production": &parsed.production}
	texts := map[string]*string{"tsconfig": &parsed.tsconfig, "packagemanager": &parsed.packageManager, "nodeargs": &nodeArgs}
	var problems diag.List
	var fields []value.Field
	if !source.Options.IsNull() {
		fields = source.Options.Fields()
	}
	for _, field := range fields {
		switch flag, text := flags[field.Key], texts[field.Key]; {
		case flag != nil && field.Value.Kind() == value.KindBool:
			*flag = field.Value.Bool()
		case flag != nil:
			problems = append(problems, diag.Errorf(source.Pos, "the runtime option %s must be true or false", field.Key))
		case text != nil && field.Value.Kind() == value.KindString:
			*text = field.Value.Text()
		case text != nil:
			problems = append(problems, diag.Errorf(source.Pos, "the runtime option %s must be a string", field.Key))
		default:
			known := []string{"nodeargs", "packagemanager", "production", "tsconfig", "typescript"}
			problems = append(problems, diag.Errorf(source.Pos, "the nodejs runtime has no option %q", field.Key).
				WithHint("%s", strings.TrimSpace(diag.Suggest(field.Key, known)+" Its options are "+strings.Join(known, ", ")+".")))
		}
	}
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
