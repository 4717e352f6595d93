package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Local is the engine in this process.
type Local struct {
	Monitor program.Monitor
	// Dir is what places in the program are given relative to.
	Dir string
}

// Ask implements Engine.
func (l Local) Ask(ctx context.Context, request Request) (response Response, err error) {
	switch {
	case request.Hello:
		info := l.Monitor.Info()
		response.Info = &Info{Project: info.Project, Stack: info.Stack, Preview: info.Preview, Config: Value{info.Config}}
	case request.Declare != nil:
		response, err = l.declare(ctx, request.Declare)
	case request.Invoke != nil:
		response.Value.Value, err = l.invoke(ctx, request.Invoke)
	case request.Outputs != nil:
		err = l.Monitor.RegisterOutputs(context.WithoutCancel(ctx), request.Outputs.URN, request.Outputs.Values.Value)
	case request.Report != nil:
		l.Monitor.Report(l.diagnostic(*request.Report))
	case request.Undecided != nil:
		within := request.Undecided.URN
		if !l.Monitor.Info().Preview { // a hidden child's alias may name any record, and this delete would be real
			within = ""
		}
		l.Monitor.Undecided(l.diagnostic(*request.Undecided), func(u urn.URN) bool { return within == "" || u.Within(within) })
	default:
		err = errors.New("the program's request is empty")
	}
	if errors.Is(err, program.ErrStopped) {
		return Response{}, err
	}
	response.Problems = Remarks(err)
	return response, nil
}

func (l Local) diagnostic(remark Remark) diag.Diagnostic {
	d := remark.Diagnostic()
	d.Pos = l.pos(remark.Place)
	return d
}

func (l Local) pos(place Place) diag.Pos {
	if relative, err := filepath.Rel(l.Dir, filepath.FromSlash(place.File)); err == nil && l.Dir != "" && filepath.IsLocal(relative) {
		place.File = relative
	}
	return place.Pos()
}

func (l Local) declare(ctx context.Context, d *Declaration) (Response, error) {
	l.Monitor.Protect(d.Inputs.Value)
	goal := program.Goal{
		Type: d.Type, Name: d.Name, Custom: !d.Local, Inputs: d.Inputs.Value, Get: d.Existing.Value,
		Locate: func(value.Path) diag.Pos { return l.pos(d.Place) },
	}
	var err error
	if goal.Options, err = d.forEngine(); err != nil {
		return Response{}, err
	}
	if goal.Inputs.IsNull() {
		goal.Inputs = value.Map()
	}
	// A former type may have left its package. Its author may have written kit:Old for kit:index:Old.
	for _, alias := range goal.Aliases {
		if written := alias.Type; written != schema.ComponentToken(written) {
			alias.Type = schema.ComponentToken(written)
			goal.Aliases = append(goal.Aliases, alias)
		}
	}
	var outputs []string
	if !d.Local {
		if goal.Provider, err = d.providerOf(d.Type); err != nil {
			return Response{}, err
		}
		if outputs, err = l.resolve(ctx, &goal); err != nil {
			return Response{}, err
		}
	}
	if err := d.checkUse(goal); err != nil {
		return Response{}, err
	}
	result, err := l.Monitor.Register(ctx, goal)
	return Response{URN: result.URN, ID: Value{result.ID}, Value: Value{result.Outputs}, Outputs: outputs}, err
}

// resolve spells a goal's type as a YAML program would, so that both make the same URN. It names the type's outputs.
func (l Local) resolve(ctx context.Context, goal *program.Goal) (outputs []string, _ error) {
	if err := checkToken(goal.Type); err != nil || strings.HasPrefix(goal.Type, "pulumi:") {
		return nil, err
	}
	described, err := l.Monitor.Schema(ctx, goal.Package(goal.Type))
	if err != nil {
		return nil, err
	}
	found, err := schema.ResolveResource(described, goal.Type)
	if err != nil {
		return nil, err
	}
	goal.Type, goal.Custom, goal.Remote = found.Token, !found.Component, found.Component
	goal.AddImplied(found.Implied)
	for _, alias := range goal.Aliases {
		if alias.Type == "" || alias.Implied {
			continue
		} else if former, err := schema.ResolveResource(described, alias.Type); err == nil && former.Token != alias.Type {
			alias.Type = former.Token
			goal.Aliases = append(goal.Aliases, alias)
		}
	}
	if outputs = found.Outputs.PropertyNames(); !goal.Get.IsNull() {
		return outputs, nil
	}
	// A plugin's SDK would have had the compiler check this; not every plugin does so itself.
	inputs, problems := schema.Conform(found.Inputs, goal.Inputs)
	for i := range problems {
		info := l.Monitor.Info()
		problems[i].URN = urn.New(info.Stack, info.Project, goal.Parent, goal.Type, goal.Name)
	}
	goal.Inputs = inputs
	for _, paths := range [][]value.Path{goal.IgnoreChanges, goal.ReplaceOnChanges} {
		for i, path := range paths {
			var exists bool
			if paths[i], _, exists = found.Inputs.Canonical(path); !exists && !found.Component {
				problems = append(problems, diag.Diagnostic{
					Message: fmt.Sprintf("an option names %s, which is no input of %s", path, goal.Type), Hint: diag.Suggest(path.String(), found.Inputs.PropertyNames()),
				})
			}
		}
	}
	for i, name := range goal.AdditionalSecretOutputs {
		if property := found.Outputs.Property(name); property != nil {
			goal.AdditionalSecretOutputs[i] = property.Name
		} else if found.Outputs != nil && !found.Component {
			problems = append(problems, diag.Diagnostic{
				Message: fmt.Sprintf("SecretOutputs names %s, which is no output of %s", name, goal.Type), Hint: diag.Suggest(name, found.Outputs.PropertyNames()),
			})
		}
	}
	return outputs, problems.Err()
}

func checkToken(token string) error {
	if parts := strings.Split(token, ":"); len(parts) < 2 || len(parts) > 3 || parts[0] == "" || parts[len(parts)-1] == "" {
		return diag.Diagnostic{Message: fmt.Sprintf("%q is not a type or function", token), Hint: "Write PACKAGE:NAME or PACKAGE:MODULE:NAME."}
	}
	return nil
}

func (l Local) invoke(ctx context.Context, asked *Invocation) (result value.Value, err error) {
	l.Monitor.Protect(asked.Args.Value)
	call := program.Call{Token: asked.Token, Parent: asked.Parent, DependsOn: asked.DependsOn, Version: asked.Version}
	if call.Provider, err = asked.providerOf(asked.Token); err != nil {
		return result, err
	} else if call.Provider == "" && len(asked.Providers) > 0 {
		return result, asked.foreignProvider(call.Token)
	}
	if err := checkToken(call.Token); err != nil {
		return result, err
	}
	described, err := l.Monitor.Schema(ctx, call.Package())
	if err != nil {
		return result, err
	}
	found, err := schema.ResolveFunction(described, call.Token)
	if err != nil {
		return result, err
	}
	args, problems := schema.Conform(cmp.Or(found.Inputs, &schema.Type{Kind: schema.Object}), asked.Args.Value)
	if call.Token, call.Args = found.Token, args; problems.Err() != nil {
		return result, problems
	}
	if result, err = l.Monitor.Invoke(ctx, call); found.Wrapped && result.Len() == 1 && result.Kind() == value.KindMap {
		result, _ = result.At(value.KeyPath(result.Fields()[0].Key))
	}
	return result, err
}
