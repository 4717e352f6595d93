package probe

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
)

const (
	allOutputs   = "CORBEL_OUTPUTS"
	outputPrefix = "CORBEL_OUTPUT_"
	// Past these sizes, of one variable and of all, a system may refuse to start the command.
	maxVariable  = 120 << 10
	maxVariables = 512 << 10
)

var (
	wordStart   = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	notInAName  = regexp.MustCompile(`[^A-Za-z0-9]`)
	shellOutput = regexp.MustCompile(`\$(?:(` + outputPrefix + `\w+)|\{(\w+)\})`)
)

// variableName is the environment variable of an output: dbUrl has CORBEL_OUTPUT_DB_URL.
func variableName(output string) string {
	return outputPrefix + strings.ToUpper(notInAName.ReplaceAllString(wordStart.ReplaceAllString(output, "${1}_$2"), "_"))
}

// textOf is a scalar as it is, null as nothing, and anything else as JSON, with secrets revealed.
func textOf(v value.Value) string {
	switch v.Kind() {
	case value.KindNull, value.KindString, value.KindNumber, value.KindBool:
		return v.Text()
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v.Revealed().Plain()) // plain values always encode
	return strings.TrimSuffix(text.String(), "\n")
}

func (r Runner) environment(extra []Setting) ([]string, error) {
	// What an outer Corbel set must not pass for an output of this stack.
	env := slices.DeleteFunc(append([]string{}, r.Env...), func(entry string) bool {
		return strings.HasPrefix(entry, outputPrefix) || strings.HasPrefix(entry, allOutputs+"=")
	})
	room := maxVariables
	set := func(name, text string) {
		size := len(name) + len(text)
		switch {
		case strings.Contains(text, "\x00"):
			r.log(name + " is not set: it would hold a NUL byte")
		case size > min(maxVariable, room):
			r.log(name + " is not set: it is too large for the environment")
		default:
			env, room = append(env, name+"="+text), room-size
		}
	}
	set(allOutputs, textOf(value.Map(slices.Clone(r.Outputs.Fields())...)))
	claims := map[string]int{}
	for _, output := range r.Outputs.Fields() {
		claims[variableName(output.Key)]++
	}
	for _, output := range r.Outputs.Fields() {
		if name := variableName(output.Key); claims[name] > 1 {
			r.log(fmt.Sprintf("%s is not set to the output %q: another output has that variable too", name, output.Key))
		} else {
			set(name, textOf(output.Value))
		}
	}
	for _, variable := range extra {
		text, err := variable.Value.expand(r.Outputs, asItIs)
		if err != nil {
			return nil, err
		}
		if strings.Contains(text, "\x00") {
			return nil, diag.Errorf(variable.Value.Pos, "%s would hold a NUL byte", variable.Name)
		}
		env = append(env, variable.Name+"="+text)
	}
	return env, nil
}

// Verify finds the command's references that outputs, which may hold unknowns, cannot satisfy.
func (c *Command) Verify(outputs value.Value) (problems diag.List) {
	for _, variable := range c.Env {
		problems = append(problems, variable.Value.verify(outputs)...)
	}
	var names []string
	for _, output := range outputs.Fields() {
		names = append(names, variableName(output.Key))
	}
	// Only warnings: nobody but the shell knows what its text means.
	for _, match := range shellOutput.FindAllStringSubmatch(c.Line+strings.Join(c.Args, " "), -1) {
		name := match[1] + match[2]
		switch _, isOutput := outputs.Lookup(name); {
		case slices.ContainsFunc(c.Env, func(s Setting) bool { return s.Name == name }):
		case isOutput:
			problems = append(problems, diag.Warningf(c.Pos, "${%s} in a command is not the output %q", name, name).
				WithHint("The output is in the environment variable %s.", variableName(name)))
		case strings.HasPrefix(name, outputPrefix) && !slices.Contains(names, name):
			problems = append(problems, diag.Warningf(c.Pos, "no output of the stack sets %s", name).WithHint("%s", diag.Suggest(name, names)))
		}
	}
	return problems
}
