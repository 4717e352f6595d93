package lockfile

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

const formatVersion = 1

const repairHint = "Restore " + Name + " from version control, or delete it and run `corbel install` to pin afresh."

func (f File) encode() []byte {
	var out bytes.Buffer
	out.WriteString("# Written by Corbel; commit it. `corbel install --upgrade` moves the pins.\n")
	fmt.Fprintf(&out, "lockVersion: %d\npackages:\n", formatVersion)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		pin := f[name]
		fmt.Fprintf(&out, "  %s:\n    source: %s\n", scalar(name), scalar(pin.Source))
		if pin.Version != "" {
			fmt.Fprintf(&out, "    version: %s\n", scalar(pin.Version))
		}
		if pin.Overlay != "" {
			fmt.Fprintf(&out, "    overlay: %s\n", scalar(pin.Overlay))
		}
		if len(pin.Documents) > 0 {
			out.WriteString("    documents:\n")
		}
		for _, document := range slices.Sorted(maps.Keys(pin.Documents)) {
			fmt.Fprintf(&out, "      %s: %s\n", scalar(document), pin.Documents[document])
		}
		if len(pin.Releases) > 0 {
			out.WriteString("    hashes:\n")
		}
		for _, version := range slices.Sorted(maps.Keys(pin.Releases)) {
			fmt.Fprintf(&out, "      %s:\n", scalar(version))
			release := pin.Releases[version]
			for _, platform := range slices.Sorted(maps.Keys(release)) {
				fmt.Fprintf(&out, "        %s:\n", scalar(platform))
				for _, hash := range []string{release[platform].Contents, release[platform].Archive} {
					if hash != "" {
						fmt.Fprintf(&out, "          - %s\n", hash)
					}
				}
			}
		}
	}
	return out.Bytes()
}

// scalar quotes whatever YAML might read as something else.
func scalar(text string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./:+-"
	if text == "" || strings.Trim(text, safe) != "" || strings.Trim(text, ".:-") != text || yamldoc.PlainKind(text) != yamldoc.String {
		return strconv.QuoteToASCII(text)
	}
	return text
}

func decode(data []byte) (File, error) {
	if line := conflictLine(data); line > 0 {
		return nil, diag.Errorf(diag.Pos{File: Name, Line: line}, "a merge conflict is unresolved").
			WithHint("Keep one side of the conflict, then run `corbel install`.")
	}
	root, problems := yamldoc.Parse(Name, data)
	if err := checkVersion(root); err != nil {
		return nil, err
	}
	d := decoder{problems: problems}
	file := File{}
	for _, field := range d.fields(root) {
		switch field.Key {
		case "lockVersion":
		case "packages":
			for _, entry := range d.fields(field.Value) {
				file[entry.Key] = d.pin(entry)
			}
		default:
			d.fail(field.KeyPos, "unknown key %q", field.Key)
		}
	}
	if d.problems.Err() != nil {
		d.problems.Sort()
		d.problems[len(d.problems)-1].Hint = repairHint
		return nil, d.problems
	}
	return file, nil
}

// conflictLine finds the first marker of a merge conflict. The parser reports damaged text.
func conflictLine(data []byte) int {
	text, _ := yamldoc.DecodeText(data)
	for i, line := range strings.Split(string(text), "\n") {
		if strings.HasPrefix(line, "<<<<<<<") || strings.HasPrefix(line, "=======") || strings.HasPrefix(line, ">>>>>>>") {
			return i + 1
		}
	}
	return 0
}

func checkVersion(root *yamldoc.Node) error {
	if root == nil {
		return nil
	}
	node := root.Get("lockVersion")
	if node == nil {
		return diag.Errorf(diag.Pos{File: Name, Line: 1}, "lockVersion is missing").WithHint(repairHint)
	}
	switch version, _ := strconv.Atoi(node.Text); {
	case version > formatVersion:
		return diag.Errorf(node.Pos, "%v", diag.NewerFormat{Found: version, Known: formatVersion}).WithHint("The file is unchanged.")
	case version < 1:
		return diag.Errorf(node.Pos, "lockVersion must be a whole number from 1").WithHint(repairHint)
	}
	return nil
}

type decoder struct {
	problems diag.List
	hashForm *regexp.Regexp
}

func (d *decoder) fail(pos diag.Pos, format string, args ...any) {
	d.problems = append(d.problems, diag.Errorf(pos, format, args...))
}

func (d *decoder) fields(node *yamldoc.Node) []yamldoc.Field {
	if node.IsNull() {
		return nil
	}
	if node.Kind != yamldoc.Map {
		d.fail(node.Pos, "expected a map")
	}
	return node.Fields
}

func (d *decoder) pin(entry yamldoc.Field) Pin {
	var pin Pin
	known := len(d.problems)
	for _, field := range d.fields(entry.Value) {
		switch field.Key {
		case "source":
			pin.Source = field.Value.Text
		case "version":
			pin.Version = d.version(field.Value.Pos, field.Value.Text)
		case "overlay":
			pin.Overlay = field.Value.Text
		case "documents":
			pin.Documents = d.documents(field.Value)
		case "hashes":
			pin.Releases = map[string]Release{}
			for _, release := range d.fields(field.Value) {
				pin.Releases[d.version(release.KeyPos, release.Key)] = d.release(release.Value)
			}
		default:
			d.fail(field.KeyPos, "unknown key %q", field.Key)
		}
	}
	if pin.Source == "" && len(d.problems) == known {
		d.fail(entry.KeyPos, "package %q has no source", entry.Key)
	}
	return pin
}

func (d *decoder) documents(node *yamldoc.Node) (hashes map[string]string) {
	for _, document := range d.fields(node) {
		digits, isHash := strings.CutPrefix(document.Value.Text, "sha256:")
		if !isHash || len(digits) != 64 || strings.Trim(digits, "0123456789abcdef") != "" {
			d.fail(document.Value.Pos, "%q is not a sha256: hash", document.Value.Text)
		}
		if hashes == nil {
			hashes = map[string]string{}
		}
		hashes[document.Key] = document.Value.Text
	}
	return hashes
}

func (d *decoder) version(pos diag.Pos, text string) string {
	if v := "v" + text; semver.Canonical(v)+semver.Build(v) != v {
		d.fail(pos, "%q is not a version", text)
	}
	return text
}

func (d *decoder) release(node *yamldoc.Node) Release {
	if d.hashForm == nil {
		d.hashForm = regexp.MustCompile(`^(h1:[A-Za-z0-9+/]{43}=|zh:[0-9a-f]{64})$`)
	}
	release := Release{}
	for _, platform := range d.fields(node) {
		if len(platform.Value.Items) == 0 {
			d.fail(platform.KeyPos, "expected a list of hashes for %q", platform.Key)
		}
		var hashes Hashes
		for _, item := range platform.Value.Items {
			slot := &hashes.Contents
			if strings.HasPrefix(item.Text, "zh:") {
				slot = &hashes.Archive
			}
			if !d.hashForm.MatchString(item.Text) {
				d.fail(item.Pos, "%q is not an h1: or zh: hash", item.Text)
			} else if *slot != "" {
				d.fail(item.Pos, "a second %s hash for %q", item.Text[:3], platform.Key)
			}
			*slot = item.Text
		}
		release[platform.Key] = hashes
	}
	return release
}
