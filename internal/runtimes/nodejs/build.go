package nodejs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/atomicfile"
	"github.com/corbel-iac/corbel/internal/diag"
)

//go:embed scripts/*.js
var scripts embed.FS

// cacheFormat is part of every cached file's path, so no release reads another's format.
const cacheFormat = "v1"

// build is how the program's TypeScript gets to run.
type build struct {
	job job
	// tsNode leaves compiling to the SDK.
	tsNode bool
}

// job is the argument of the scripts.
type job struct {
	SDK           string `json:"sdk"`
	Entry         string `json:"entry"`
	Module        bool   `json:"module"`
	TranspileOnly bool   `json:"transpileOnly"`
	CodeCache     string `json:"codeCache"`
	// TSConfig, which need not exist, is set if the launcher is to load TypeScript.
	TSConfig string `json:"tsconfig"`
	// Output is the file of compiled code.
	Output string `json:"output"`
}

func (j job) String() string {
	data, _ := json.Marshal(j) // strings and booleans cannot fail
	return string(data)
}

// compiledFile is JavaScript, with its source map, and the digest of its source.
type compiledFile struct {
	Source string `json:"source"`
	Code   string `json:"code"`
}

// plainJob has the launcher load no TypeScript.
func (t *toolchain) plainJob(sdk string) job {
	return job{SDK: sdk, CodeCache: filepath.Join(t.source.Cache, "nodejs", "code")}
}

// build picks the quickest way that keeps the program's meaning, and starts the type check.
func (t *toolchain) build(ctx context.Context, node, sdk, scriptDir string) (*build, error) {
	work := t.plainJob(sdk)
	if !t.options.typescript {
		return &build{job: work}, nil
	}
	work.Entry, work.Module = findEntry(t.source.Dir, t.source.EntryPoint)
	named := cmp.Or(t.options.tsconfig, t.getenv("PULUMI_NODEJS_TSCONFIG_PATH"))
	work.TSConfig = t.source.Path(cmp.Or(named, "tsconfig.json"))
	if named != "" && !isFile(work.TSConfig) {
		return nil, diag.Errorf(t.source.Pos, "the tsconfig file %s does not exist", work.TSConfig)
	}
	if t.hasLoader() || !isDir(sdk, "vendor", "ts-node@7.0.1") && findPackage(sdk, "ts-node") == "" {
		return &build{job: t.plainJob(sdk), tsNode: true}, nil
	}
	config := readTSConfig(work.TSConfig)
	work.TranspileOnly = config.CompilerOptions["noCheck"] == true
	if setting := t.getenv("PULUMI_NODEJS_TRANSPILE_ONLY"); setting != "" {
		work.TranspileOnly = setting == "true"
	}
	settings := slices.DeleteFunc(slices.Clone(t.source.Env), func(entry string) bool { return !strings.HasPrefix(entry, "TS_NODE_") })
	tsNode := len(settings) > 0 || config.TSNode != nil || config.CompilerOptions["allowJs"] == true

	launch := func(output string) *build {
		if tsNode {
			return &build{job: t.plainJob(sdk), tsNode: true}
		}
		work.Output = output
		return &build{job: work}
	}
	if !slices.Contains([]string{".ts", ".tsx", ".mts", ".cts"}, filepath.Ext(work.Entry)) {
		return launch(""), nil
	}
	cached := filepath.Join(t.source.Cache, "nodejs", cacheFormat, digest(fmt.Append(nil, scriptDir, t.source.Dir, work, settings))[:32])
	if err := os.MkdirAll(cached, 0o700); err != nil {
		return nil, err
	}
	checked := filepath.Join(cached, "checked.json")
	startCheck := func() {
		if t.check == nil {
			t.check = t.startCheck(ctx, node, filepath.Join(scriptDir, "compile.js"), work, checked)
		}
	}
	if !work.TranspileOnly {
		startCheck()
	}
	if tsNode {
		return launch(""), nil
	}
	transpiled := filepath.Join(cached, "transpiled.json")
	if done, err := transpile(work, config, transpiled); err != nil || done {
		return launch(transpiled), err
	}
	startCheck()
	result, err := t.check.wait(ctx)
	if err != nil {
		return nil, err
	}
	tsNode = result.TSNode
	return launch(checked), nil
}

// hasLoader tells whether the user loads code of their own into node, which may compile TypeScript.
func (t *toolchain) hasLoader() bool {
	return regexp.MustCompile(`(^|\s)(-r|--require|--import|--loader|--experimental-loader)(\s|=)`).
		MatchString(strings.Join(t.options.nodeArgs, " ") + " " + t.getenv("NODE_OPTIONS"))
}

// installScripts writes the scripts to a folder that is named after their content.
func installScripts(cache string) (string, error) {
	// The manifest keeps them CommonJS, whatever package the cache lies in.
	files := map[string][]byte{"package.json": []byte("{}\n")}
	names, err := fs.Glob(scripts, "scripts/*")
	if err != nil {
		return "", err
	}
	var all []byte
	for _, name := range names {
		content, err := scripts.ReadFile(name)
		if err != nil {
			return "", err
		}
		files[filepath.Base(name)], all = content, append(all, content...)
	}
	dir := filepath.Join(cache, "nodejs", "scripts-"+digest(all)[:16])
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	for name, content := range files {
		if !isFile(dir, name) {
			if err := atomicfile.Write(filepath.Join(dir, name), content, 0o600); err != nil {
				return "", err
			}
		}
	}
	return dir, nil
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// readCache tells whether a cached file is there and whole.
func readCache(path string, into any) bool {
	data, err := os.ReadFile(path)
	return err == nil && json.Unmarshal(data, into) == nil
}
