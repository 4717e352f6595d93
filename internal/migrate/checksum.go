package migrate

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/probe"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// checksum covers what a node means, and some texts. Ledgers hold its results, so it must never change.
func checksum(node *yamldoc.Node, texts ...string) string {
	sum := sha256.New()
	writeNode(sum, node)
	for _, text := range texts {
		fmt.Fprintf(sum, "%d:%s", len(text), text)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

func writeNode(to io.Writer, node *yamldoc.Node) {
	if node.IsNull() {
		fmt.Fprint(to, "null;")
		return
	}
	fmt.Fprintf(to, "%s %d %d:%s", node.Kind, len(node.Items)+len(node.Fields), len(node.Text), node.Text)
	for _, item := range node.Items {
		writeNode(to, item)
	}
	for _, field := range slices.SortedFunc(slices.Values(node.Fields), func(a, b yamldoc.Field) int { return strings.Compare(a.Key, b.Key) }) {
		fmt.Fprintf(to, "%d:%s", len(field.Key), field.Key)
		writeNode(to, field.Value)
	}
}

// scripts reads the files in the migrations folder that a command names. Files elsewhere, such
// as a project's own tools, are free to change.
func (p *parser) scripts(command *probe.Command) (contents []string) {
	if command == nil {
		return nil
	}
	text, words := command.Line+strings.Join(command.Args, " "), slices.Clone(command.Args)
	for _, pattern := range []string{`([^\s"'=;|&<>()]+)`, `"([^"]*)"`, `'([^']*)'`} {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			words = append(words, match[1])
		}
	}
	slices.Sort(words)
	for _, word := range slices.Compact(words) {
		name := filepath.Join(command.Dir, word)
		if filepath.IsAbs(word) || !strings.HasPrefix(name, Folder+string(filepath.Separator)) {
			continue
		}
		if info, err := os.Stat(filepath.Join(p.dir, name)); err != nil || !info.Mode().IsRegular() {
			continue
		}
		content, err := yamldoc.ReadBytes(filepath.Join(p.dir, name))
		if err != nil {
			p.report(diag.Errorf(command.Pos, "%s: %v", word, err))
		} else if text, err := yamldoc.DecodeText(content); err == nil { // another checkout may save it another way
			content = yamldoc.UnixLines(text)
		}
		contents = append(contents, string(content))
	}
	return contents
}
