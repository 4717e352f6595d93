package corbel

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/store/relocate"
	"github.com/corbel-iac/corbel/internal/store/sqlite"
)

const petAndPassword = `
name: app
runtime: yaml
resources:
  pet: {type: random:RandomPet}
  password: {type: random:RandomPassword, properties: {length: 16}}
outputs: {password: "${password.result}"}`

func (e estate) refuses(err error, want string) {
	e.t.Helper()
	if !strings.Contains(fmt.Sprint(err), want) {
		e.t.Fatalf("got %v, want an error with %q", err, want)
	}
}

// in opens the app's workspace on the store in a folder.
func (e estate) in(folder string, change ...func(*Options)) *Workspace {
	options := Options{Dir: filepath.Join(e.dir, "app"), Home: filepath.Join(e.dir, "home"), Backend: "file://" + filepath.Join(e.dir, folder)}
	for _, apply := range change {
		apply(&options)
	}
	w, err := Open(options)
	e.must(err)
	e.t.Cleanup(func() { _ = w.Close() })
	return w
}

func (e estate) stackIn(w *Workspace, name string) *Stack {
	e.t.Helper()
	s, err := w.Stack(e.t.Context(), name, StackOptions{})
	e.must(err)
	return s
}

func (e estate) deployed(program string) *Summary {
	e.write("app/Pulumi.yaml", program)
	summary, err := e.open("app").Up(e.t.Context(), RunOptions{})
	e.must(err)
	return summary
}

// atEachCrash runs a test with ever later deaths, until it reports that the process survived.
func atEachCrash(t *testing.T, least int, test func(e estate, writes int, lastLands bool) (survived bool)) {
	for _, lastLands := range []bool{false, true} {
		t.Run(fmt.Sprint("the last write lands: ", lastLands), func(t *testing.T) {
			t.Parallel()
			writes, stride := 0, 1
			if testing.Short() {
				stride = 3
			}
			for survived := false; !survived && !t.Failed(); {
				writes += stride
				t.Run(fmt.Sprint(writes), func(t *testing.T) { survived = test(estate{t, t.TempDir()}, writes, lastLands) })
			}
			if writes <= least {
				t.Errorf("it took only %d writes", writes-1)
			}
		})
	}
}

func TestAMoveOfResourcesSurvivesACrashAtAnyCommit(t *testing.T) {
	for _, remedy := range []string{"again", "recover"} {
		t.Run(remedy, func(t *testing.T) {
			atEachCrash(t, 3, func(e estate, commits int, lastLands bool) bool {
				return crashMovingResources(e, commits, lastLands, remedy)
			})
		})
	}
}

func crashMovingResources(e estate, commits int, lastLands bool, remedy string) (survived bool) {
	t, ctx := e.t, e.t.Context()
	before := e.deployed(petAndPassword)
	e.write("vault/Pulumi.yaml", vaultAfter)
	e.open("vault")
	move := func(s *Stack) error {
		return s.MoveResources(ctx, []string{"password"}, e.stackIn(s.workspace, "organization/vault/dev"), MoveOptions{})
	}
	s, early := e.open("app"), e.open("app")
	dying := &dyingStore{Store: s.store, lastLands: lastLands}
	dying.commitsLeft.Store(int64(commits))
	s.store, s.workspace.store = dying, dying
	err := move(s)
	if survived = dying.commitsLeft.Load() > 0; survived != (err == nil) {
		t.Fatalf("the move gave %v", err)
	}

	ours, theirs := slices.Contains(e.tracked("app"), "password"), slices.Contains(e.tracked("vault"), "password")
	if !ours && !theirs {
		t.Fatal("no stack tracks the password")
	} else if ours && theirs {
		_, destroyErr := e.open("app").Destroy(ctx, RunOptions{})
		_, exportErr := early.Export(ctx, false)
		elsewhere := MoveStackOptions{To: "file://" + t.TempDir()}
		for _, err := range []error{
			destroyErr, e.open("app").Migrate(ctx, MigrateOptions{}),
			e.in("home").MoveStack(ctx, "dev", elsewhere), e.in("home").MoveStack(ctx, "organization/vault/dev", elsewhere),
			e.open("vault").Remove(ctx, RemoveOptions{Force: true}), exportErr,
		} {
			e.refuses(err, "in the middle of moving")
			if problem, _ := errors.AsType[Diagnostic](err); !strings.Contains(problem.Hint, "corbel recover --stack organization/app/dev") {
				t.Errorf("the hint is %q", problem.Hint)
			}
		}
	}
	if remedy == "recover" {
		_, err := e.open("app").Recover(ctx, RecoverOptions{})
		if e.must(err); slices.Contains(e.tracked("app"), "password") == theirs || e.open("app").stored.Leaving != nil {
			t.Fatalf("after recovering, the stacks have %q and %q", e.tracked("app"), e.tracked("vault"))
		}
	}
	if slices.Contains(e.tracked("app"), "password") {
		e.must(move(e.open("app")))
	}

	if got := fmt.Sprint(e.tracked("app"), e.tracked("vault")); got != "[pet] [password]" {
		t.Errorf("the move left %s", got)
	}
	after, err := e.open("vault").Up(ctx, RunOptions{ExpectNoChanges: true})
	if e.must(err); !after.Outputs.Identical(before.Outputs) {
		t.Error("the password has changed, or is no longer a secret")
	}
	for project, to := range map[string]int{"app": 1, "vault": 0} {
		_, err := e.open(project).Rollback(ctx, RunOptions{To: &to})
		e.refuses(err, "moved resources between stacks")
	}
	return survived
}

// life counts the writes that a process has left, in all of its stores.
type life struct {
	writes    int
	lastLands bool
}

func (l *life) write(do func() error) error {
	if l.writes--; l.writes > 0 {
		return do()
	} else if l.writes == 0 && l.lastLands {
		return errors.Join(do(), errors.New("dead"))
	}
	return errors.New("dead")
}

type mortalStore struct {
	store.Store
	*life
}

type mortalLease struct {
	store.Lease
	*life
}

func (s mortalStore) Create(ctx context.Context, stack store.Stack) error {
	return s.write(func() error { return s.Store.Create(ctx, stack) })
}

func (s mortalStore) Post(ctx context.Context, id string, data []byte) error {
	return s.write(func() error { return s.Store.Post(ctx, id, data) })
}

func (s mortalStore) Acquire(ctx context.Context, id string, holder store.Holder, term time.Duration) (store.Lease, error) {
	held, err := s.Store.Acquire(ctx, id, holder, term)
	return mortalLease{held, s.life}, err
}

func (l mortalLease) Commit(ctx context.Context, batch store.Batch) error {
	return l.write(func() error { return l.Lease.Commit(ctx, batch) })
}

func (l mortalLease) Remove(ctx context.Context) error {
	return l.write(func() error { return l.Lease.Remove(ctx) })
}

// contents is all that a move must carry.
func (e estate) contents(s *Stack) string {
	ctx, described := e.t.Context(), s.stored
	described.MovedFrom = nil
	all := fmt.Sprintf("%+v", described)
	e.must(s.store.Replay(ctx, described.ID, func(seq store.Seq, data []byte, base bool) error {
		all += fmt.Sprintf("\n%d %t %s", seq, base, data)
		return nil
	}))
	updates, err := s.store.Updates(ctx, described.ID, 0)
	letters, inboxErr := s.store.Inbox(ctx, described.ID)
	e.must(errors.Join(err, inboxErr))
	for _, letter := range letters {
		all += "\n" + string(letter.Data)
	}
	return fmt.Sprintf("%s\n%s", all, updates)
}

// writable goes by the store alone, as a process would that had the stack open before.
func (e estate) writable(folder string, described store.Stack) bool {
	opened, err := e.in(folder).openStore(e.t.Context())
	e.must(err)
	writer, _, err := journal.Open(e.t.Context(), journal.Options{
		Store: opened, Stack: described, Cipher: secret.Locked, Salvage: true, Report: func(Diagnostic) {}, Stop: func(error) {},
	})
	if err == nil {
		e.must(writer.Close())
	}
	return err == nil
}

func (e estate) target(folder string) relocate.End {
	opened, err := sqlite.Open(e.t.Context(), filepath.Join(e.dir, folder))
	e.must(err)
	e.t.Cleanup(func() { _ = opened.Close() })
	return relocate.End{Store: opened, URL: "file://" + filepath.Join(e.dir, folder)}
}

func TestAMoveOfAStackSurvivesACrashAtAnyWrite(t *testing.T) {
	atEachCrash(t, 8, func(e estate, writes int, lastLands bool) (survived bool) {
		t, ctx := e.t, e.t.Context()
		e.deployed(petAndPassword)
		e.deployed(strings.Replace(petAndPassword, "16", "20", 1))
		s := e.open("app")
		e.must(errors.Join(s.SetTag(ctx, "team", "web"), s.store.Post(ctx, s.stored.ID, []byte("a letter"))))
		want, described := e.contents(s), s.stored

		process, to := &life{writes, lastLands}, e.target("new")
		s.store, to.Store = mortalStore{s.store, process}, mortalStore{to.Store, process}
		err := s.moveTo(ctx, to, MoveStackOptions{})
		if survived = process.writes > 0; survived != (err == nil) {
			t.Fatalf("the move gave %v", err)
		}
		if e.writable("home", described) && e.writable("new", described) {
			t.Fatal("both stores accept writes")
		}

		e.must(e.in("home").MoveStack(ctx, "dev", MoveStackOptions{To: to.URL}))
		moved := e.stackIn(e.in("new"), "")
		if got := e.contents(moved); got != want {
			t.Errorf("the stack was\n%s\nand is\n%s", want, got)
		}
		_, err = moved.Up(ctx, RunOptions{ExpectNoChanges: true})
		if e.must(err); e.writable("home", described) || strings.Contains(e.contents(s), "RandomPet") {
			t.Error("the old store still has the stack")
		}
		return survived
	})
}

// forgetfulStore loses the descriptions of updates.
type forgetfulStore struct{ store.Store }

func (forgetfulStore) Updates(context.Context, string, int) ([][]byte, error) { return nil, nil }

func TestACopyThatDiffersIsNotUsed(t *testing.T) {
	e, ctx := estate{t, t.TempDir()}, t.Context()
	e.deployed(petAndPassword)
	to := e.target("new")
	to.Store = forgetfulStore{to.Store}
	e.refuses(e.open("app").moveTo(ctx, to, MoveStackOptions{}), "reads back differently")
	if left, err := to.List(ctx, ""); err != nil || len(left) > 0 || !e.writable("home", e.open("app").stored) {
		t.Errorf("the target has %v, %v, or the source refuses writes", left, err)
	}
}

func TestAnUnfinishedMoveGoesOnlyWhereItsCopyIs(t *testing.T) {
	e, ctx := estate{t, t.TempDir()}, t.Context()
	e.deployed(petAndPassword)
	s, lost := e.open("app"), e.target("lost")
	s.store = mortalStore{s.store, &life{writes: 1, lastLands: true}}
	e.refuses(s.moveTo(ctx, lost, MoveStackOptions{}), "unfinished")
	_, err := e.in("lost").Stack(ctx, "dev", StackOptions{})
	e.refuses(err, "still being moved here")
	other := MoveStackOptions{To: e.target("other").URL}
	e.refuses(e.in("home").MoveStack(ctx, "dev", other), "does not have that copy")

	other.Force = true
	e.must(e.in("home").MoveStack(ctx, "dev", other))
	_, err = e.stackIn(e.in("other"), "dev").Up(ctx, RunOptions{ExpectNoChanges: true})
	e.must(err)
	for folder, want := range map[string]bool{"lost": true, "other": false} {
		found, err := e.in(folder).RemoveForwardingNote(ctx, "dev", func(*Stack) error { return nil })
		e.must(err)
		if _, err = e.in(folder).Stack(ctx, "dev", StackOptions{}); found != want || errors.Is(err, ErrNoStack) != want {
			t.Errorf("in the store %s, something was removed: %t, and opening gives %v", folder, found, err)
		}
	}
	e.refuses(e.in("home").MoveStack(ctx, "dev", MoveStackOptions{To: lost.URL, Force: true}), "moved to the store "+other.To)
}

func TestOnlyAWholeCopyOutlivesTheOldStore(t *testing.T) {
	t.Parallel()
	e, ctx := estate{t, t.TempDir()}, t.Context()
	e.deployed(petAndPassword)
	lost := MoveStackOptions{OldStoreLost: true}

	half := e.target("half")
	half.Store = mortalStore{half.Store, &life{writes: 2, lastLands: true}}
	e.refuses(e.open("app").moveTo(ctx, half, MoveStackOptions{}), "was not moved")
	e.refuses(e.in("half").MoveStack(ctx, "dev", lost), "never finished")

	s, to := e.open("app"), e.target("new")
	want := e.contents(s)
	s.store = mortalStore{s.store, &life{writes: 1, lastLands: true}}
	e.refuses(s.moveTo(ctx, to, MoveStackOptions{}), "unfinished")
	e.refuses(e.in("home").MoveStack(ctx, "dev", lost), "is being moved")
	declined := MoveStackOptions{OldStoreLost: true, Confirm: func(context.Context, string, string, string) error { return ErrDeclined }}
	if err := e.in("new").MoveStack(ctx, "dev", declined); !errors.Is(err, ErrDeclined) || e.writable("new", s.stored) {
		t.Fatalf("declining gave %v, or the copy is in use", err)
	}
	e.must(e.in("new").MoveStack(ctx, "dev", lost))
	moved := e.stackIn(e.in("new"), "dev")
	if got := e.contents(moved); got != want {
		t.Errorf("the stack was\n%s\nand is\n%s", want, got)
	}
	_, err := moved.Up(ctx, RunOptions{ExpectNoChanges: true})
	e.must(err)
	// An old store that turns up after all is brought into line.
	e.must(e.in("home").MoveStack(ctx, "dev", MoveStackOptions{To: to.URL}))
}

func TestAStackThatWasOpenLearnsOfItsMove(t *testing.T) {
	e, ctx := estate{t, t.TempDir()}, t.Context()
	e.deployed(petAndPassword)
	s, to := e.open("app"), MoveStackOptions{To: e.target("new").URL}
	e.must(e.in("home").MoveStack(ctx, "dev", to))
	_, upErr := s.Up(ctx, RunOptions{})
	_, previewErr := s.Preview(ctx, RunOptions{})
	_, snapshotErr := s.Snapshot(ctx, false)
	_, exportErr := s.Export(ctx, false)
	_, ensureErr := s.workspace.EnsureStack(ctx, "dev")
	for _, err := range []error{upErr, previewErr, snapshotErr, exportErr, ensureErr, s.SetTag(ctx, "a", "b"), s.Remove(ctx, RemoveOptions{Force: true})} {
		e.refuses(err, "moved to the store "+to.To)
	}

	// A writer that was fenced long ago may still post.
	e.must(errors.Join(s.store.Post(ctx, s.stored.ID, []byte("late")), e.in("home").MoveStack(ctx, "dev", to)))
	if !strings.Contains(e.contents(e.stackIn(e.in("new"), "dev")), "\nlate\n") {
		t.Error("a late letter was not passed on")
	}
}
