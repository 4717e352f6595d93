package golang

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
)

// abandonedAfter is the age at which a run's folder is taken to be left by a run that was killed.
const abandonedAfter = 7 * 24 * time.Hour

// buildInCache builds the source in a folder that no other run touches. That folder starts with a
// hard link to the last build, which go keeps if it is up to date, and otherwise unlinks rather
// than overwrites. So runs need no lock, and none sees another's half-written file.
func (t *toolchain) buildInCache(ctx context.Context) (string, error) {
	sum := sha256.Sum256([]byte(t.source.Dir))
	shared := filepath.Join(t.source.Cache, "go", hex.EncodeToString(sum[:12]))
	if t.private == "" {
		if err := os.MkdirAll(shared, 0o700); err != nil {
			return "", err
		}
		removeAbandoned(shared)
		var err error
		if t.private, err = os.MkdirTemp(shared, "run-"); err != nil {
			return "", err
		}
	}
	name := "program"
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	last, ours := filepath.Join(shared, name), filepath.Join(t.private, name)
	// If linking or renaming fails, the only loss is time.
	_ = os.Link(last, ours)
	if err := t.build(ctx, ours); err != nil {
		_ = os.Remove(ours)
		return "", err
	}
	if next := ours + ".next"; os.Link(ours, next) == nil {
		_ = os.Rename(next, last)
	}
	return ours, nil
}

func removeAbandoned(shared string) {
	entries, _ := os.ReadDir(shared)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.IsDir() && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.RemoveAll(filepath.Join(shared, entry.Name()))
		}
	}
}

func (t *toolchain) buildAtTarget(ctx context.Context) (string, error) {
	target := t.source.Path(t.buildTarget)
	if info, err := os.Stat(target); err == nil && info.IsDir() {
		return "", diag.Errorf(t.source.Pos, "the option buildTarget names the folder %s", target).WithHint("Name the file to build.")
	}
	return target, t.build(ctx, target)
}

func (t *toolchain) build(ctx context.Context, output string) error {
	// Without -trimpath, the build shares Go's cache with the user's editor, and a panic names real files.
	cmd, err := t.goCommand("build", "-buildvcs=false", "-o", output)
	if err != nil {
		return err
	}
	if lines, err := t.source.Lines(ctx, cmd); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		return t.buildErrors(lines, err)
	}
	if isArchive(output) {
		return diag.Errorf(t.source.Pos, "the Go package in %s is not a program", t.source.Dir).
			WithHint("It must be `package main`. If the program is in another folder, name that with `main` in the project file.")
	}
	return nil
}

// isArchive recognizes what go builds from a package that is not main.
func isArchive(path string) bool {
	const magic = "!<arch>\n"
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, int64(len(magic))))
	return string(start) == magic
}

var compileError = regexp.MustCompile(`^(.+?(?:\.go|go\.mod|go\.work)):(\d+)(?::(\d+))?: (.*)$`)

// buildErrors turns what a failed go command printed into diagnostics.
func (t *toolchain) buildErrors(lines []string, cause error) diag.List {
	var problems diag.List
	for _, line := range lines {
		match := compileError.FindStringSubmatch(line)
		switch {
		case strings.HasPrefix(line, "# "), strings.HasPrefix(line, "go: downloading "):
		case strings.HasPrefix(line, "\t") && len(problems) > 0:
			problems[len(problems)-1].Message += "\n" + line
		case match != nil:
			pos := diag.Pos{File: t.source.Path(match[1])}
			pos.Line, _ = strconv.Atoi(match[2])
			pos.Column, _ = strconv.Atoi(match[3])
			problems = append(problems, diag.Errorf(pos, "%s", match[4]))
		default:
			problems = append(problems, diag.Errorf(diag.Pos{}, "%s", line))
		}
	}
	for i, problem := range problems {
		for _, sign := range []string{"missing go.sum entry", "no required module provides", "updates to go.mod needed"} {
			if strings.Contains(problem.Message, sign) {
				problems[i].Hint = "Run `corbel install`, or `go mod tidy` in " + t.source.Dir + "."
			}
		}
		if strings.Contains(problem.Message, "go.mod file not found") {
			problems[i].Hint = "Run `go mod init NAME` in " + t.source.Dir + ", and then `corbel install`."
		}
	}
	if len(problems) == 0 {
		return diag.From(cause)
	}
	return problems
}
