package corbel_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel"
)

// followerProject replaces its pet when the base's word changes.
const followerProject = `name: follower
runtime: yaml
resources:
  base: {type: "pulumi:pulumi:StackReference", properties: {name: organization/base/dev}}
  pet: {type: random:RandomPet, properties: {prefix: "${base.outputs.word}"}}
outputs: {pet: "${pet.id}"}
`

// A file that changes between the question and the stack's turn stands for any change in that time.
func TestAFleetIsHeldToItsConfirmedPreviews(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	put := func(name, text string) {
		succeeds(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		succeeds(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o644))
	}
	put("base/Pulumi.yaml", "name: base\nruntime: yaml\noutputs: {word: {fn::readFile: word}, note: {fn::readFile: note}}\n")
	put("follower/Pulumi.yaml", followerProject)
	put("base/word", "one")
	put("base/note", "")
	where := corbel.Options{Dir: root, Home: t.TempDir()}
	up := func(note, laterWord string, reconfirm func(context.Context, *corbel.Surprise) (bool, error)) (corbel.FleetResult, error) {
		put("base/note", note)
		asked := 0
		results, err := corbel.UpAll(t.Context(), where, corbel.FleetOptions{
			Run: corbel.RunOptions{Reconfirm: reconfirm},
			Confirm: func(context.Context, []corbel.FleetResult) (bool, error) {
				put("base/word", laterWord)
				asked++
				return true, nil
			},
		})
		if asked != 1 || len(results) != 2 {
			t.Fatalf("asked %d times, with the results %v, %v", asked, results, err)
		}
		return results[1], err
	}
	petIs := func(prefix string) {
		t.Helper()
		follower, err := opened(t, corbel.Options{Dir: filepath.Join(root, "follower"), Home: where.Home}).Stack(t.Context(), "dev", corbel.StackOptions{})
		succeeds(t, err)
		snapshot, err := follower.Snapshot(t.Context(), false)
		if succeeds(t, err); !strings.HasPrefix(snapshot.Outputs.Get("pet").Text(), prefix+"-") {
			t.Errorf("the pet is %s, want one that starts with %s", snapshot.Outputs.Get("pet"), prefix)
		}
	}
	_, err := up("first", "one", nil)
	succeeds(t, err)
	petIs("one")

	result, err := up("second", "two", nil)
	if err == nil || !errors.Is(result.Err, corbel.ErrDeclined) || !strings.Contains(result.Err.Error(), "pet: it would now be deleted or replaced") {
		t.Errorf("an unshown replacement ended with %v, %v", result.Err, err)
	}
	petIs("one")

	put("base/word", "one")
	var why string
	_, err = up("third", "three", func(_ context.Context, surprise *corbel.Surprise) (bool, error) {
		why = surprise.Why
		return true, nil
	})
	if succeeds(t, err); !strings.HasPrefix(why, "follower/dev: pet: it would now be deleted or replaced") {
		t.Errorf("the question was %q", why)
	}
	petIs("three")

	put("base/word", "four")
	_, err = up("fourth", "four", nil)
	succeeds(t, err)
	petIs("four")
}

func TestAFleetRefusesWhatFitsOneStack(t *testing.T) {
	t.Parallel()
	for _, run := range []corbel.RunOptions{
		{Targets: []string{"a"}}, {Excludes: []string{"a"}}, {Plan: &corbel.Plan{}}, {Program: petShop}, {Timings: corbel.NewTimings()},
		{Confirm: func(context.Context, *corbel.Summary) (bool, error) { return true, nil }},
	} {
		if _, err := corbel.DestroyAll(t.Context(), corbel.Options{Dir: t.TempDir(), Home: t.TempDir()}, corbel.FleetOptions{Run: run}); err == nil || !strings.Contains(err.Error(), "a fleet") {
			t.Errorf("%+v: %v", run, err)
		}
	}
}

// The outsider's other reference has a secret name, which takes a key that the destroyer lacks.
func TestAFleetHeedsTheOpenReferencesOfALockedOutsider(t *testing.T) {
	t.Parallel()
	root, home := t.TempDir(), t.TempDir()
	for _, project := range []struct{ name, text, passphrase string }{
		{"base", "resources: {pet: {type: random:RandomPet}}", ""},
		{"outsider", `resources:
  open: {type: "pulumi:pulumi:StackReference", properties: {name: organization/base/dev}}
  hidden: {type: "pulumi:pulumi:StackReference", properties: {name: {fn::secret: organization/outsider/dev}}}`, "theirs"},
	} {
		where := corbel.Options{Dir: filepath.Join(root, project.name), Home: home}
		if project.passphrase != "" {
			where.Env = []string{"PULUMI_CONFIG_PASSPHRASE=" + project.passphrase}
		}
		succeeds(t, os.Mkdir(where.Dir, 0o755))
		succeeds(t, os.WriteFile(filepath.Join(where.Dir, "Pulumi.yaml"), []byte("name: "+project.name+"\nruntime: yaml\n"+project.text+"\n"), 0o644))
		_, err := corbel.UpAll(t.Context(), where, corbel.FleetOptions{})
		succeeds(t, err)
	}
	results, err := corbel.DestroyAll(t.Context(), corbel.Options{Dir: filepath.Join(root, "base"), Home: home}, corbel.FleetOptions{})
	if len(results) != 1 || results[0].Outcome != corbel.Blocked || !strings.HasPrefix(results[0].Reason, "outsider/dev references it") {
		t.Errorf("the destroy gave %+v, %v", results, err)
	}
}
