// Package config reads and edits a stack's config file.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/corbel-iac/corbel/internal/atomicfile"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// ErrNoFile refuses an edit to the config of an inline project's stack.
var ErrNoFile = errors.New("this stack has no config file to change, since its project has no files: give its runs their config with WithConfig")

// File is a stack's config file. Edits stay in memory until Save. It is safe for concurrent
// reads, but not for concurrent edits.
type File struct {
	path, displayName, projectName string

	exists    bool
	stored    []byte // the bytes on disk
	savedText string // text, when it was loaded or last saved
	text      string // UTF-8, with line feeds
	root      *yamldoc.Node
	entries   map[string]yamldoc.Field // of `config`, by full key
	failure   error                    // of SetSettings, for Save to report
}

// Load reads the file at path, which messages call displayName. A missing file is empty, as
// is that of an inline project, whose path is "".
func Load(path, displayName, projectName string) (*File, error) {
	f := &File{path: path, displayName: displayName, projectName: projectName}
	if path == "" {
		f.displayName = "the stack's config"
		return f, f.setText("")
	}
	var err error
	if f.stored, f.exists, err = f.readStored(); err != nil {
		return nil, err
	}
	text, err := yamldoc.DecodeText(f.stored)
	if err != nil {
		return nil, diag.Errorf(diag.Pos{File: displayName}, "%v", err).WithHint("Save the file as UTF-8.")
	}
	f.savedText = string(yamldoc.UnixLines(text))
	if err := f.setText(f.savedText); err != nil {
		return nil, err
	}
	return f, nil
}

// Reloaded is the file as it is now, which is f itself unless something else has changed it.
func (f *File) Reloaded() (*File, error) {
	if f.path == "" {
		return f, nil
	}
	if data, exists, err := f.readStored(); err != nil || (exists == f.exists && bytes.Equal(data, f.stored)) {
		return f, err
	}
	return Load(f.path, f.displayName, f.projectName)
}

func (f *File) readStored() (data []byte, exists bool, err error) {
	data, err = yamldoc.ReadBytes(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, fmt.Errorf("%s: %w", f.displayName, err)
	}
	return data, true, nil
}

// setText makes text the file's content, if it is valid.
func (f *File) setText(text string) error {
	root, problems := &yamldoc.Node{}, diag.List(nil)
	if strings.TrimSpace(text) != "" {
		if root, problems = yamldoc.Parse(f.displayName, []byte(text)); root == nil {
			return problems
		}
	}
	// Nothing else about a newer format can be judged.
	if err := checkVersion(root.Get(configKey).Get(stackKey)); err != nil {
		return err
	}
	entries, keyProblems := f.index(root.Get(configKey))
	if problems = append(append(problems, keyProblems...), checkTopLevel(root)...); len(problems) > 0 {
		problems.Sort()
		return problems
	}
	f.text, f.root, f.entries = text, root, entries
	return nil
}

func checkTopLevel(root *yamldoc.Node) diag.List {
	if !root.IsNull() && root.Kind != yamldoc.Map {
		return diag.List{diag.Errorf(root.Pos, "a stack file must be a map, not a %s", root.Kind)}
	}
	var problems diag.List
	for _, field := range root.Fields {
		switch node := field.Value; field.Key {
		case configKey:
			if !node.IsNull() && node.Kind != yamldoc.Map {
				problems = append(problems, diag.Errorf(node.Pos, "config must be a map, not a %s", node.Kind))
			}
		case saltKey, providerKey, encryptedKeyKey:
			if !node.IsNull() && !node.IsScalar() {
				problems = append(problems, diag.Errorf(node.Pos, "%s must be a string, not a %s", field.Key, node.Kind))
			}
		case "environment":
			problems = append(problems, diag.Errorf(field.KeyPos, "`environment` (Pulumi ESC) is not supported").
				WithHint("Remove it, and set its values with `corbel config set`."))
		default:
			hint := diag.Suggest(field.Key, []string{configKey, saltKey, providerKey, encryptedKeyKey})
			if hint == "" {
				hint = "Config values go under `config:`, indented."
			}
			problems = append(problems, diag.Errorf(field.KeyPos, "unknown key %q", field.Key).WithHint("%s", hint))
		}
	}
	return problems
}

func (f *File) index(config *yamldoc.Node) (map[string]yamldoc.Field, diag.List) {
	if config == nil {
		return nil, nil
	}
	entries := make(map[string]yamldoc.Field, len(config.Fields))
	var problems diag.List
	for _, field := range config.Fields {
		key, err := project.FullKey(f.projectName, field.Key)
		switch first, taken := entries[key]; {
		case err != nil:
			problems = append(problems, diag.Errorf(field.KeyPos, "%v", err))
		case taken:
			problems = append(problems, diag.Errorf(field.KeyPos, "duplicate config key %q, first set at %s", key, first.KeyPos).WithHint("Remove one of them."))
		case isReserved(f.projectName, key) && field.Key != stackKey && field.Key != keyIDKey && field.Key != migrationKey:
			problems = append(problems, diag.Errorf(field.KeyPos, "%v", errReserved(field.Key)))
		case key == keyIDKey && !field.Value.IsScalar():
			problems = append(problems, diag.Errorf(field.KeyPos, "%s must be a string", keyIDKey).WithHint(restoreHint))
		default:
			entries[key] = field
		}
	}
	return entries, problems
}

// Exists reports whether the file is on disk.
func (f *File) Exists() bool { return f.exists }

// Pos is where a key is set, or just the file if it is not.
func (f *File) Pos(fullKey string) diag.Pos {
	if entry, ok := f.entries[fullKey]; ok {
		return entry.KeyPos
	}
	return diag.Pos{File: f.displayName}
}

// Save writes the edits, if there are any, in the file's own encoding and line endings.
// It refuses to overwrite a change that was made to the file since Load.
func (f *File) Save() error {
	if f.failure != nil || f.text == f.savedText {
		return f.failure
	}
	if f.path == "" {
		return ErrNoFile
	}
	data, err := f.encode()
	if err != nil {
		return fmt.Errorf("encoding %s: %w", f.displayName, err)
	}
	if current, _, err := f.readStored(); err != nil {
		return err
	} else if !bytes.Equal(current, f.stored) {
		return fmt.Errorf("%s was changed by something else meanwhile, and was left as it is; try again", f.displayName)
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o755); err != nil {
		return err
	}
	if err := atomicfile.Write(f.path, data, 0o644); err != nil {
		return err
	}
	f.exists, f.stored, f.savedText = true, data, f.text
	return nil
}

func (f *File) encode() ([]byte, error) {
	original, err := yamldoc.DecodeText(f.stored)
	if err != nil {
		return nil, err
	}
	text := f.text
	if bytes.Contains(original, []byte("\r\n")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return yamldoc.Encoding(f.stored).NewEncoder().Bytes([]byte(text))
}
