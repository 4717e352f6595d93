package corbel

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/store/sqlite"
)

const stackFile = "Pulumi.dev.yaml"

func (k keyed) change(provider string, env ...string) {
	k.Helper()
	s := k.open(env...)
	succeeds(k.T, errors.Join(s.ChangeSecretsProvider(k.Context(), ChangeSecretsOptions{Provider: provider}), s.workspace.Close()))
}

func (k keyed) hasNoneOf(old []string) {
	k.Helper()
	if left := slices.DeleteFunc(k.ciphertexts(), func(nonce string) bool { return !slices.Contains(old, nonce) }); len(left) > 0 || len(old) < 10 {
		k.Errorf("%d of %d old ciphertexts are left", len(left), len(old))
	}
}

func TestAChangeOfProviderKeepsAllAndLeavesNoOldCiphertext(t *testing.T) {
	alice, bob := newMember(t), newMember(t)
	k := newKeyed(t, nil, "keyfile")
	k.write(stackFile, "# ours\n"+k.read(stackFile))
	s := k.open()
	present, past, old := k.present(s), k.past(s, 3), k.ciphertexts()
	succeeds(t, s.workspace.Close())
	k.change(alice.url, alice.env)
	k.hasNoneOf(old)
	old = k.ciphertexts()
	k.change(bob.url, alice.env+"\n"+strings.TrimPrefix(bob.env, "CORBEL_AGE_KEY="))
	k.hasNoneOf(old)

	_, err := k.open(alice.env).Up(t.Context(), RunOptions{})
	refused(t, err, "none of your identities")
	if s = k.open(bob.env); k.present(s) != present || k.past(s, 3) != past || !strings.HasPrefix(k.read(stackFile), "# ours\n") {
		t.Error("the change altered the state, the config or the history")
	}
	first := 2
	_, err = s.Rollback(t.Context(), RunOptions{To: &first})
	succeeds(t, err)

	_, err = s.PruneHistory(t.Context(), PruneOptions{Keep: 4})
	succeeds(t, err)
	present, past = k.present(s), k.past(s, 6)
	k.change("keyfile", bob.env)
	if s = k.open(); k.present(s) != present || k.past(s, 6) != past {
		t.Error("the change altered a pruned history")
	}
}

// TestAChangeOfProviderSurvivesAKill runs itself, as the process that is killed.
func TestAChangeOfProviderSurvivesAKill(t *testing.T) {
	if dir := os.Getenv("KILLED_IN"); dir != "" {
		s := keyed{T: t, dir: dir}.open(os.Getenv("KILLED_AS"))
		left, _ := strconv.Atoi(os.Getenv("KILLED_AT"))
		s.store = watchedStore{s.store, func() {
			if left--; left < 0 {
				self, _ := os.FindProcess(os.Getpid())
				succeeds(t, self.Kill())
				select {}
			}
		}}
		succeeds(t, s.ChangeSecretsProvider(t.Context(), ChangeSecretsOptions{Provider: os.Getenv("KILLED_FOR")}))
		return
	} else if testing.Short() {
		t.Skip("starts many processes")
	}
	alice, original := newMember(t), newKeyed(t, nil, "keyfile")
	s := original.open()
	present, past := original.present(s), original.past(s, 3)
	succeeds(t, s.workspace.Close())
	old, seen := original.ciphertexts(), map[string]bool{}
	for at := 0; ; at++ {
		k := original.copy(t)
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), "KILLED_IN="+k.dir, "KILLED_AS="+alice.env, "KILLED_FOR="+alice.url, fmt.Sprint("KILLED_AT=", at))
		output, err := cmd.CombinedOutput()
		if err == nil {
			break
		} else if len(output) > 0 {
			t.Fatalf("step %d: %v\n%s", at, err, output)
		}
		s := k.open(alice.env)
		if s.stored.Secrets.URL != "" { // from here on, the new provider alone must do
			succeeds(t, os.RemoveAll(k.path(".home/keys")))
		}
		seen[fmt.Sprint(s.stored.Secrets.Type, s.fileIsOld(), s.stored.Rekeyed.Stale > 0)] = true
		if k.present(s) != present {
			t.Fatalf("step %d: the stack has changed", at)
		}
		if s.stored.Rekeyed.Stale > 0 {
			_, err := s.ExportAfter(t.Context(), 3, true)
			refused(t, err, "until the change")
		}
		if at%2 == 1 { // any writer goes on from there
			_, err = s.Up(t.Context(), RunOptions{ExpectNoChanges: true})
			if succeeds(t, err); k.past(s, 3) != past {
				t.Fatalf("step %d: an update did not finish the history", at)
			}
		}
		succeeds(t, s.workspace.Close())
		k.change(alice.url, alice.env)
		k.hasNoneOf(old)
		if s = k.open(alice.env); k.past(s, 3) != past || s.stored.Rekeyed.Unfinished != nil || s.fileIsOld() {
			t.Fatalf("step %d: a second run did not finish the change", at)
		}
	}
	if len(seen) != 4 {
		t.Errorf("the kills did not reach each stage: %v", seen)
	}
}

func TestAKeyFileGivesWayToANewPassphrase(t *testing.T) {
	if testing.Short() {
		t.Skip("derives keys from passphrases")
	}
	t.Parallel()
	k := newKeyed(t, nil, "keyfile")
	options := ChangeSecretsOptions{Provider: "passphrase", NewPassphrase: func() (string, error) { return "after", nil }}
	s := k.open()
	present := k.present(s)
	k.write(stackFile, k.read(stackFile)+"# edited meanwhile\n")
	refused(t, s.ChangeSecretsProvider(t.Context(), options), "not finished")
	succeeds(t, k.open().ChangeSecretsProvider(t.Context(), options))
	if k.present(k.open("PULUMI_CONFIG_PASSPHRASE=after")) != present {
		t.Error("the stack has changed")
	}
}

func TestANewPassphraseFinishesItsOwnInterruptedChange(t *testing.T) {
	if testing.Short() {
		t.Skip("derives keys from passphrases")
	}
	const before, after = "PULUMI_CONFIG_PASSPHRASE=before", "PULUMI_CONFIG_PASSPHRASE=after"
	k := newKeyed(t, nil, "", before)
	options := ChangeSecretsOptions{Provider: "passphrase", NewPassphrase: func() (string, error) { return "after", nil }}
	s := k.open(before)
	present := k.present(s)
	k.write(stackFile, k.read(stackFile)+"# edited meanwhile\n")
	refused(t, s.ChangeSecretsProvider(t.Context(), options), "not finished")
	succeeds(t, k.open(before).ChangeSecretsProvider(t.Context(), options))
	if k.present(k.open(after)) != present {
		t.Error("the stack has changed")
	}
	_, err := k.open(before).Export(t.Context(), true)
	refused(t, err, "incorrect passphrase")
}

func TestWhatPredatesAChangeOfProviderIsRefused(t *testing.T) {
	alice, k := newMember(t), newKeyed(t, nil, "keyfile")
	early, oldFile := k.open(), k.read(stackFile)
	backup, err := early.Export(t.Context(), true)
	succeeds(t, err)
	var plan *Plan
	_, err = early.Up(t.Context(), RunOptions{PreviewOnly: true, SavePlan: func(p *Plan) error { plan = p; return nil }})
	succeeds(t, err)
	k.change(alice.url, alice.env)

	_, err = early.clone().Up(t.Context(), RunOptions{})
	refused(t, err, journal.ErrRekeyed.Error())
	_, err = early.clone().Export(t.Context(), true)
	refused(t, err, journal.ErrRekeyed.Error())
	// An import would take what it cannot decrypt for damage, and write over it.
	refused(t, early.clone().edit(t.Context(), journal.KindImport, "", func(*state.State) (journal.Edit, error) { return journal.Edit{}, nil }), journal.ErrRekeyed.Error())
	_, err = k.open(alice.env).Up(t.Context(), RunOptions{Plan: plan})
	refused(t, err, "made before the stack's secrets provider was changed")

	k.write(stackFile, oldFile)
	_, err = k.open(alice.env).Up(t.Context(), RunOptions{})
	refused(t, err, "changed since this file was written")
	refused(t, k.open(alice.env).SetConfig(ConfigValue{ConfigKey: ConfigKey{Key: "token"}, Text: "x"}), "changed since this file was written")
	k.change(alice.url, alice.env)
	if s := k.open(alice.env); len(s.stored.Rekeyed.DataKeys) != 1 || !strings.HasSuffix(k.present(s), withoutHeader(backup)) {
		t.Error("bringing an old file up to date touched the stack")
	}
}

func TestAFencedWritersResultOutlivesAChangeOfProvider(t *testing.T) {
	alice, k := newMember(t), newKeyed(t, nil, "keyfile")
	s := k.open()
	key, err := s.dataKey()
	succeeds(t, err)
	writer, current, err := s.openWriter(t.Context(), "up", key, false, func(error) {})
	succeeds(t, err)
	records := current.Records()
	doomed := records[slices.IndexFunc(records, func(r *state.Record) bool { return r.URN.Name() == "password" })]
	succeeds(t, writer.Append(state.Entry{Begin: []*state.Operation{{ID: "op", Action: state.Deleting, Record: doomed}}})())
	_, err = s.Cancel(t.Context(), true)
	succeeds(t, err)
	k.change(alice.url, alice.env)

	refused(t, writer.Append(state.Entry{End: "op", Remove: []state.Key{doomed.Key}})(), store.ErrLeaseLost.Error())
	refused(t, writer.Close(), "in an encrypted file")
	letters, err := s.store.Inbox(t.Context(), s.stored.ID)
	if succeeds(t, err); len(letters) > 0 {
		t.Error("the store took a letter under the old key")
	}
	files, err := os.ReadDir(k.path(".home/rescued"))
	succeeds(t, err)
	doubts, err := k.open(alice.env).Recover(t.Context(), RecoverOptions{Results: []byte(k.read(".home/rescued/" + files[0].Name()))})
	if succeeds(t, err); len(doubts) > 0 {
		t.Errorf("the result was not recorded: %v", doubts)
	}
}

func TestAConfigFileCannotChooseTheProvider(t *testing.T) {
	alice, other := newMember(t), newMember(t)
	k := newKeyed(t, nil, alice.url, alice.env)
	const elsewhere = "awskms://key?region=us-east-1&endpoint=http://127.0.0.1:1"
	file := k.read(stackFile)
	for _, url := range []string{elsewhere, "hashivault://key", alice.url + "," + strings.TrimPrefix(other.url, "age://")} {
		k.write(stackFile, strings.Replace(file, alice.url, url, 1))
		s := k.open(alice.env)
		_, err := s.Up(t.Context(), RunOptions{PreviewOnly: true})
		refused(t, err, "is not believed")
		refused(t, s.SetConfig(ConfigValue{ConfigKey: ConfigKey{Key: "token"}, Text: "x"}), "is not believed")
		refused(t, s.ChangeSecretsProvider(t.Context(), ChangeSecretsOptions{Provider: alice.url}), "is not believed")
	}
	k.write("Pulumi.new.yaml", "secretsprovider: "+elsewhere+"\n")
	_, err := k.workspace().InitStack(t.Context(), "new", InitOptions{})
	refused(t, err, "to a host that it names")
}

func TestASharedStoreGetsNoKeyFileUnasked(t *testing.T) {
	alice, k := newMember(t), newKeyed(t, nil, "keyfile")
	backup, err := k.open().Export(t.Context(), true)
	succeeds(t, err)
	succeeds(t, os.Remove(k.path(stackFile)))
	// The rule goes by the URL alone, so a local store stands in for the one that it names.
	shared := func(env ...string) *Workspace {
		w := k.workspace(append(env, "CORBEL_BACKEND_URL=postgres://127.0.0.1:1/state")...)
		w.store, err = sqlite.Open(t.Context(), t.TempDir())
		succeeds(t, err)
		return w
	}
	w := shared(alice.env)
	_, initErr := w.InitStack(t.Context(), "dev", InitOptions{})
	_, upErr := w.Stack(t.Context(), "", StackOptions{CreateFirst: true})
	_, importErr := w.Import(t.Context(), strings.NewReader(string(backup)), ImportOptions{Stack: "dev"})
	_, err = w.InitStack(t.Context(), "asked", InitOptions{SecretsProvider: "keyfile"})
	succeeds(t, err)
	_, ensureErr := w.EnsureStack(t.Context(), "dev")
	for _, err := range []error{initErr, upErr, importErr, ensureErr} {
		refused(t, err, "the store is shared")
	}
	w.options.SecretsProvider = alice.url
	s, err := w.EnsureStack(t.Context(), "dev")
	if succeeds(t, err); s.stored.Secrets.URL != alice.url {
		t.Errorf("the stack has the provider %v", s.stored.Secrets)
	}
}

func TestAnExportCarriesItsProvider(t *testing.T) {
	alice := newMember(t)
	k := newKeyed(t, nil, alice.url, alice.env)
	s := k.open(alice.env)
	backup, err := s.Export(t.Context(), false)
	succeeds(t, err)
	restored, err := k.workspace(alice.env, "CORBEL_BACKEND_URL=file://"+t.TempDir()).Import(t.Context(), strings.NewReader(string(backup)), ImportOptions{})
	if succeeds(t, err); restored.stored.Secrets != s.stored.Secrets || k.present(restored) != k.present(s) {
		t.Error("the restored stack differs")
	}
	redirected := strings.Replace(string(backup), alice.url, "awskms://key?endpoint=http://127.0.0.1:1", 1)
	_, err = k.workspace().Import(t.Context(), strings.NewReader(redirected), ImportOptions{})
	refused(t, err, "to a host that it names")
}

func TestAWaitingLetterGetsTheNewKey(t *testing.T) {
	alice, k := newMember(t), newKeyed(t, nil, "keyfile")
	s := k.open()
	key, err := s.dataKey()
	succeeds(t, err)
	// No writer can record this result, so it stays in the inbox.
	sealed, err := key.Seal([]byte(`[{"action": "creating", "entry": ""}]`))
	succeeds(t, err)
	succeeds(t, s.store.Post(t.Context(), s.stored.ID, fmt.Appendf(nil, `{"version": 1, "stack": %q, "results": %q}`, s.stored.ID, sealed)))
	old := k.ciphertexts()
	k.change(alice.url, alice.env)
	k.hasNoneOf(old)
	if letters, err := s.store.Inbox(t.Context(), s.stored.ID); err != nil || len(letters) != 1 {
		t.Errorf("the inbox has %d letters: %v", len(letters), err)
	}
}
