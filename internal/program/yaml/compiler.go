package yaml

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

const maxCompilerStderr = 64 << 10

// compile runs the project's compiler and parses what it prints.
func compile(ctx context.Context, options Options, info program.Info) (*yamldoc.Node, diag.List) {
	runtime := options.Project.Runtime
	command := strings.Join(strings.Fields(runtime.Compiler), " ")
	stdout, stderr, err := runCompiler(ctx, options, info)
	if err == nil && len(bytes.TrimSpace(stdout)) == 0 {
		err = errors.New("it printed no program")
	}
	if err != nil {
		return nil, diag.List{diag.Errorf(runtime.CompilerPos, "%s", strings.TrimSpace(fmt.Sprintf("the compiler `%s` failed: %v\n%s", command, err, stderr)))}
	}
	document, problems := yamldoc.Parse("<output of "+command+">", stdout)
	if stderr != "" {
		problems = append(problems, diag.Diagnostic{Severity: diag.Debug, Pos: runtime.CompilerPos, Message: stderr})
	}
	return document, problems
}

func runCompiler(ctx context.Context, options Options, info program.Info) (stdout []byte, stderr string, err error) {
	words, err := splitWords(options.Project.Runtime.Compiler)
	if err != nil {
		return nil, "", err
	}
	env, err := compilerEnv(options, info)
	if err != nil {
		return nil, "", err
	}
	path, err := proc.LookPath(env, options.Project.ProgramDir, words[0])
	if err != nil {
		return nil, "", err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	out, errOut := &cappedBuffer{limit: yamldoc.MaxSize, full: cancel}, &cappedBuffer{limit: maxCompilerStderr}
	cmd := exec.CommandContext(ctx, path, words[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = options.Project.ProgramDir, env, out, errOut
	process, err := proc.Start(cmd)
	if err != nil {
		return nil, "", err
	}
	if err = process.Wait(); out.overflowed {
		err = fmt.Errorf("it printed more than %d MiB", yamldoc.MaxSize>>20)
	}
	stderr = string(errOut.data)
	if errOut.overflowed {
		// A line that was cut short could end in part of a secret, which masking would miss.
		stderr = stderr[:strings.LastIndexByte(stderr, '\n')+1] + "(the rest is left out)"
	}
	return out.data, strings.TrimSpace(stderr), err
}

// compilerEnv adds Pulumi's variables. They override inherited ones, or a stray PULUMI_STACK
// would compile one stack's program for another.
func compilerEnv(options Options, info program.Info) ([]string, error) {
	config := map[string]string{}
	for _, field := range options.Config.Fields() {
		switch v := field.Value.Revealed(); {
		case v.ContainsUnknown():
		case v.Kind() == value.KindList || v.Kind() == value.KindMap:
			config[field.Key] = v.String()
		default:
			config[field.Key] = v.Text()
		}
	}
	encoded, err := json.Marshal(config)
	return slices.Concat(options.Env, []string{
		"PULUMI_STACK=" + info.Stack, "PULUMI_PROJECT=" + info.Project, "PULUMI_ORGANIZATION=" + info.Organization,
		"PULUMI_ROOT_DIRECTORY=" + options.Project.Dir, "PULUMI_CONFIG=" + string(encoded), "PWD=" + options.Project.ProgramDir,
	}), err
}

// A cappedBuffer drops what comes after its limit.
type cappedBuffer struct {
	data       []byte
	limit      int
	overflowed bool
	full       func() // called, if set, when that happens
}

func (b *cappedBuffer) Write(data []byte) (int, error) {
	room := b.limit - len(b.data)
	b.data = append(b.data, data[:min(room, len(data))]...)
	if len(data) > room {
		if b.overflowed = true; b.full != nil {
			b.full()
		}
	}
	return len(data), nil
}

// splitWords splits a command, which must have a word.
func splitWords(command string) ([]string, error) {
	words, err := proc.SplitWords(command)
	if err != nil || len(words) == 0 {
		return nil, errors.New("the command has an unclosed quote or ends in a backslash")
	}
	return words, nil
}
