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
		{"typescript", "A name and a password, from a program in TypeScript", "It needs Node.js."},
		{"javascript", "A name and a password, from a program in JavaScript", "It needs Node.js."},
		{"go", "A name and a password, from a program in Go", "It needs go on your PATH."},
		{"java", "A name and a password, from a program in Java", "It needs a JDK and Maven."},
		{"cue", "A program written in CUE", "It needs cue on your PATH."},
		{"jsonnet", "A program written in Jsonnet", "It needs jsonnet on your PATH."},
		{"python", "A name and a password, from a program in Python", "It needs Python."},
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
	var made []File
	err := fs.WalkDir(files, dir, func(source string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := files.ReadFile(source)
		if entry.Name() == ProjectFile {
			content = append([]byte("name: "+scalar(name)+"\ndescription: "+scalar(description)+"\n"), content...)
		}
		// The suffix keeps Go's tools from taking a template for a package or a module.
		made = append(made, File{strings.TrimSuffix(strings.TrimPrefix(source, dir+"/"), ".tmpl"), content})
		return err
	})
	return made, err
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
