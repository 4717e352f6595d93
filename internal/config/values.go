package config

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// secureKey, as a map's only key, makes the map a secret.
const secureKey = "secure"

var (
	errNoCipher    = errors.New("the stack has no key for secrets")
	errLooksSecret = errors.New(`a map that holds only text under the key "secure" would be read as an encrypted secret`)
	errNotUnicode  = errors.New("text that is not valid UTF-8 can only be stored as a secret")
)

func isSecure(node *yamldoc.Node) bool {
	return len(node.Fields) == 1 && node.Fields[0].Key == secureKey && node.Fields[0].Value.Kind == yamldoc.String
}

func holdsSecret(node *yamldoc.Node) bool {
	return isSecure(node) || slices.ContainsFunc(node.Items, holdsSecret) ||
		slices.ContainsFunc(node.Fields, func(field yamldoc.Field) bool { return holdsSecret(field.Value) })
}

// userEntries yields, in key order, the config that is not Corbel's own.
func (f *File) userEntries() iter.Seq2[string, *yamldoc.Node] {
	return func(yield func(string, *yamldoc.Node) bool) {
		for _, key := range slices.Sorted(maps.Keys(f.entries)) {
			if !isReserved(f.projectName, key) && !yield(key, f.entries[key].Value) {
				return
			}
		}
	}
}

// HasSecrets reports whether any value is or holds a secret.
func (f *File) HasSecrets() bool {
	for _, node := range f.userEntries() {
		if holdsSecret(node) {
			return true
		}
	}
	return false
}

// Values maps NAMESPACE:NAME to each value, with secrets marked at their own depth. A key's
// own scalar is a string, as written. The cipher is called only for secrets; if it is locked
// they are unknown.
func (f *File) Values(cipher value.Cipher) (value.Value, error) {
	var fields []value.Field
	for key, node := range f.userEntries() {
		v, err := decodeEntry(node, nil, cipher)
		if err != nil {
			return value.Value{}, fmt.Errorf("%s: cannot decrypt config %q: %w", f.Pos(key), key, err)
		}
		fields = append(fields, value.Field{Key: key, Value: v})
	}
	return value.Map(fields...), nil
}

func decodeEntry(node *yamldoc.Node, declared *project.ConfigType, cipher value.Cipher) (value.Value, error) {
	if node.IsNull() || node.IsScalar() {
		return value.String(textOf(node)), nil
	}
	return decode(node, declared, cipher)
}

func decode(node *yamldoc.Node, declared *project.ConfigType, cipher value.Cipher) (_ value.Value, err error) {
	switch {
	case isSecure(node):
		return open(node.Fields[0].Value.Text, cipher)
	case node.Kind == yamldoc.List:
		items := make([]value.Value, len(node.Items))
		for i, item := range node.Items {
			if items[i], err = decode(item, declared.Element(), cipher); err != nil {
				return value.Value{}, err
			}
		}
		return value.List(items...), nil
	case node.Kind == yamldoc.Map:
		fields := make([]value.Field, len(node.Fields))
		for i, field := range node.Fields {
			fields[i].Key = field.Key
			if fields[i].Value, err = decode(field.Value, nil, cipher); err != nil {
				return value.Value{}, err
			}
		}
		return value.Map(fields...), nil
	}
	return declared.Read(node), nil
}

func open(ciphertext string, cipher value.Cipher) (value.Value, error) {
	if cipher == nil {
		return value.Value{}, errNoCipher
	}
	plaintext, err := cipher.Open(ciphertext)
	if errors.Is(err, value.ErrLocked) {
		return value.Unknown().Secret(), nil
	}
	return value.String(string(plaintext)).Secret(), err
}

// Set stores v under key; see ParseKey. It makes the maps and lists on the way, and an index
// just past a list's end appends. On an error the file is as it was.
//
// The format holds only text in two places: a key's own scalar, and a secret. There, a number
// or a boolean reads back as its text, and a list or map that is secret as a whole as its JSON.
func (f *File) Set(key string, path bool, v value.Value, cipher value.Cipher) error {
	at, err := f.locate(key, path)
	if err != nil {
		return err
	}
	node, err := encode(v, cipher)
	if err == nil {
		if len(at) == entryDepth && (node.IsNull() || node.IsScalar()) {
			node = stringNode(textOf(node))
		}
		err = f.edit(at, node)
	}
	if err != nil {
		return fmt.Errorf("cannot set config %q: %w", key, err)
	}
	return nil
}

// Remove deletes what key names; see ParseKey. On an error the file is as it was.
func (f *File) Remove(key string, path bool) (found bool, err error) {
	at, err := f.locate(key, path)
	if err != nil || lookup(f.root, at) == nil {
		return false, err
	}
	if err := f.edit(at, nil); err != nil {
		return true, fmt.Errorf("cannot remove config %q: %w", key, err)
	}
	return true, nil
}

// entryDepth is the length of the path from the file's root to a key's value.
const entryDepth = 2

// locate is the path from the file's root to what key names, in the file's own spelling.
func (f *File) locate(key string, path bool) (value.Path, error) {
	fullKey, rest, err := ParseKey(f.projectName, key, path)
	switch {
	case err != nil:
		return nil, err
	case isReserved(f.projectName, fullKey):
		return nil, errReserved(fullKey)
	case !utf8.ValidString(key):
		return nil, fmt.Errorf("config key %q is not valid UTF-8", key)
	case len(rest) > yamldoc.MaxDepth:
		return nil, fmt.Errorf("the config path is deeper than the limit of %d levels", yamldoc.MaxDepth)
	}
	if entry, ok := f.entries[fullKey]; ok {
		fullKey = entry.Key
	}
	return append(value.KeyPath(configKey, fullKey), rest...), nil
}

func stringNode(text string) *yamldoc.Node { return &yamldoc.Node{Kind: yamldoc.String, Text: text} }

func encode(v value.Value, cipher value.Cipher) (_ *yamldoc.Node, err error) {
	if v.IsSecret() {
		return seal(v, cipher)
	}
	node := &yamldoc.Node{Text: v.Text()}
	switch v.Kind() {
	case value.KindNull:
	case value.KindBool:
		node.Kind = yamldoc.Bool
	case value.KindNumber:
		node.Kind = yamldoc.Number
	case value.KindString:
		if node.Kind = yamldoc.String; !utf8.ValidString(node.Text) {
			return nil, errNotUnicode
		}
	case value.KindList:
		node.Kind, node.Items = yamldoc.List, make([]*yamldoc.Node, v.Len())
		for i, item := range v.Items() {
			if node.Items[i], err = encode(item, cipher); err != nil {
				return nil, err
			}
		}
	case value.KindMap:
		node.Kind, node.Fields = yamldoc.Map, make([]yamldoc.Field, v.Len())
		for i, field := range v.Fields() {
			if node.Fields[i].Key = field.Key; !utf8.ValidString(field.Key) {
				return nil, errNotUnicode
			}
			if node.Fields[i].Value, err = encode(field.Value, cipher); err != nil {
				return nil, err
			}
		}
		if isSecure(node) {
			return nil, errLooksSecret
		}
	default:
		return nil, fmt.Errorf("config cannot hold a value of kind %s", v.Kind())
	}
	return node, nil
}

func seal(v value.Value, cipher value.Cipher) (*yamldoc.Node, error) {
	plaintext := v.Text()
	if v.Kind() != value.KindString {
		node, err := encode(v.Revealed(), nil)
		if err != nil {
			return nil, err
		}
		plaintext = renderJSON(node, "")
	}
	if cipher == nil {
		return nil, errNoCipher
	}
	ciphertext, err := cipher.Seal([]byte(plaintext))
	return &yamldoc.Node{Kind: yamldoc.Map, Fields: []yamldoc.Field{{Key: secureKey, Value: stringNode(ciphertext)}}}, err
}
