package builtin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"github.com/corbel-iac/corbel/internal/atomicfile"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

const (
	defaultPermission = "0644"
	maxFileSize       = 64 << 20
)

var errNotRegular = errors.New("it is not a regular file")

func fileResource() *resource {
	r := &resource{
		Resource: describe("local:index/file:File", "A file on the machine that runs Corbel.", []*schema.Property{
			required("filename", "The path of the file. A relative one starts at the program's folder.", schema.String),
			required("content", "What the file holds.", schema.String),
			optional("filePermission", `The mode, in octal. The default is "0644".`, schema.String),
		}),
		settle: settleFile,
		check:  checkFile,
		replaces: func(name string, before, after value.Value) bool {
			return name == "filename" && !fileID(before).Equal(fileID(after))
		},
		clashes: pathsClash,
		conceal: func(settings value.Value, r result) result {
			r.id = r.id.SecretIf(settings.Get("filename").IsSecret())
			return r
		},
		predict: func(c call) result { return result{id: fileID(c.settings.Get("filename"))} },
		save:    saveFile,
		remove:  removeFile,
		read:    func(c call) (value.Value, error) { return readFile(c.Dir, c.settings) },
		find:    findFile,
	}
	return r
}

// fileID does not depend on the project's folder, which may move.
func fileID(filename value.Value) value.Value {
	if filename.IsUnknown() {
		return value.Unknown()
	}
	return value.String(filepath.ToSlash(filepath.Clean(filename.Text())))
}

// locate resolves a path as the user gave it.
func locate(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func parseMode(text string) (fs.FileMode, bool) {
	mode, err := strconv.ParseUint(text, 8, 9)
	return fs.FileMode(mode), err == nil && (len(text) == 3 || len(text) == 4)
}

func formatMode(mode fs.FileMode) value.Value { return value.String(fmt.Sprintf("%04o", mode.Perm())) }

func settleFile(inputs value.Value) value.Value {
	permission := inputs.Get("filePermission")
	if mode, ok := parseMode(permission.Text()); ok {
		return inputs.With("filePermission", formatMode(mode).MarkedLike(permission))
	}
	return orDefault(inputs, "filePermission", value.String(defaultPermission))
}

func checkFile(c *checker) {
	if name := c.inputs.Get("filename"); name.Kind() == value.KindString {
		if _, last := filepath.Split(name.Text()); last == "" || last == "." || last == ".." || strings.Contains(name.Text(), "\x00") {
			c.reject("filename", "must be the path of a file")
		}
	}
	if len(c.inputs.Get("content").Text()) > maxFileSize {
		c.reject("content", "may be at most %d MiB", maxFileSize>>20)
	}
	// The number 0644 may arrive as 420, which is another valid mode.
	permission := c.inputs.Get("filePermission")
	if _, ok := parseMode(permission.Text()); permission.Kind() == value.KindString &&
		(!ok || c.given.Get("filePermission").Kind() == value.KindNumber) {
		c.reject("filePermission", `must be a quoted octal mode from "0000" to "0777"`)
	}
}

// pathsClash holds if two paths may be one file, or if one is a folder of the other.
func pathsClash(dir string, before, after value.Value) bool {
	if after.Get("filename").IsUnknown() {
		return true
	}
	const separator = string(filepath.Separator)
	a, b := locate(dir, before.Get("filename").Text()), locate(dir, after.Get("filename").Text())
	if strings.HasPrefix(a+separator, b+separator) || strings.HasPrefix(b, a+separator) {
		return true
	}
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// fileError words a failure without giving away a secret path.
func fileError(doing string, filename value.Value, err error) error {
	if filename.IsSecret() {
		for errors.Unwrap(err) != nil {
			err = errors.Unwrap(err)
		}
		if _, several := err.(interface{ Unwrap() []error }); several {
			return fmt.Errorf("cannot %s %v", doing, filename)
		}
	}
	return fmt.Errorf("cannot %s %v: %w", doing, filename, err)
}

func isGone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

func saveFile(_ context.Context, c call) (result, error) {
	filename := c.settings.Get("filename")
	mode, _ := parseMode(c.settings.Get("filePermission").Text())
	if err := writeFile(locate(c.Dir, filename.Text()), c.settings.Get("content").Text(), mode); err != nil {
		return result{}, fileError("write", filename, err)
	}
	return result{id: fileID(filename)}, nil
}

func writeFile(path, content string, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	// The new file inherits the old one's mode, so narrow that first: the new content must
	// never be readable by more people than were asked for.
	if old, err := os.Stat(path); err == nil && old.Mode().IsRegular() && old.Mode().Perm()&^mode != 0 && runtime.GOOS != "windows" {
		if err := os.Chmod(path, old.Mode().Perm()&mode); err != nil {
			return err
		}
	}
	if err := atomicfile.Write(path, []byte(content), mode); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}

func removeFile(_ context.Context, c call) error {
	filename := c.settings.Get("filename")
	path := locate(c.Dir, filename.Text())
	info, err := os.Lstat(path)
	if err == nil && info.IsDir() {
		err = errNotRegular
	} else if err == nil {
		err = os.Remove(path)
	}
	if err != nil && !isGone(err) {
		return fileError("delete", filename, err)
	}
	return nil
}

// readFile returns settings as the file has them, with their marks, or null if it is gone.
func readFile(dir string, settings value.Value) (value.Value, error) {
	filename := settings.Get("filename")
	path := locate(dir, filename.Text())
	var content []byte
	info, err := os.Stat(path)
	switch {
	case isGone(err):
		return value.Null(), nil
	case err != nil:
	case !info.Mode().IsRegular():
		err = errNotRegular
	case info.Size() > maxFileSize:
		err = fmt.Errorf("it is larger than %d MiB", maxFileSize>>20)
	default:
		content, err = os.ReadFile(path)
	}
	if err != nil {
		return value.Null(), fileError("read", filename, err)
	}
	settings = settings.With("content", value.String(string(content)).MarkedLike(settings.Get("content")))
	if runtime.GOOS == "windows" { // it has no such modes, so they would always seem to drift
		return settings, nil
	}
	return settings.With("filePermission", formatMode(info.Mode()).MarkedLike(settings.Get("filePermission"))), nil
}

func findFile(dir string, id value.Value) (value.Value, result, error) {
	inputs, err := readFile(dir, value.Map().With("filename", id))
	if inputs.Get("filePermission").Text() == defaultPermission {
		inputs = inputs.Without("filePermission")
	}
	return inputs, result{id: fileID(id)}, err
}
