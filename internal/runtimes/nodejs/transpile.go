package nodejs

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/corbel-iac/corbel/internal/atomicfile"
)

// transpiled is the cache of esbuild's output.
type transpiled struct {
	Options string                  `json:"options"`
	Files   map[string]compiledFile `json:"files"`
}

// transpiler compiles a program with esbuild, which sees one file at a time and no types. Its
// functions also read differently from the compiler's, and a serialized function's text is a
// resource's input. So it gives up on whatever might depend on either.
type transpiler struct {
	job          job
	before, now  transpiled
	doubtful     *regexp.Regexp
	moduleSyntax *regexp.Regexp
	loads        *regexp.Regexp
}

// transpile compiles the whole program into the file cached, or returns false.
func transpile(work job, config tsconfig, cached string) (bool, error) {
	options, ok := config.forEsbuild(work.Module)
	if !ok {
		return false, nil
	}
	t := transpiler{
		job: work,
		now: transpiled{options, map[string]compiledFile{}},
		doubtful: regexp.MustCompile(`(?m)\b(dynamic|serializeFunction\w*|createClosure|exports|eval)\b` +
			`|\b(const\s+enum|namespace|module|declare|using|accessor)\s+\w|\bexport\s*(\{|=|import\b)` +
			`|\bimport\s*\(|(^|[^.\w])require\b|^\s*@\w`),
		moduleSyntax: regexp.MustCompile(`(?m)^(import|export)\b`),
		loads:        regexp.MustCompile(`(?m)(?:(?:^|[^.\w])require\(|^import |^(?:import|export|\}).* from )"([^"]+)"`),
	}
	if !readCache(cached, &t.before) || t.before.Options != options {
		t.before = transpiled{}
	}
	if !t.file(work.Entry) {
		return false, nil
	}
	if maps.Equal(t.before.Files, t.now.Files) {
		return true, nil
	}
	data, err := json.Marshal(t.now)
	if err != nil {
		return false, err
	}
	return true, atomicfile.Write(cached, data, 0o600)
}

// file compiles a file and all that it imports.
func (t *transpiler) file(path string) bool {
	if _, done := t.now.Files[path]; done {
		return true
	}
	if filepath.Ext(path) != ".ts" || inNodeModules(path) || packageRoot(path) != packageRoot(t.job.Entry) {
		return false
	}
	source, err := os.ReadFile(path)
	if err != nil {
		return false
	}
	compiled := t.before.Files[path]
	if sum := digest(source); compiled.Source != sum {
		if compiled = (compiledFile{sum, t.transform(path, source)}); compiled.Code == "" {
			return false
		}
	}
	t.now.Files[path] = compiled
	for _, match := range t.loads.FindAllStringSubmatch(compiled.Code, -1) {
		if !t.follow(filepath.Dir(path), match[1]) {
			return false
		}
	}
	return true
}

// transform returns "" for a file that it leaves to the compiler, as it does one with errors.
func (t *transpiler) transform(path string, source []byte) string {
	if t.doubtful.Match(source) || !t.moduleSyntax.Match(source) || (!t.job.Module && !loadsAlike(source)) {
		return ""
	}
	format := api.FormatCommonJS
	if t.job.Module {
		format = api.FormatESModule
	}
	result := api.Transform(string(source), api.TransformOptions{
		Loader: api.LoaderTS, Format: format, Platform: api.PlatformNode, Target: api.ES2022, KeepNames: true,
		TsconfigRaw: t.now.Options, Sourcefile: path, Sourcemap: api.SourceMapInline, SourcesContent: api.SourcesContentExclude,
	})
	if len(result.Errors)+len(result.Warnings) > 0 {
		return ""
	}
	return string(result.Code)
}

func (t *transpiler) follow(dir, name string) bool {
	if !strings.HasPrefix(name, ".") {
		return neverSerializes(dir, name)
	}
	if isGeneratedSDK(filepath.Join(dir, name)) {
		return true
	}
	// Between CommonJS files, esbuild's exports differ from the compiler's: they are sorted,
	// read-only, and throw in a cycle.
	return t.job.Module && t.file(firstFile(strings.TrimSuffix(filepath.Join(dir, name), ".js"), ".js", ".ts"))
}

// isGeneratedSDK tells whether an import leads to the JavaScript of `package gen-sdk`, which serializes no function.
func isGeneratedSDK(path string) bool {
	folder := strings.TrimSuffix(path, string(filepath.Separator)+"index.js")
	return isFile(folder, ".corbel-sdk.json") && isFile(folder, "index.js") && firstFile(folder, ".js", ".ts") == ""
}

// loadsAlike tells whether a CommonJS file cannot notice that esbuild moves its imports to the
// top and wraps them: they come first, and each namespace is only read from.
func loadsAlike(source []byte) bool {
	head := regexp.MustCompile(`^(?:\s|\x{FEFF}|//.*|/\*(?s:.*?)\*/|import\b[^"'();]*["'][^"'\n]*["'];?)*`).Find(source)
	body := source[len(head):]
	if regexp.MustCompile(`\bimport\s*[\w{*"']|\bexport\s*\*`).Match(body) {
		return false
	}
	for _, namespace := range regexp.MustCompile(`\*\s*as\s+([\w$]+)`).FindAllSubmatch(head, -1) {
		used := `(?:^|[^.\w$"'-])` + regexp.QuoteMeta(string(namespace[1]))
		if regexp.MustCompile(used + `(?:$|[^.\w$"'-]|\.[\w$]+\s*(?:[-+|&?]*=[^=>]))`).Match(body) {
			return false
		}
	}
	return true
}

// neverSerializes tells whether a package is known not to serialize a function that it is given:
// Node's own modules, the core SDK unless asked by name, and provider SDKs that are only generated code.
func neverSerializes(dir, name string) bool {
	builtIn := []string{"assert", "buffer", "child_process", "crypto", "fs", "fs/promises", "os", "path", "process", "url", "util"}
	if name == sdkName || strings.HasPrefix(name, "node:") && name != "node:module" || slices.Contains(builtIn, name) {
		return true
	}
	parts := strings.Split(name, "/")
	if len(parts) < 2 || parts[0] != "@pulumi" || slices.Contains([]string{"aws", "azure", "gcp"}, parts[1]) {
		return false
	}
	installed := findPackage(dir, "@pulumi/"+parts[1])
	if installed == "" {
		return false
	}
	found, err := readManifest(installed)
	delete(found.Dependencies, sdkName)
	_, isProvider, _ := found.plugin()
	return err == nil && isProvider && len(found.Dependencies) == 0
}
