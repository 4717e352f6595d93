package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// Load reads the migrations of the project in dir, and puts them in order with those that are
// functions. Files of other tools are left alone. A migration with problems has no steps.
func Load(dir string, funcs ...*Migration) (migrations []*Migration, problems diag.List) {
	migrations, problems = loadFolder(dir)
	migrations = append(migrations, funcs...)
	slices.SortStableFunc(migrations, func(a, b *Migration) int { return cmp.Compare(a.Number, b.Number) })
	for i := 1; i < len(migrations); i++ {
		if first, second := migrations[i-1], migrations[i]; first.Number == second.Number {
			which := "this one"
			if second.IsFunc() {
				which = second.Name
			}
			problems = append(problems, diag.Errorf(second.Pos, "two migrations have the number %d: %s and %s", second.Number, which, cmp.Or(first.Pos.File, first.Name)).
				WithHint("Give the one that no stack has had a number after the last."))
		}
	}
	problems.Sort()
	return migrations, problems
}

func loadFolder(dir string) (migrations []*Migration, problems diag.List) {
	if dir == "" { // the project has no files
		return nil, nil
	}
	folder := filepath.Join(dir, Folder)
	if info, err := os.Stat(folder); errors.Is(err, fs.ErrNotExist) || (err == nil && !info.IsDir()) {
		return nil, nil
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, diag.From(err)
	}
	for _, entry := range entries {
		name := entry.Name()
		if extension := strings.ToLower(filepath.Ext(name)); entry.IsDir() || name[0] < '0' || name[0] > '9' || (extension != ".yaml" && extension != ".yml") {
			continue
		}
		migration, more := loadFile(dir, name)
		if problems = append(problems, more...); migration != nil {
			migrations = append(migrations, migration)
		}
	}
	return migrations, problems
}

// splitName finds the number of a file named NUMBER-NAME.yaml, or gives 0.
func splitName(file string) (number int64, name string) {
	name = strings.TrimSuffix(file, filepath.Ext(file))
	digits, label, _ := strings.Cut(name, "-")
	number, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || label == "" {
		return 0, name
	}
	return number, name
}

// loadFile gives neither a migration nor problems for another tool's file.
func loadFile(dir, file string) (*Migration, diag.List) {
	pos := diag.Pos{File: path.Join(Folder, file)}
	number, name := splitName(file)
	data, err := yamldoc.ReadBytes(filepath.Join(dir, Folder, file))
	if err != nil {
		return nil, diag.List{diag.Errorf(pos, "%v", err)}
	}
	document, problems := yamldoc.Parse(pos.File, data)
	if text, err := yamldoc.DecodeText(data); err == nil {
		data = text
	}
	switch {
	case !isOurs(document, string(data), number > 0):
		return nil, nil
	case number == 0:
		return nil, diag.List{diag.Errorf(pos, "a migration's file is named NUMBER-NAME.yaml, with a number from 1").WithHint("For example, 001-split-network.yaml.")}
	}
	migration := &Migration{Number: number, Name: name, Pos: pos}
	if problems.Err() != nil {
		return migration, problems
	}
	p := parser{dir: dir}
	if p.migration(migration, document); p.problems.Err() != nil {
		migration.Steps = nil
	}
	return migration, p.problems
}

// isOurs tells a migration, even a misspelt or broken one, from the YAML of a database tool.
func isOurs(document *yamldoc.Node, text string, wellNamed bool) bool {
	if document.IsNull() {
		// An empty file may be a migration cut short, and an update must not run ahead of it.
		return (wellNamed && strings.TrimSpace(text) == "") || regexp.MustCompile(`(?m)^\W*steps"? *:`).MatchString(text)
	}
	isStep := func(node *yamldoc.Node) bool {
		return slices.ContainsFunc(actionKeys(), func(key string) bool { return node.Get(key) != nil })
	}
	hasSteps := slices.ContainsFunc(document.Fields, func(field yamldoc.Field) bool {
		return diag.Nearest(field.Key, []string{"steps"}) != "" && slices.ContainsFunc(field.Value.Items, isStep)
	})
	return hasSteps || (wellNamed && (document.Get("steps") != nil || slices.ContainsFunc(document.Items, isStep)))
}

const template = `# Each stack takes these steps once, in order. A step is one of
# rename, move, import, forget, config, update, run and wait.
steps:
  - update:
      mayDelete: []
      mayReplace: []
`

// Create writes a migration that follows the project's last, and returns its path from dir.
func Create(dir, label string) (string, error) {
	if !regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,99}$`).MatchString(label) {
		return "", errors.New("a migration's name has up to 100 letters, digits, hyphens and underscores, such as split-network")
	}
	existing, _ := Load(dir) // one with problems still has its number
	number, width := int64(1), 3
	if len(existing) > 0 {
		last := existing[len(existing)-1]
		number, width = last.Number+1, strings.Index(last.Name, "-")
	}
	name := filepath.Join(Folder, fmt.Sprintf("%0*d-%s.yaml", width, number, label))
	if err := os.MkdirAll(filepath.Join(dir, Folder), 0o777); err != nil {
		return "", err
	}
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(template)
	return name, errors.Join(err, file.Close())
}
