package nodejs

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
)

// tsconfig is one tsconfig file, without those that it extends.
type tsconfig struct {
	Extends         any
	TSNode          any `json:"ts-node"`
	CompilerOptions map[string]any
	// unreadable leaves the file to the compiler, which says what is wrong with it.
	unreadable bool
}

func readTSConfig(path string) tsconfig {
	var config tsconfig
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return config
	}
	// Strings are matched only so that nothing inside one is taken for a comment or a comma.
	const text = `("(?:[^"\\]|\\.)*")`
	data = regexp.MustCompile(text+`|//.*|/\*(?s:.*?)\*/`).ReplaceAll(trimBOM(data), []byte("$1"))
	data = regexp.MustCompile(text+`|,(\s*[}\]])`).ReplaceAll(data, []byte("$1$2"))
	if err != nil || json.Unmarshal(data, &config) != nil {
		return tsconfig{unreadable: true}
	}
	return config
}

// forEsbuild returns the options that make esbuild's output mean what the compiler's would,
// and false if there are none.
func (c tsconfig) forEsbuild(module bool) (string, bool) {
	if c.unreadable || c.Extends != nil {
		return "", false
	}
	for _, name := range []string{
		"emitDecoratorMetadata", "importHelpers", "importsNotUsedAsValues", "noImplicitUseStrict",
		"preserveValueImports", "rewriteRelativeImportExtensions", "verbatimModuleSyntax",
	} {
		if setting := c.CompilerOptions[name]; setting != nil && setting != false {
			return "", false
		}
	}
	setting := func(name string) string {
		text, _ := c.CompilerOptions[name].(string)
		return strings.ToLower(text)
	}
	format, target := setting("module"), setting("target")
	followsPackage := format == "" || strings.HasPrefix(format, "node")
	if !followsPackage && module == (format == "commonjs") || slices.Contains([]string{"es3", "es5"}, target) {
		return "", false
	}
	// From ES2022 on, a field without a value overwrites what the base class set.
	defineFields, set := c.CompilerOptions["useDefineForClassFields"].(bool)
	if !set {
		defineFields = target == "" && module || target >= "es2022" && target != "es6"
	}
	if defineFields {
		return `{"compilerOptions":{"alwaysStrict":true,"useDefineForClassFields":true}}`, true
	}
	return `{"compilerOptions":{"alwaysStrict":true,"useDefineForClassFields":false}}`, true
}
