package sqlite

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/store/storetest"
)

var backend = storetest.Backend{
	New:       func(t *testing.T) string { return t.TempDir() },
	Open:      func(ctx context.Context, dir string) (store.Store, error) { return Open(ctx, dir) },
	SeesDeath: true,
}

func TestMain(m *testing.M) { backend.Main(m) }

func TestConformance(t *testing.T) { backend.Run(t) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// leased opens a store with one stack, and holds that for a minute.
func leased(t *testing.T, dir string) (*Store, store.Lease) {
	t.Helper()
	s, err := Open(t.Context(), dir)
	must(t, err)
	must(t, s.Create(t.Context(), store.Stack{ID: "../id", Project: "shop", Name: "dev"}))
	lease, err := s.Acquire(t.Context(), "../id", store.Holder{}, time.Minute)
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(lease.Release(context.Background()), s.Close())) })
	return s, lease
}

func TestFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	dir := filepath.Join(t.TempDir(), "new")
	leased(t, dir)
	for name, want := range map[string]os.FileMode{".": 0o700, "leases": 0o700, FileName: 0o600, FileName + "-wal": 0o600, FileName + "-shm": 0o600} {
		info, err := os.Stat(filepath.Join(dir, name))
		if must(t, err); info.Mode().Perm() != want {
			t.Errorf("%s has the mode %v, want %v", name, info.Mode(), want)
		}
	}
}

func TestCommitsAreSynced(t *testing.T) {
	s, _ := leased(t, t.TempDir())
	var mode, level string
	must(t, s.db.QueryRow("SELECT * FROM pragma_journal_mode, pragma_synchronous").Scan(&mode, &level))
	if mode != "wal" || level != "2" {
		t.Errorf("journal_mode is %s and synchronous %s", mode, level)
	}
}

func TestManyProcessesCreateTheStoreAtOnce(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a", "b")
	storetest.CreateTogether(t, dir, 10)
	s, _ := leased(t, dir)
	if stacks, err := s.List(t.Context(), ""); err != nil || len(stacks) != 11 {
		t.Errorf("got %d stacks: %v", len(stacks), err)
	}
}

func TestOddPaths(t *testing.T) {
	names := []string{"with space", "100%25 #1", "ünï çode", "a&b=c;'"}
	if runtime.GOOS != "windows" {
		names = append(names, "what?mode=memory", `back\slash:"`, "new\nline")
	}
	for _, name := range names {
		dir := filepath.Join(t.TempDir(), name)
		leased(t, dir)
		if info, err := os.Stat(filepath.Join(dir, FileName)); err != nil || info.Size() == 0 {
			t.Errorf("%q does not hold the database: %v", name, err)
		}
	}
	if _, err := Open(t.Context(), "relative"); err == nil || !strings.Contains(err.Error(), "absolute") {
		t.Errorf("a relative path gave %v", err)
	}
}

func TestRefusalsLeaveTheFileAlone(t *testing.T) {
	database := func(statements string) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			db, err := sql.Open("sqlite", path)
			must(t, err)
			_, err = db.Exec(statements)
			must(t, errors.Join(err, db.Close()))
		}
	}
	newer := diag.NewerFormat{Found: 2, Known: 1}.Error()
	for name, c := range map[string]struct {
		write func(*testing.T, string)
		want  string
	}{
		"newer":           {database("PRAGMA journal_mode = WAL;" + tables + "PRAGMA user_version = 2"), newer},
		"newer, no WAL":   {database("CREATE TABLE novel (a); PRAGMA user_version = 2"), newer},
		"another program": {database("CREATE TABLE recipes (a)"), "another program's database"},
		"no database": {func(t *testing.T, path string) {
			must(t, os.WriteFile(path, bytes.Repeat([]byte("dear diary\n"), 100), 0o600))
		}, "not a database"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, FileName)
			c.write(t, path)
			before, err := os.ReadFile(path)
			must(t, err)
			if _, err = Open(t.Context(), dir); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), path) {
				t.Errorf("got %v, want the path and %q", err, c.want)
			}
			after, _ := os.ReadFile(path)
			if files, _ := os.ReadDir(dir); !bytes.Equal(before, after) || len(files) != 1 {
				t.Errorf("the folder changed, and holds %v", files)
			}
		})
	}
}

func TestALostLastEntryShows(t *testing.T) {
	s, lease := leased(t, t.TempDir())
	must(t, lease.Commit(t.Context(), store.Batch{Entries: [][]byte{[]byte("a"), []byte("b"), []byte("c")}}))
	_, err := s.db.Exec("DELETE FROM journal WHERE seq > 1")
	must(t, err)
	var got []string
	must(t, s.Read(t.Context(), "../id", func(seq store.Seq, data []byte, _ bool) error {
		got = append(got, fmt.Sprintf("%d=%s", seq, data))
		return nil
	}))
	if !slices.Equal(got, []string{"1=a", "3="}) {
		t.Errorf("got %q", got)
	}
}

func TestScrubbingLeavesNoCopy(t *testing.T) {
	dir := t.TempDir()
	s, lease := leased(t, dir)
	old := bytes.Repeat([]byte("in the open "), 50_000)
	for _, batch := range []store.Batch{
		{Entries: [][]byte{old, old[:12]}, Checkpoint: old, Update: old[:12], UpdateNumber: 1},
		{After: 2, Entries: [][]byte{[]byte("sealed")}, Checkpoint: []byte("sealed")},
		{Prune: &store.Prune{Through: 3, Base: []byte("sealed"), FirstUpdate: 2}},
	} {
		must(t, lease.Commit(t.Context(), batch))
	}
	must(t, s.Scrub(t.Context()))
	for _, name := range []string{FileName, FileName + "-wal"} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if must(t, err); bytes.Contains(data, old[:11]) || len(data) > len(old)/2 {
			t.Errorf("%s has %d bytes, and %d copies", name, len(data), bytes.Count(data, old[:11]))
		}
	}
}

func TestRenewingStartsANewTerm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, lease := leased(t, t.TempDir())
		time.Sleep(50 * time.Second)
		_, err := lease.Renew(t.Context())
		must(t, err)
		for _, live := range []bool{true, false} {
			time.Sleep(50 * time.Second)
			if holder, err := s.Holder(t.Context(), "../id"); err != nil || (holder != nil) != live {
				t.Errorf("the holder is %v, and live should be %v: %v", holder, live, err)
			}
		}
	})
}

func TestFormat1StaysReadable(t *testing.T) {
	dump, err := os.ReadFile("testdata/v1.sql")
	must(t, err)
	dir := t.TempDir()
	db, err := sql.Open("sqlite", filepath.Join(dir, FileName))
	must(t, err)
	_, err = db.Exec(string(dump))
	must(t, errors.Join(err, db.Close()))

	s, err := Open(t.Context(), dir)
	must(t, err)
	defer s.Close()
	stack, err := s.Find(t.Context(), "shop", "dev")
	must(t, err)
	got := fmt.Sprint(struct{ Type, State string }{stack.Secrets.Type, stack.Secrets.State}, stack.DataKey, stack.Tags, stack.Created.Year())
	note := func(seq store.Seq, data []byte, _ bool) error {
		got += fmt.Sprintf(" %d=%s", seq, data)
		return nil
	}
	must(t, errors.Join(s.Read(t.Context(), stack.ID, note), s.Replay(t.Context(), stack.ID, note)))
	updates, err := s.Updates(t.Context(), stack.ID, 0)
	must(t, err)
	letters, err := s.Inbox(t.Context(), stack.ID)
	must(t, err)
	if got += fmt.Sprintf(" %s %s", updates, letters[0].Data); got != "{keyfile 01}wrappedmap[a:b] 2026 1=A 2=b 1=base 2=b [update] letter" {
		t.Errorf("got %s", got)
	}
}
