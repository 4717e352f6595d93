// Package templates holds the projects that `corbel new` starts from.
package templates

import (
	"embed"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// ProjectFile is the file that every template has.
const ProjectFile = "Pulumi.yaml"

//go:embed all:files
var files embed.FS

// Template is a project to start from.
type Template struct {
	Name, Description string
	// Needs is a sentence on what deploying it takes besides Corbel, or is empty.
	Needs string
}

// All lists the templates. The first is the default.
func All() []Template {
	return []Template{
		{"yaml", "A name, a password and a file, from the built-in providers", ""},
		{"terraform", "A self-signed certificate, from Terraform's tls provider", "The first run downloads the tls provider."},
		{"aws", "A private S3 bucket, from Terraform's aws provider", "It needs AWS credentials, and the first run downloads the aws provider."},
		{"cue", "A program written in CUE", "It needs cue on your PATH."},
		{"jsonnet", "A program written in Jsonnet", "It needs jsonnet on your PATH."},
		{"python", "A program written in Python", "It needs Python. Run `corbel install` first, to make its virtualenv."},
	}
}

// File is one file of a project.
type File struct {
	Name    string
	Content []byte
}

// Files gives the template's files, for a project whose name and description are valid UTF-8.
func (t Template) Files(name, description string) ([]File, error) {
	dir := path.Join("files", t.Name)
	entries, err := fs.ReadDir(files, dir)
	if err != nil {
		return nil, err
	}
	var made []File
	for _, entry := range entries {
		content, err := files.ReadFile(path.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		if entry.Name() == ProjectFile {
			content = append([]byte("name: "+scalar(name)+"\ndescription: "+scalar(description)+"\n"), content...)
		}
		made = append(made, File{entry.Name(), content})
	}
	return made, nil
}

// scalar writes text as a YAML string. Each of Go's escapes means the same in YAML.
func scalar(text string) string {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	if strings.IndexAny(text, letters) == 0 && strings.Trim(text, letters+"0123456789 ._,'-") == "" &&
		!strings.HasSuffix(text, " ") && yamldoc.PlainKind(text) == yamldoc.String {
		return text
	}
	return strconv.Quote(text)
}
