package corbel

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"testing"

	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
)

// restore removes a stack, and brings it back from its export.
func (e estate) restore(project string) {
	e.t.Helper()
	s, ctx := e.open(project), e.t.Context()
	backup, err := s.Export(ctx, false)
	e.must(err)
	e.must(s.Remove(ctx, RemoveOptions{Force: true, PreserveConfig: true}))
	_, err = s.workspace.Import(ctx, bytes.NewReader(backup), ImportOptions{})
	e.must(err)
}

func TestAStackThatWasOpenDoesNotWriteWithTheKeyFromBeforeARestore(t *testing.T) {
	e, ctx := estate{t, t.TempDir()}, t.Context()
	e.deployed("name: app\nruntime: yaml\noutputs: {open: text}")
	e.write("app/Pulumi.yaml", petAndPassword)
	early := e.open("app")
	e.restore("app")
	_, err := early.Up(ctx, RunOptions{})
	e.refuses(err, "removed and restored")
	_, err = e.open("app").Up(ctx, RunOptions{})
	e.must(err)
}

func TestAProvidersGivenConfigIsMissedWhereverItsResourcesGo(t *testing.T) {
	e, ctx := estate{t, t.TempDir()}, t.Context()
	e.write("app/Pulumi.yaml", petAndPassword)
	e.write("vault/Pulumi.yaml", vaultAfter)
	e.open("vault")
	s := e.open("app")
	_, err := s.Up(ctx, RunOptions{})
	e.must(err)
	e.must(s.withLease(ctx, secret.Locked, false, func(writer *journal.Writer, _ *state.State) error {
		s.stored.GivenConfig = []string{"aws:region", "random:region"}
		return writer.Describe(ctx, s.stored)
	}))
	e.must(s.MoveResources(ctx, []string{"password"}, e.stackIn(s.workspace, "organization/vault/dev"), MoveOptions{}))
	e.restore("app")
	for _, project := range []string{"app", "vault"} {
		_, err = e.open(project).Destroy(ctx, RunOptions{})
		e.refuses(err, "random:region, and this run has no such config")
	}
	if keys := e.open("vault").stored.GivenConfig; len(keys) != 1 {
		t.Errorf("the target expects %q", keys)
	}
}

func TestAFencedWriterPostsNothingToTheNoteOfARenamedStack(t *testing.T) {
	e, ctx := estate{t, t.TempDir()}, t.Context()
	e.deployed(petAndPassword)
	s := e.open("app")
	key, err := s.dataKey()
	e.must(err)
	writer, current, err := s.openWriter(ctx, "up", key, false, func(error) {})
	e.must(err)
	picked, err := pick(current, []string{"pet"})
	e.must(err)
	e.must(writer.Append(state.Entry{Begin: []*state.Operation{{ID: "op", Action: state.Deleting, Record: picked[0]}}})())
	_, err = s.Cancel(ctx, true)
	e.must(err)
	e.must(e.open("app").Rename(ctx, "prod"))
	e.must(e.in("home").MoveStack(ctx, "prod", MoveStackOptions{To: e.target("new").URL}))

	e.refuses(writer.Append(state.Entry{End: "op", Remove: []state.Key{picked[0].Key}})(), store.ErrLeaseLost.Error())
	e.refuses(writer.Close(), "in an encrypted file")
}

func TestAMoveIsSettledThoughItsTargetHasLeftTheStore(t *testing.T) {
	e, ctx := estate{t, t.TempDir()}, t.Context()
	e.deployed(petAndPassword)
	e.write("vault/Pulumi.yaml", vaultAfter)
	s, target := e.open("app"), e.open("vault")
	e.must(e.in("home").MoveStack(ctx, "organization/vault/dev", MoveStackOptions{To: e.target("new").URL}))
	// That is what a move notes which was frozen meanwhile, and has lost the target's lease.
	e.must(s.withLease(ctx, secret.Locked, false, func(writer *journal.Writer, _ *state.State) error {
		s.stored.Leaving = &store.Move{ID: "move", To: target.stored.ID, ByHand: true}
		return writer.Describe(ctx, s.stored)
	}))
	_, err := e.open("app").Recover(ctx, RecoverOptions{})
	e.must(err)
	_, err = e.open("app").Up(ctx, RunOptions{ExpectNoChanges: true})
	e.must(err)
}

// damagedStore has one more stack, "broken", which cannot be read.
type damagedStore struct{ store.Store }

func (d damagedStore) List(ctx context.Context, project string) ([]store.Stack, error) {
	stacks, err := d.Store.List(ctx, project)
	return stacks, cmp.Or[error](err, store.PartialList{{ID: "broken", Project: "app", Name: "broken", Cause: errors.New("it is damaged")}})
}

func TestAnUnreadableStackStopsOnlyWhatItMayNeed(t *testing.T) {
	t.Parallel()
	e, ctx := estate{t, t.TempDir()}, t.Context()
	e.write("app/Pulumi.yaml", petAndPassword)
	damaged := func() *Workspace {
		w := e.in("home")
		opened, err := w.openStore(ctx)
		e.must(err)
		w.store = damagedStore{opened}
		return w
	}
	_, err := damaged().Stack(ctx, "", StackOptions{CreateFirst: true})
	e.refuses(err, "no stack is selected")
	_, err = damaged().EnsureStack(ctx, "first")
	e.refuses(err, "'app/broken' cannot be read")

	_, err = e.in("home").EnsureStack(ctx, "first")
	e.must(err)
	second, err := damaged().EnsureStack(ctx, "second")
	e.must(err)
	if listed, err := damaged().Stacks(ctx, false); err != nil || len(listed) != 2 {
		t.Errorf("the list is %v, %v", listed, err)
	}
	e.must(second.checkNotReceiving(ctx))
	second.stored.Arrived = map[string]string{"broken": "a move"}
	e.refuses(second.checkNotReceiving(ctx), "may still need its receipt")
}

func TestANewStackDoesNotInheritARetiredKey(t *testing.T) {
	e, ctx := estate{t, t.TempDir()}, t.Context()
	e.write("app/Pulumi.yaml", petAndPassword)
	w := e.in("home")
	first, err := w.EnsureStack(ctx, "first")
	e.must(err)
	// The note that this one leaves still names the old key.
	_, err = w.EnsureStack(ctx, "gone")
	e.must(err)
	e.must(w.MoveStack(ctx, "gone", MoveStackOptions{To: e.target("new").URL}))
	e.must(first.ChangeSecretsProvider(ctx, ChangeSecretsOptions{Provider: secret.KeyFile}))
	second, err := w.EnsureStack(ctx, "second")
	if e.must(err); second.stored.Secrets != first.stored.Secrets {
		t.Error("the new stack does not have the new key")
	}
}

func TestANewStackGetsTheKeyThatAnotherProcessHasChosen(t *testing.T) {
	t.Parallel()
	e, ctx := estate{t, t.TempDir()}, t.Context()
	e.write("app/Pulumi.yaml", petAndPassword)
	application, operator := e.in("home"), e.in("home")
	follows := func(name string, chosen *Stack) {
		t.Helper()
		s, err := application.EnsureStack(ctx, name)
		if e.must(err); s.stored.Secrets != chosen.stored.Secrets {
			t.Errorf("%s does not have the key of %s", name, chosen.Name())
		}
	}
	_, err := application.EnsureStack(ctx, "first")
	e.must(err)
	first := e.stackIn(operator, "first")
	e.must(first.ChangeSecretsProvider(ctx, ChangeSecretsOptions{Provider: secret.KeyFile}))
	follows("second", first)
	own, err := operator.InitStack(ctx, "own", InitOptions{})
	e.must(err)
	application.sharedKey.listed = application.sharedKey.listed.Add(-relistAfter)
	follows("third", own)
}
