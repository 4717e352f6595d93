package corbel

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/codegen"
	"github.com/corbel-iac/corbel/internal/codegen/golang"
	"github.com/corbel-iac/corbel/internal/codegen/python"
	"github.com/corbel-iac/corbel/internal/codegen/typescript"
	"github.com/corbel-iac/corbel/internal/declare"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/runtimes"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// publishedSDKs gives what each of Pulumi's SDKs among the program's dependencies asks for, by package.
func (c *code) publishedSDKs(ctx context.Context) map[string]program.PackageRef {
	s := c.stack
	if s.project.Runtime.Name == "yaml" || s.project.Inline || s.goProgram(RunOptions{}) != nil {
		return nil
	}
	var named []runtimes.Plugin
	toolchain, err := c.toolchain()
	if err == nil {
		named, err = toolchain.Plugins(ctx)
	}
	if err != nil {
		c.report(diag.Warningf(diag.Pos{}, "the program's SDKs are not known, so it may ask for other versions of providers than this import uses: %v", err))
	}
	published := map[string]program.PackageRef{}
	for _, plugin := range named {
		asked := program.PackageRef{Name: plugin.Name, Version: strings.TrimPrefix(plugin.Version, "v"), DownloadURL: plugin.DownloadURL, Plugin: providers.Plugin{FromSDK: true}}
		if plugin.Package != "" {
			asked.Plugin.Base, asked.Plugin.BaseVersion, asked.Plugin.Parameter = asked.Name, asked.Version, base64.StdEncoding.EncodeToString(plugin.Parameter)
			asked.Name, asked.Version = plugin.Package, plugin.PackageVersion
		}
		published[asked.Name] = asked
	}
	return published
}

// language is that of the declarations, or empty if the project's has no generator.
func (job *importJob) language() string {
	s := job.stack
	if s.project.Inline || s.goProgram(RunOptions{}) != nil {
		return "go"
	}
	if module, dir := goModuleOf(s.project.ProgramDir); s.project.Runtime.Name == "go" && module != "" {
		if data, _ := os.ReadFile(filepath.Join(dir, "go.mod")); len(job.published) == 0 && strings.Contains(string(data), path.Dir(golang.SDK)) {
			return "go"
		}
	}
	return map[string]string{"yaml": "yaml", "nodejs": "typescript", "bun": "typescript", "python": "python"}[s.project.Runtime.Name]
}

// declare makes the code for what the preview has found.
func (job *importJob) declare(expected *state.State, settings value.Value) (err error) {
	s := job.stack
	var taken []string
	for _, field := range settings.Fields() {
		taken = append(taken, strings.TrimPrefix(field.Key, s.Project()+":"))
	}
	for _, declared := range s.project.Config {
		taken = append(taken, strings.TrimPrefix(declared.FullKey(s.Project()), s.Project()+":"))
	}
	snippet := &codegen.Snippet{Variables: map[urn.URN]string{}}
	for i, wanted := range job.Wanted {
		p := job.placed[i]
		d := codegen.Declaration{
			URN: wanted.URN, Variable: p.Variable(), Inputs: wanted.Inputs, Provider: p.ProviderURN,
			Version: p.Version, DownloadURL: p.PluginDownloadURL, Protect: !job.options.Unprotected,
		}
		if parent := wanted.Goal.Parent; parent.Type() != urn.StackType {
			d.Parent = parent
		}
		for u, variable := range map[urn.URN]string{p.ParentURN: p.Parent, p.ProviderURN: p.Provider} {
			if u != "" {
				snippet.Variables[u] = variable
			}
		}
		snippet.Declarations = append(snippet.Declarations, d)
	}
	language := job.language()
	write := map[string]func(*codegen.Snippet) (string, error){"typescript": typescript.Declare, "python": python.Declare, "go": golang.Declare}[language]
	if job.result.Language = cmp.Or(language, "yaml"); write == nil {
		err = job.declareInYAML(snippet, expected, taken)
	} else if err = job.describeSDKs(snippet); err == nil {
		job.keepSecrets(snippet, taken)
		job.result.Code, err = write(snippet)
	}
	if language == "" {
		job.result.Code = "# Corbel cannot write code for this project's language and SDK. This YAML says what to declare.\n" + job.result.Code
	}
	if problems := diag.From(err); len(problems) > 0 {
		problems[len(problems)-1].Hint = cmp.Or(problems[len(problems)-1].Hint, "With --generate-code=false, the objects are imported without declarations.")
		return problems
	}
	return nil
}

func (job *importJob) declareInYAML(snippet *codegen.Snippet, expected *state.State, taken []string) error {
	var problems diag.List
	isYAML := job.language() == "yaml"
	// A YAML program has one scope, for config, variables and resources of every type.
	for _, section := range []string{"variables", "resources"} {
		for _, field := range job.stack.project.Document.Get(section).Value().Fields() {
			if section == "variables" || !slices.ContainsFunc(snippet.Declarations, func(d codegen.Declaration) bool { return d.URN.Name() == field.Key }) {
				taken = append(taken, field.Key)
			}
		}
	}
	users := map[string]int{"pulumi": 1}
	for _, name := range taken {
		users[name] = 1
	}
	for _, record := range expected.Records() {
		if record.Parent.Type() == urn.StackType && !record.Condemned {
			users[record.URN.Name()]++
		}
	}
	printed := declare.Program{Taken: taken}
	for i, d := range snippet.Declarations {
		pos := job.placed[i].Pos
		if d.Parent != "" {
			users[d.URN.Name()]++
		}
		if isYAML && users[d.URN.Name()] > 1 {
			problems = append(problems, diag.Errorf(pos, "the name %q is taken, and a YAML program has each name once", d.URN.Name()).WithHint("Import the object under another name."))
		} else if isYAML && job.placed[i].Component {
			problems = append(problems, diag.Errorf(pos, "a YAML program cannot declare the bare component %q", d.URN.Name()))
		}
		options := map[string]value.Value{}
		for key, u := range map[string]urn.URN{"parent": d.Parent, "provider": d.Provider} {
			if u != "" {
				options[key] = declare.To(u.WithName(cmp.Or(snippet.Variables[u], u.Name())))
			}
		}
		for key, text := range map[string]string{"version": d.Version, "pluginDownloadURL": d.DownloadURL} {
			if text != "" {
				options[key] = value.String(text)
			}
		}
		if d.Protect {
			options["protect"] = value.Bool(true)
		}
		printed.Resources = append(printed.Resources, declare.Resource{
			Name: d.URN.Name(), Type: shortType(job.Wanted[i]), Properties: d.Inputs, Options: value.MapOf(options),
		})
	}
	text, err := declare.Print(printed)
	job.result.Code, job.result.Secrets = text.YAML, value.Map(text.Secrets...)
	return errors.Join(problems.Err(), err)
}

// shortType is the short spelling of a type, unless that means another.
func shortType(wanted *engine.Import) string {
	token := wanted.Goal.Type
	if wanted.Schema != nil {
		if found, err := schema.ResolveResource(wanted.Schema, schema.ShortToken(token)); err == nil && found.Token == token {
			return schema.ShortToken(token)
		}
	}
	return token
}

// keepSecrets gives each of a snippet's secrets a config key that is free.
func (job *importJob) keepSecrets(snippet *codegen.Snippet, taken []string) {
	names := declare.Names{}
	for _, name := range taken {
		names[name] = true
	}
	job.result.Secrets = value.Map()
	snippet.SecretKey = func(secret value.Value, at value.Path) string {
		key := names.Claim(at.String())
		job.result.Secrets = job.result.Secrets.With(key, secret.Revealed().Secret())
		return key
	}
}

func (job *importJob) describeSDKs(snippet *codegen.Snippet) error {
	sdks, types := map[string]*codegen.SDK{}, map[string]*codegen.Resource{}
	for i, wanted := range job.Wanted {
		token := wanted.Goal.Type
		if wanted.Schema == nil {
			continue
		}
		if types[token] == nil {
			described, err := codegen.Describe(wanted.Schema, wanted.Implementation, []string{token})
			if err != nil || len(described.Resources) != 1 {
				return errors.Join(fmt.Errorf("no SDK has the type %s", token), err)
			}
			types[token] = described.Resources[0]
		}
		name := urn.Package(token)
		if sdks[name] == nil {
			sdks[name] = job.sdkOf(name)
		}
		snippet.Declarations[i].SDK, snippet.Declarations[i].Resource = sdks[name], types[token]
	}
	return nil
}

// sdkOf is the published SDK that the program has, or else the one that `corbel package add` writes.
func (job *importJob) sdkOf(name string) *codegen.SDK {
	of, language := job.stack.project, job.result.Language
	sdk := &codegen.SDK{Package: name}
	if _, sdk.Published = job.published[name]; sdk.Published && language == "python" {
		sdk.Path = "pulumi_" + codegen.Snake(name)
		return sdk
	} else if sdk.Published {
		manifest, _ := os.ReadFile(filepath.Join(of.ProgramDir, "package.json")) // it may be further up
		scoped := regexp.MustCompile(`"@[\w.-]+/(pulumi-)?` + regexp.QuoteMeta(name) + `"`).Find(manifest)
		sdk.Path = cmp.Or(strings.Trim(string(scoped), `"`), "@pulumi/"+name)
		return sdk
	}
	folder := name
	if language == "python" {
		folder = codegen.Snake(name)
	}
	dir := filepath.Join(of.ProgramDir, "sdks", folder)
	_, missing := os.Stat(dir)
	switch language {
	case "python":
		sdk.Path = "sdks." + folder
	case "typescript":
		sdk.Path = relativeTo(filepath.Dir(filepath.Join(of.ProgramDir, cmp.Or(of.EntryPoint, "index.ts"))), dir)
	default:
		if module, root := goModuleOf(dir); module != "" && missing == nil {
			sdk.Path = path.Join(module, relativeTo(root, dir))
		}
		return sdk
	}
	if missing != nil {
		job.stack.workspace.report(diag.Warningf(diag.Pos{}, "the declarations use an SDK in sdks/%s, which is not there", folder).WithHint("Run `corbel package add %s`.", name))
	}
	return sdk
}
