package project

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

var knownKeys = []string{
	"name", "runtime", "description", "main", "config", "stackConfigDir", "backend", "options", "packages",
	"plugins", "requiredPulumiVersion", "unordered", "rules",
	"retries", "limits", "timeouts",
	"checks",
	// Metadata.
	"author", "license", "website", "template",
	// The YAML runtime reads these.
	"variables", "resources", "outputs", "components", "configuration", "pulumi", "namespace", "version",
}

type loader struct {
	reader
	*Project
}

func load(file string) (*Project, error) {
	document, problems := yamldoc.Read(file, filepath.Base(file))
	if document == nil {
		return nil, problems
	}
	if document.Kind != yamldoc.Map {
		return nil, append(problems, diag.Errorf(document.Pos, "a project file must be a map with a name and a runtime").
			WithHint("Start it with the lines `name: my-project` and `runtime: yaml`."))
	}
	l := loader{readerWith(problems), &Project{Dir: filepath.Dir(file), File: file, Document: document}}
	l.readName(document.Get("name"))
	l.readRuntime(document.Get("runtime"))
	l.readMain(document.Get("main"))
	if l.readRest(document); l.Name == "" || l.Runtime.Name == "" {
		return nil, l.Found
	}
	l.Problems = l.Found
	return l.Project, nil
}

// readRest reads what does not depend on there being a project file.
func (l *loader) readRest(document *yamldoc.Node) {
	l.readConfig(document.Get("config"), document.Get("stackConfigDir"))
	l.readSettings(document)
	l.Description = l.Text(document.Get("description"), "description")
	l.Packages = l.packages(document.Get("packages"))
	l.Plugins = l.plugins(document.Get("plugins"))
	l.Calls = l.callPolicy(document)
	l.Unordered = l.unordered(document.Get("unordered"))
	l.Checks = l.checks(document.Get("checks"))
	l.Rules = l.rules(document.Get("rules"), false)
	for _, field := range document.Fields {
		l.checkKey(field)
	}
	l.Found.Sort()
}

func (l *loader) readName(node *yamldoc.Node) {
	if !node.IsScalar() {
		l.Report(diag.Errorf(l.posOf(node), "the project has no name").WithHint("Add a line such as `name: my-project`."))
	} else if err := ValidName(node.Text); err != nil {
		l.Report(diag.Errorf(node.Pos, "%v", err))
	} else {
		l.Name = node.Text
	}
}

func (l *loader) posOf(node *yamldoc.Node) diag.Pos {
	if node == nil {
		return l.Document.Pos
	}
	return node.Pos
}

func (l *loader) readRuntime(node *yamldoc.Node) {
	name, options := node, node.Get("options")
	if !node.IsScalar() && l.IsMapOf(node, "runtime", "name", "options") {
		name = node.Get("name")
	}
	if !name.IsScalar() || name.Text == "" {
		l.Report(diag.Errorf(l.posOf(node), "the project names no runtime").WithHint("Add a line such as `runtime: yaml`."))
		return
	}
	l.Runtime = Runtime{Name: name.Text, Pos: name.Pos}
	if !l.Is(options, yamldoc.Map, "runtime.options") {
		return
	}
	l.Runtime.Options = options.Value()
	if name.Text != "yaml" {
		return
	}
	l.IsMapOf(options, "the yaml runtime's options", "compiler")
	if compiler := options.Get("compiler"); compiler != nil {
		// Taken as absent, an empty compiler would make an empty program, which deletes everything.
		if !compiler.IsScalar() || strings.TrimSpace(compiler.Text) == "" {
			l.Report(diag.Errorf(compiler.Pos, "compiler must be a command, written as one string").WithHint("For example: `compiler: cue export`."))
			return
		}
		l.Runtime.Compiler, l.Runtime.CompilerPos = compiler.Text, compiler.Pos
	}
}

func (l *loader) readMain(node *yamldoc.Node) {
	main := l.Text(node, "main")
	l.ProgramDir = l.resolve(main)
	if main == "" {
		return
	}
	info, err := os.Stat(l.ProgramDir)
	if err != nil {
		l.Report(diag.Errorf(node.Pos, "main names %q, which does not exist or cannot be read", main).
			WithHint("The path is relative to the project file's folder."))
		return
	}
	if info.IsDir() {
		return
	}
	l.ProgramDir, l.EntryPoint = filepath.Dir(l.ProgramDir), filepath.Base(l.ProgramDir)
	if l.Runtime.Name == "yaml" && l.EntryPoint != "Main.yaml" && l.EntryPoint != "Main.json" {
		l.Report(diag.Errorf(node.Pos, "main names the file %q, but the yaml runtime needs a folder", main).
			WithHint("Name the program Main.yaml, and point main at its folder."))
	}
}

func (l *loader) readConfig(config, stackDir *yamldoc.Node) {
	l.stackDir = l.Text(stackDir, "stackConfigDir")
	switch {
	case config == nil || config.Kind != yamldoc.String:
		l.Config = l.configDecls(config, l.Name)
	case stackDir.IsNull():
		// Pulumi's older spelling of stackConfigDir.
		l.stackDir = config.Text
	default:
		l.Report(diag.Errorf(config.Pos, "config and stackConfigDir both name the folder of the stack files").WithHint("Keep only stackConfigDir."))
	}
}

func (l *loader) readSettings(document *yamldoc.Node) {
	if backend := document.Get("backend"); l.IsMapOf(backend, "backend", "url") {
		l.BackendURL = l.Text(backend.Get("url"), "backend.url")
	}
	if options := document.Get("options"); l.IsMapOf(options, "options", "refresh", "rollbackOnFailure") {
		if rollback := options.Get("rollbackOnFailure"); !rollback.IsNull() && rollback.Kind != yamldoc.Bool {
			l.Report(diag.Errorf(rollback.Pos, "options.rollbackOnFailure must be true or false"))
		} else {
			l.RollbackOnFailure = rollback.Value().Bool()
		}
		refresh := options.Get("refresh")
		if l.RefreshAlways = refresh.IsScalar() && refresh.Text == "always"; !l.RefreshAlways && !refresh.IsNull() {
			l.Report(diag.Errorf(refresh.Pos, `options.refresh can only be "always"`).WithHint("Remove it to refresh only when asked."))
		}
	}
	l.checkRequiredVersion(document.Get("requiredPulumiVersion"))
}

func (l *loader) checkRequiredVersion(required *yamldoc.Node) {
	if err := CheckPulumiVersion(l.Text(required, "requiredPulumiVersion")); err != nil {
		l.Report(diag.Errorf(required.Pos, "requiredPulumiVersion: %v", err))
	}
}

func (l *loader) checkKey(field yamldoc.Field) {
	known := slices.Contains(knownKeys, field.Key)
	switch nearest := diag.Nearest(field.Key, knownKeys); {
	case strings.HasPrefix(field.Key, "x-"), strings.HasPrefix(field.Key, "."):
	case IsStrayResource(field, known) && (known || nearest != "resources"):
		l.Report(StrayResourceError(field))
	case known:
	// Misspelled resources would all be deleted, so no anchor excuses them.
	case holdsOnlyAnchors(field.Value) && nearest != "resources":
	case nearest != "":
		l.Report(diag.Errorf(field.KeyPos, "unknown key %q", field.Key).WithHint("Did you mean %q? A key of your own can start with x-.", nearest))
	default:
		l.Report(diag.Warningf(field.KeyPos, "unknown key %q has no effect", field.Key).WithHint("Start it with x- to mark it as your own."))
	}
}

// metadataKeys are read by nothing, and so would hide a resource of the same name.
var metadataKeys = []string{"author", "license", "website", "template", "namespace", "version", "description"}

// IsStrayResource reports whether a top-level key holds what looks like one resource or, if the
// key is not known, several. Left out of the program, they would be deleted.
func IsStrayResource(field yamldoc.Field, known bool) bool {
	hasType := func(field yamldoc.Field) bool { return field.Value.Get("type") != nil }
	if known {
		return slices.Contains(metadataKeys, field.Key) && hasType(field)
	}
	return hasType(field) || slices.ContainsFunc(field.Value.Fields, hasType)
}

// StrayResourceError refuses a key for which IsStrayResource holds.
func StrayResourceError(field yamldoc.Field) diag.Diagnostic {
	return diag.Errorf(field.KeyPos, "%q looks like a resource, but is not under resources", field.Key).
		WithHint("Check its indentation. A key of your own can start with x-.")
}

func holdsOnlyAnchors(node *yamldoc.Node) bool {
	return node.Anchored || len(node.Items)+len(node.Fields) > 0 &&
		!slices.ContainsFunc(node.Items, func(item *yamldoc.Node) bool { return !holdsOnlyAnchors(item) }) &&
		!slices.ContainsFunc(node.Fields, func(field yamldoc.Field) bool { return !holdsOnlyAnchors(field.Value) })
}
