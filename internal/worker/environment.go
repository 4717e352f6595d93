package worker

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// StoreVariable may hold the URL of the service's database.
const StoreVariable = "CORBEL_SERVICE_STORE"

// maxValue is what Linux allows one variable.
const maxValue = 128 << 10

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	setByWorker  = strings.Fields("HOME USERPROFILE TMPDIR TEMP TMP CORBEL_HOME CORBEL_BACKEND_URL PULUMI_BACKEND_URL CORBEL_TOKEN CORBEL_CA_FILE " + StoreVariable)
	setForGit    = strings.Fields("GIT_ALLOW_PROTOCOL GIT_TERMINAL_PROMPT GIT_DIR GIT_WORK_TREE")
)

// variable has its value in text, in a file, or in the worker's variable from.
type variable struct{ name, text, file, from string }

func (r *configReader) variables(node *yamldoc.Node, what string, reserved []string) (variables []variable) {
	if !r.Is(node, yamldoc.Map, what) {
		return nil
	}
	for _, field := range node.Fields {
		v, source := variable{name: field.Key}, field.Value
		switch {
		case !variableName.MatchString(v.name): // unquoted, since it may be NAME=SECRET
			r.fail(field.KeyPos, "a variable's name has only letters, digits and _")
			continue
		case slices.Contains(reserved, strings.ToUpper(v.name)):
			r.fail(field.KeyPos, "%s is the worker's own to set", v.name)
		case source.IsScalar():
			v.text = source.Text
		case source.Kind == yamldoc.Map && len(source.Fields) == 1 && source.Get("file").IsScalar() && source.Get("file").Text != "":
			v.file = r.path(source.Get("file"), "file")
		case source.Kind == yamldoc.Map && len(source.Fields) == 1 && source.Get("from").IsScalar() && variableName.MatchString(source.Get("from").Text):
			v.from = source.Get("from").Text
		default:
			r.fail(field.KeyPos, `%s takes a value ("" for an empty one), {file: PATH} or {from: NAME}`, v.name)
		}
		if _, err := v.resolve(r.env); err != nil {
			r.fail(field.KeyPos, "%v", err)
		}
		variables = append(variables, v)
	}
	return variables
}

func (v variable) resolve(workerEnv []string) (text string, err error) {
	switch text = v.text; {
	case strings.EqualFold(v.from, StoreVariable):
		err = errors.New("no job gets the service's database")
	case v.from != "":
		var set bool
		if text, set = proc.Getenv(workerEnv, v.from); !set {
			err = fmt.Errorf("the worker's environment has no %s", v.from)
		}
	case v.file != "":
		var data []byte
		if data, err = yamldoc.ReadBytes(v.file); err == nil {
			data, err = yamldoc.DecodeText(data)
		}
		if text = strings.TrimRight(string(yamldoc.UnixLines(data)), "\n"); err != nil {
			err = fmt.Errorf("%s: %w", v.file, err)
		}
	}
	if err == nil && (len(text) > maxValue || strings.ContainsRune(text, 0)) {
		err = fmt.Errorf("a value has at most %d KiB, and no zero byte", maxValue>>10)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", v.name, err)
	}
	return text, nil
}

// resolveAll gives KEY=VALUE for each variable. Values that the config file does not spell out go into hidden.
func resolveAll(variables []variable, workerEnv []string, hidden *secret.Set) (env []string, err error) {
	for _, v := range variables {
		text, err := v.resolve(workerEnv)
		if err != nil {
			return nil, err
		}
		if v.file != "" || v.from != "" {
			hidden.Add(value.String(text).Secret())
		}
		env = append(env, v.name+"="+text)
	}
	return env, nil
}

// baseEnv is what any process needs in order to run, with a home and a temporary folder of its own.
func baseEnv(workerEnv []string, home, temp string) []string {
	env, inherited := []string{"HOME=" + home, "TMPDIR=" + temp}, []string{"PATH"}
	if runtime.GOOS == "windows" {
		env = append(env, "USERPROFILE="+home, "TEMP="+temp, "TMP="+temp)
		inherited = append(inherited, "PATHEXT", "SystemRoot", "ComSpec")
	}
	for _, name := range inherited {
		if text, set := proc.Getenv(workerEnv, name); set {
			env = append(env, name+"="+text)
		}
	}
	return env
}
