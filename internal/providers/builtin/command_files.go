package builtin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/corbel-iac/corbel/internal/asset"
	"github.com/corbel-iac/corbel/internal/value"
)

// collectFiles gives the outputs assets and archive, where they are asked for.
func collectFiles(ctx context.Context, c call) (value.Value, error) {
	outputs := value.Map()
	var assetsErr, archiveErr error
	var files value.Value
	if patterns := c.settings.Get("assetPaths"); !patterns.IsNull() {
		files, assetsErr = matchFiles(c, patterns)
		outputs = outputs.With("assets", files)
	}
	if patterns := c.settings.Get("archivePaths"); !patterns.IsNull() {
		files, archiveErr = matchFiles(c, patterns)
		outputs = outputs.With("archive", value.Archive(value.Blob{Members: files}))
	}
	outputs, hashErr := asset.Hash(ctx, outputs, c.Dir)
	err := errors.Join(assetsErr, archiveErr, hashErr)
	switch {
	case err == nil:
		return outputs, nil
	case c.handlesSecret():
		return value.Null(), errors.New("the command succeeded, but its files cannot be read")
	}
	// A diagnostic in the chain would be shown without these words.
	return value.Null(), errors.New("the command succeeded, but its files cannot be read: " + err.Error())
}

// matchFiles makes an asset of each file whose last matching rule includes it.
func matchFiles(c call, patterns value.Value) (value.Value, error) {
	rules, err := compileRules(patterns)
	if err != nil {
		return value.Null(), err
	}
	dir := c.settings.Get("dir").Text()
	root := os.DirFS(filepath.Clean(locate(c.Dir, dir)))
	var files []value.Field
	err = fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		included := false
		for _, rule := range rules {
			if rule.pattern.MatchString(name) {
				included = !rule.excludes
			}
		}
		if !included {
			return nil
		}
		if target, err := fs.Stat(root, name); err != nil || target.IsDir() {
			return err
		}
		files = append(files, value.Field{Key: name, Value: value.Asset(value.Blob{Path: filepath.Join(dir, name)})})
		return nil
	})
	return value.Map(files...), err
}

type rule struct {
	pattern  *regexp.Regexp
	excludes bool
}

func compileRules(patterns value.Value) ([]rule, error) {
	var rules []rule
	for i, pattern := range patterns.Items() {
		glob, excludes := strings.CutPrefix(pattern.Text(), "!")
		compiled, ok := compileGlob(glob)
		if !ok {
			return nil, fmt.Errorf(`pattern %d is malformed: check its [], {} and \`, i+1)
		}
		rules = append(rules, rule{compiled, excludes})
	}
	return rules, nil
}

// compileGlob reads *, **, ?, [a-z], [!a-z], {a,b} and backslash escapes.
func compileGlob(glob string) (*regexp.Regexp, bool) {
	var out strings.Builder
	depth := 0
	for i := 0; i < len(glob); i++ {
		switch b := glob[i]; {
		case strings.HasPrefix(glob[i:], "**"):
			out.WriteString(".*")
			i++
		case b == '*':
			out.WriteString("[^/]*")
		case b == '?':
			out.WriteString("[^/]")
		case b == '[':
			class, _, closed := strings.Cut(glob[i+1:], "]")
			i += len(class) + 1
			class, negated := strings.CutPrefix(class, "!")
			if !closed || class == "" {
				return nil, false
			}
			if class = regexp.QuoteMeta(class); negated {
				class = "^" + class
			}
			out.WriteString("[" + class + "]")
		case b == '{':
			out.WriteString("(?:")
			depth++
		case b == ',' && depth > 0:
			out.WriteString("|")
		case b == '}' && depth > 0:
			out.WriteString(")")
			depth--
		case b == '\\':
			if i++; i == len(glob) {
				return nil, false
			}
			fallthrough
		default:
			out.WriteString(regexp.QuoteMeta(glob[i : i+1]))
		}
	}
	compiled, err := regexp.Compile("(?s)^" + out.String() + "$")
	return compiled, err == nil
}
