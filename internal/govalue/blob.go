package govalue

import (
	"errors"

	"github.com/corbel-iac/corbel/internal/value"
)

// Asset is a file's content. At most one field is set.
type Asset struct {
	// Path is relative to the program's folder.
	Path, Text, URI string
}

// Archive is a folder's content. One field is set.
type Archive struct {
	// Path is a folder, or a .zip, .tar or .tar.gz file, relative to the program's folder.
	Path, URI string
	// Members maps names to Assets and Archives.
	Members map[string]any
}

var errTwoSources = errors.New("an asset or an archive has one source, and this has more")

func severalOf(set ...bool) bool {
	count := 0
	for _, one := range set {
		if one {
			count++
		}
	}
	return count > 1
}

func blobToGo(v value.Value) any {
	blob := v.Blob()
	if v.Kind() == value.KindAsset {
		return Asset{Path: blob.Path, Text: blob.Text, URI: blob.URI}
	}
	members, _ := Plain(blob.Members).(map[string]any)
	return Archive{Path: blob.Path, URI: blob.URI, Members: members}
}
