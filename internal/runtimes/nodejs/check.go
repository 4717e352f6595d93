package nodejs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
)

// check is a run of the project's own compiler, or the recollection of one.
type check struct {
	cancel context.CancelFunc
	done   chan struct{}
	result checkResult
	err    error
}

// checkResult is what compile.js writes, less the compiled files.
type checkResult struct {
	Errors string
	// TSNode is set if a tsconfig file has settings that only ts-node can honour.
	TSNode bool
	Seen   diskView
}

// diskView holds every answer that the compiler got from the disk, by path.
type diskView struct {
	// Contents are digests, or "" for what could not be read.
	Contents       map[string]string
	Files, Folders map[string]bool
	Listings       map[string][]string
	Links          map[string]string
}

// startCheck outlives ctx, which may be that of one pass.
func (t *toolchain) startCheck(ctx context.Context, node, script string, work job, cached string) *check {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	c := &check{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(c.done)
		if !readCache(cached, &c.result) || !c.result.Seen.current() {
			c.result, c.err = t.compile(ctx, node, script, work, cached)
		}
	}()
	return c
}

// compile runs the compiler, and keeps its result if the program is sound.
func (t *toolchain) compile(ctx context.Context, node, script string, work job, cached string) (result checkResult, err error) {
	dir, err := os.MkdirTemp(filepath.Dir(cached), "compiling-")
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(dir)
	work.Output = filepath.Join(dir, "result.json")
	// Of the user's flags the compiler takes those for memory. A debugger's port, say, would clash.
	args := slices.DeleteFunc(slices.Clone(t.options.nodeArgs), func(arg string) bool {
		return !strings.HasPrefix(arg, "--max") || !strings.Contains(arg, "=")
	})
	output, err := t.source.Lines(ctx, t.source.Tool(node, append(args, script, work.String())...))
	if err == nil && !readCache(work.Output, &result) {
		err = errors.New("it left no result")
	}
	if err != nil {
		// The command line, which the error quotes, is of no use to the user.
		return result, fmt.Errorf("the TypeScript compiler failed: %w\n%s", cmp.Or(errors.Unwrap(err), err), strings.Join(output, "\n"))
	}
	if result.Errors != "" {
		return result, compilerErrors(t.source.Dir, result.Errors)
	}
	return result, os.Rename(work.Output, cached)
}

func (c *check) wait(ctx context.Context) (checkResult, error) {
	select {
	case <-c.done:
		return c.result, c.err
	case <-ctx.Done():
		return checkResult{}, ctx.Err()
	}
}

func (c *check) stop() {
	c.cancel()
	<-c.done
}

// current tells whether the disk would give the same answers now.
func (v diskView) current() bool {
	return len(v.Contents) > 0 &&
		holds(v.Files, func(path string, was bool) bool { return isFile(path) == was }) &&
		holds(v.Folders, func(path string, was bool) bool { return isDir(path) == was }) &&
		holds(v.Links, func(path, was string) bool { return realPath(path) == was }) &&
		holds(v.Listings, func(path string, was []string) bool {
			return slices.Equal(subfolders(path), slices.Sorted(slices.Values(was)))
		}) &&
		holds(v.Contents, func(path, was string) bool {
			content, err := os.ReadFile(path)
			return err != nil && was == "" || err == nil && digest(content) == was
		})
}

func holds[T any](answers map[string]T, same func(path string, was T) bool) bool {
	for path, was := range answers {
		if !same(path, was) {
			return false
		}
	}
	return true
}

func subfolders(dir string) (names []string) {
	entries, _ := os.ReadDir(dir) // the compiler, too, finds nothing in what it cannot list
	for _, entry := range entries {
		if isDir(dir, entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// compilerErrors turns the compiler's text into diagnostics. Indented lines continue a message.
func compilerErrors(dir, text string) error {
	located := regexp.MustCompile(`^(.+?)\((\d+),(\d+)\): error (TS\d+): (.*)`)
	var problems diag.List
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		match := located.FindStringSubmatch(line)
		switch {
		case line == "":
		case match != nil:
			pos := diag.Pos{File: filepath.FromSlash(match[1])}
			if !filepath.IsAbs(pos.File) {
				pos.File = filepath.Join(dir, pos.File)
			}
			pos.Line, _ = strconv.Atoi(match[2])
			pos.Column, _ = strconv.Atoi(match[3])
			problems = append(problems, diag.Errorf(pos, "%s: %s", match[4], match[5]))
		case line[0] == ' ' && len(problems) > 0:
			problems[len(problems)-1].Message += "\n" + line
		default:
			problems = append(problems, diag.Errorf(diag.Pos{}, "%s", strings.TrimPrefix(line, "error ")))
		}
	}
	return problems.Err()
}
