package corbel

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"github.com/corbel-iac/corbel/internal/store"
)

const keyedProject = `name: shop
runtime: yaml
config:
  token: {type: string, secret: true}
resources:
  password: {type: random:RandomPassword, properties: {length: 12, keepers: {token: "${token}"}}}
outputs:
  password: ${password.result}
`

const keyedMigration = "description: Set a secret.\nsteps:\n  - config: {key: extra, fromEnv: EXTRA}\n"

// member is a person with an age identity.
type member struct{ env, url string }

func newMember(t *testing.T) member {
	identity, err := age.GenerateX25519Identity() //nolint:staticcheck // the kind that most people have
	succeeds(t, err)
	return member{"CORBEL_AGE_KEY=" + identity.String(), "age://" + identity.Recipient().String()}
}

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want an error with %q", err, want)
	}
}

// keyed is a folder with a project, and in .home its store.
type keyed struct {
	*testing.T
	dir string
	env []string
}

func (k keyed) path(name string) string { return filepath.Join(k.dir, name) }

func (k keyed) write(name, content string) {
	succeeds(k.T, errors.Join(os.MkdirAll(filepath.Dir(k.path(name)), 0o700), os.WriteFile(k.path(name), []byte(content), 0o600)))
}

func (k keyed) read(name string) string {
	data, err := os.ReadFile(k.path(name))
	succeeds(k.T, err)
	return string(data)
}

func (k keyed) workspace(env ...string) *Workspace {
	w, err := Open(Options{Dir: k.dir, Home: k.path(".home"), Env: slices.Concat(env, k.env, []string{"EXTRA=migrated"})})
	succeeds(k.T, err)
	k.Cleanup(func() { _ = w.Close() })
	return w
}

func (k keyed) open(env ...string) *Stack {
	k.Helper()
	s, err := k.workspace(env...).Stack(k.Context(), "dev", StackOptions{})
	succeeds(k.T, err)
	return s
}

func (k keyed) up(s *Stack, token string) {
	k.Helper()
	succeeds(k.T, s.SetConfig(ConfigValue{ConfigKey: ConfigKey{Key: "token"}, Text: token}))
	_, err := s.Up(k.Context(), RunOptions{})
	succeeds(k.T, err)
}

// newKeyed makes a stack with secrets in its config, state, history and ledger.
func newKeyed(t *testing.T, shared []string, provider string, env ...string) keyed {
	k := keyed{t, t.TempDir(), shared}
	k.write("Pulumi.yaml", keyedProject)
	s, err := k.workspace(env...).InitStack(t.Context(), "dev", InitOptions{SecretsProvider: provider})
	succeeds(t, err)
	k.up(s, "first")
	k.write("migrations/001-extra.yaml", keyedMigration)
	succeeds(t, s.Migrate(t.Context(), MigrateOptions{}))
	k.up(s, "second")
	succeeds(t, s.workspace.Close())
	return k
}

func (k keyed) copy(t *testing.T) keyed {
	copied := keyed{t, t.TempDir(), k.env}
	succeeds(t, os.CopyFS(copied.dir, os.DirFS(k.dir)))
	return copied
}

// present is all that a stack holds now, in the open.
func (k keyed) present(s *Stack) string {
	k.Helper()
	config, err := s.Config(true)
	succeeds(k.T, err)
	exported, err := s.Export(k.Context(), true)
	succeeds(k.T, err)
	return config.Revealed().String() + withoutHeader(exported)
}

// past is the config and the state of each update up to last.
func (k keyed) past(s *Stack, last int) (all string) {
	k.Helper()
	updates, err := s.History(k.Context(), 0, true)
	succeeds(k.T, err)
	for _, update := range updates {
		if update.Number <= last {
			exported, err := s.ExportAfter(k.Context(), update.Number, true)
			succeeds(k.T, err)
			all += fmt.Sprint(update.Number, update.Kind, update.Config.Revealed(), withoutHeader(exported))
		}
	}
	return all
}

func withoutHeader(exported []byte) string {
	_, rest, _ := strings.Cut(string(exported), `"resources"`)
	return rest
}

// ciphertexts finds the nonce of each one in the folder's files, the database's free pages included.
func (k keyed) ciphertexts() (nonces []string) {
	pattern := regexp.MustCompile(`v1:[A-Za-z0-9+/]{16}:`)
	succeeds(k.T, filepath.WalkDir(k.dir, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		nonces = append(nonces, pattern.FindAllString(string(data), -1)...)
		return err
	}))
	return nonces
}

// watchedStore calls step before and after each commit and scrub.
type watchedStore struct {
	store.Store
	step func()
}

type watchedLease struct {
	store.Lease
	step func()
}

func (s watchedStore) Acquire(ctx context.Context, id string, holder store.Holder, term time.Duration) (store.Lease, error) {
	held, err := s.Store.Acquire(ctx, id, holder, term)
	return watchedLease{held, s.step}, err
}

func (s watchedStore) Scrub(ctx context.Context) error {
	s.step()
	defer s.step()
	return s.Store.Scrub(ctx)
}

func (l watchedLease) Commit(ctx context.Context, batch store.Batch) error {
	l.step()
	defer l.step()
	return l.Lease.Commit(ctx, batch)
}
