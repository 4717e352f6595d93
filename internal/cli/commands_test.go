package cli

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

var rewrite = flag.Bool("rewrite", false, "rewrite the table in "+commandsPage)

const (
	commandsPage = "../../docs/pulumi-commands.md"
	tableHead    = "| command | in Corbel | note |\n| --- | --- | --- |\n"
)

// ownCommands are those that Pulumi lacks.
var ownCommands = []string{
	"adopt", "audit", "drift", "job", "link-pulumi", "migrate", "package docs", "package inspect", "recover", "rollback", "serve",
	"stack move", "stack source", "stack watch", "state replace-provider", "test", "token", "validate", "webhook", "worker",
}

func commandTree() *cobra.Command { return (&app{}).rootCommand() }

func commandRows(cmd *cobra.Command, refused map[string]string) (rows string) {
	for _, below := range cmd.Commands() {
		path := strings.TrimPrefix(below.CommandPath(), "corbel ")
		instead, isRefused := refused[path]
		switch {
		case slices.Contains(ownCommands, path):
			continue
		case isRefused:
			rows += fmt.Sprintf("| `%s` | refused | %s |\n", path, instead)
		case len(below.Aliases) > 0:
			rows += fmt.Sprintf("| `%s` | supported | Also `%s`. |\n", path, strings.Join(below.Aliases, "`, `"))
		default:
			rows += fmt.Sprintf("| `%s` | supported |  |\n", path)
		}
		rows += commandRows(below, refused)
	}
	return rows
}

func TestCommandsPageIsTrue(t *testing.T) {
	refused := map[string]string{}
	for _, entry := range foreignTable() {
		for name := range strings.FieldsSeq(entry.names) {
			refused[strings.TrimSpace(entry.on+" "+name)] = entry.instead
		}
	}
	page, err := os.ReadFile(commandsPage)
	if err != nil {
		t.Fatal(err)
	}
	intro, table, _ := strings.Cut(string(page), tableHead)
	want := commandRows(commandTree(), refused)
	if *rewrite {
		if err := os.WriteFile(commandsPage, []byte(intro+tableHead+want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if table != want {
		t.Errorf("%s is out of date: run `go test ./internal/cli -run CommandsPage -rewrite`", commandsPage)
	}
}

func TestEveryCommandOfPulumiIsKnown(t *testing.T) {
	pulumi, err := exec.LookPath("pulumi")
	if err != nil || testing.Short() || isCorbel(pulumi) {
		t.Skip("needs Pulumi's CLI on PATH")
	}
	env := append(os.Environ(), "PULUMI_HOME="+t.TempDir(), "PULUMI_SKIP_UPDATE_CHECK=true")
	var compare func(ours *cobra.Command, path []string)
	compare = func(ours *cobra.Command, path []string) {
		help := exec.Command(pulumi, append(path, "--help")...)
		help.Env = env
		out, err := help.Output()
		if err != nil {
			t.Fatalf("pulumi %q: %v", path, err)
		}
		_, listed, _ := strings.Cut(string(out), "Commands:\n")
		for _, match := range regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) `).FindAllStringSubmatch(listed, -1) {
			below := slices.Concat(path, match[1:])
			if found, _, _ := ours.Find(match[1:]); found == ours {
				t.Errorf("%q is neither supported nor refused", below)
			} else if found.HasSubCommands() {
				compare(found, below)
			}
		}
	}
	compare(commandTree(), nil)
}
