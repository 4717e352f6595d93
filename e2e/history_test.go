package e2e

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
)

const pastProgram = `
config: {word: {default: first-word}}
resources:
  edited: {type: fake:Thing, properties: {name: edited, input: "${word}"}}
  pet: {type: random:RandomPet, properties: {keepers: {round: "1"}}}
  before: {type: fake:Thing, properties: {name: moved}}
  gone: {type: fake:Thing, properties: {name: gone}}
  still: {type: fake:Thing, properties: {name: still}}
outputs: {said: "${word}"}`

func (s site) versions() string {
	var updates []struct{ Version int }
	s.run("stack", "history", "--json").decode(&updates)
	return fmt.Sprint(updates)
}

func TestHistoryDiff(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, pastProgram)
	s.run("state", "rename", "before", "after", "--yes")
	s.change("before:", "after:")
	s.change("gone: {type: fake:Thing, properties: {name: gone}}", "added: {type: fake:Thing, properties: {name: added}}")
	s.change(`round: "1"`, `round: "2"`)
	s.run("config", "set", "word", "second-word")
	s.up()
	s.run("stack", "rename", "prod")
	s.run("stack", "history", "diff", "1").says(
		`~ input: "first-word" => "second-word"`, `~ keepers.round: "1" => "2"`, "renamed from before", "Outputs:", "Config:",
		"From update 1 to 4 of site/prod: 1 added, 1 changed, 1 replaced, 1 renamed, 1 removed, 1 unchanged")
	var back struct {
		Resources       []struct{ Name, Status string }
		Outputs, Config []struct{ Before, After string }
	}
	s.run("stack", "history", "diff", "3", "1", "--json").decode(&back)
	s.sameItems("the resources", strings.Split(strings.Trim(fmt.Sprint(back.Resources), "[{}]"), "} {"),
		"edited changed", "pet replaced", "before renamed", "gone added", "added removed")
	s.equal("the outputs and config", fmt.Sprint(back.Outputs, back.Config), "[{second-word first-word}] [{second-word first-word}]")
	s.run("stack", "history", "diff", "3", "4").says("no resource differs, 5 unchanged")
	s.run("stack", "history", "diff", "0", "1").says("5 added")
	s.try("stack", "history", "diff", "1", "9").exits(1).says("there is no update 9")
	s.try("stack", "history", "diff", "one").exits(2)
	s.run("stack", "export", "--version", "1").says("urn:pulumi:prod::site::", "::gone")

	// A secret that changes shows as a change, and only that.
	for _, word := range []string{"third-word", "fourth-word"} {
		s.run("config", "set", "--secret", "word", word)
		s.up()
	}
	for _, args := range []string{"4 5", "5 4 --json", "5 6 --json", "0 6 --diff", "6 0 --diff", "5 6"} {
		got := s.run(append([]string{"stack", "history", "diff"}, strings.Fields(args)...)...).says("edited", "[secret]")
		if strings.Contains(got.stdout, "third-word") || strings.Contains(got.stdout, "fourth-word") {
			t.Errorf("diff %s shows a secret:\n%s", args, got.stdout)
		}
	}
	s.run("stack", "history", "diff", "5", "6", "--show-secrets").says(`"third-word" => "fourth-word"`)
}

func TestPruneRemovesAValueThatBecameSecret(t *testing.T) {
	t.Parallel()
	s := newSite(t, pastProgram)
	s.run("stack", "init", "dev")
	stored := func() (found bool) {
		s.eachFile(func(path string, data []byte) {
			found = found || strings.Contains(path, "corbel.db") && bytes.Contains(data, []byte("once-in-clear"))
		})
		return found
	}
	s.run("config", "set", "word", "once-in-clear")
	s.up()
	s.run("config", "set", "--secret", "word", "once-in-clear")
	s.up()
	s.change("{name: gone}}", "{name: gone}, options: {retainOnDelete: true}}")
	s.up()
	s.change("  gone:", "  # gone:")
	s.up()
	s.equal("whether the value is stored", stored(), true)

	for _, flags := range []string{"", "--keep 0 --yes", "--before 6m --yes", "--before 2999-01-01 --yes", "--keep 3"} {
		s.try(append([]string{"stack", "history", "prune"}, strings.Fields(flags)...)...).exits(2)
	}
	s.run("stack", "history", "prune", "--keep", "1", "--before", "1d", "--yes").says("nothing to prune")
	s.run("stack", "history", "prune", "--keep", "3", "--yes").says("Pruned 1 update.")
	s.equal("whether the value is stored", stored(), false)
	s.equal("the history", s.versions(), "[{4} {3} {2}]")
	s.settled()
	s.run("stack", "history", "diff", "2", "4").says("1 removed")
	s.try("stack", "history", "diff", "1").exits(1).says("update 1 has been pruned")
	s.try("rollback", "--yes", "--to", "1").exits(1).says("update 1 has been pruned")
	s.run("rollback", "--yes", "--to", "2").says("gone (fake:Thing): restore")
	s.run("stack", "history").says("back to update 2")
}

func TestPruneKeepsWhatARollbackNeeds(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, rolledProgram)
	s.up()
	s.failLast()
	s.tryUp().exits(1)
	s.tryUp().exits(1)
	s.run("stack", "history", "prune", "--before", "0h", "--yes").says("stays from update 2 on")
	s.run("rollback", "--yes")
	s.run("stack", "history", "prune", "--keep", "1", "--yes").says("Pruned 3 updates.")
	s.equal("the history", s.versions(), "[{5}]")
	s.program(rolledProgram)
	s.settled()
}

func TestHistoryHasTheCommit(t *testing.T) {
	t.Parallel()
	s := newSite(t, pastProgram)
	s.write(".git/HEAD", "ref: refs/heads/topic\n")
	s.write(".git/refs/heads/topic", strings.Repeat("c0ffee12", 5)+"\n")
	s.write(".git/config", "[remote \"origin\"]\n\turl = https://me:t0ken@forge.test/acme/shop.git\n")
	s.up()
	s.run("stack", "history").says("c0ffee1 topic")
	got := s.run("stack", "history", "--json").says(`"git.headName": "refs/heads/topic"`, `"vcs.repo": "shop"`)
	s.equal("whether the token is kept", strings.Contains(got.stdout, "t0ken"), false)
}
