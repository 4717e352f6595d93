package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
)

// The limits on a document.
const (
	// MaxSize bounds a file's bytes, and also the text that its aliases add.
	MaxSize = 256 << 20
	// MaxDepth bounds the nesting of lists and maps, with aliases expanded.
	MaxDepth = 200
	// Aliases may add AliasAllowance values, and one more for each byte of the file.
	AliasAllowance = 1_000_000
)

var (
	errTooLarge   = fmt.Errorf("the file is larger than the limit of %d MiB", MaxSize>>20)
	errTooDeep    = fmt.Errorf("lists and maps are nested deeper than the limit of %d levels", MaxDepth)
	errNonFinite  = errors.New("infinity and NaN are not supported")
	errLongNumber = fmt.Errorf("a number may have at most %d digits", value.MaxDigits)
)

// Read parses the file at path, which positions call displayName. See Parse.
func Read(path, displayName string) (*Node, diag.List) {
	data, err := ReadBytes(path)
	if err != nil {
		return nil, diag.List{diag.Errorf(diag.Pos{File: displayName}, "%v", err)}
	}
	return Parse(displayName, data)
}

// ReadBytes reads a file of at most MaxSize bytes. Its errors leave naming the file to the caller.
func ReadBytes(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, unreadable(err)
	}
	if info.Size() > MaxSize {
		return nil, errTooLarge
	}
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := content.ReadFrom(io.LimitReader(file, MaxSize+1)); err != nil {
		return nil, unreadable(err)
	}
	if content.Len() > MaxSize {
		return nil, errTooLarge
	}
	return content.Bytes(), nil
}

func unreadable(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("cannot read the file: %w", err)
}

// Parse reads one YAML or JSON document, with aliases and merge keys expanded. A name that
// ends in .json must hold JSON. An empty document is a Null node.
//
// The tree is nil after a syntax error or past a limit. With other errors it is returned, so
// that one run can report everything: of duplicate keys it has the first, and a refused
// scalar is a string.
func Parse(displayName string, data []byte) (*Node, diag.List) {
	whole := diag.Pos{File: displayName}
	if len(data) > MaxSize {
		return nil, diag.List{diag.Errorf(whole, "%v", errTooLarge)}
	}
	text, err := DecodeText(data)
	if err != nil {
		return nil, diag.List{diag.Errorf(whole, "%v", err).WithHint("Save the file as UTF-8.")}
	}
	text = UnixLines(text)
	root, problems := parseSyntax(displayName, text)
	if root == nil {
		return nil, problems
	}
	tree, more := build(displayName, root, AliasAllowance+len(text))
	return tree, append(more, problems...)
}

// IsJSONName reports whether a file of this name must hold JSON.
func IsJSONName(name string) bool { return strings.EqualFold(path.Ext(name), ".json") }
