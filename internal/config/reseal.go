package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// Reseal replaces each secret's ciphertext with what reseal makes of it. It replaces the text
// where it stands, so that anchors and comments stay. On an error the file is as it was.
func (f *File) Reseal(reseal func(ciphertext string) (string, error)) error {
	fresh := map[string]string{}
	for key, node := range f.userEntries() {
		for _, old := range ciphertexts(node) {
			sealed, err := reseal(old)
			if err != nil {
				return fmt.Errorf("%s: cannot decrypt config %q: %w", f.Pos(key), key, err)
			}
			fresh[old] = sealed
		}
	}
	var pairs []string
	for _, old := range slices.Sorted(maps.Keys(fresh)) {
		pairs = append(pairs, old, fresh[old])
	}
	edited := *f
	if err := edited.setText(strings.NewReplacer(pairs...).Replace(f.text)); err != nil {
		return err
	}
	for key, node := range edited.userEntries() {
		for _, left := range ciphertexts(node) {
			if sealed, old := fresh[left]; old && sealed != left {
				return fmt.Errorf("%s: the secret in config %q is folded or escaped, and cannot be replaced: write it plainly, on one line", f.Pos(key), key)
			}
		}
	}
	*f = edited
	return nil
}

func ciphertexts(node *yamldoc.Node) (found []string) {
	if isSecure(node) {
		return []string{node.Fields[0].Value.Text}
	}
	for _, item := range node.Items {
		found = append(found, ciphertexts(item)...)
	}
	for _, field := range node.Fields {
		found = append(found, ciphertexts(field.Value)...)
	}
	return found
}

// Check reports what Save would refuse before it looks at the disk.
func (f *File) Check() error { return f.failure }
