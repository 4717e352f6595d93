package secret

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/value"
)

// Pulumi 3.150's passphrase secrets manager made these.
const (
	pulumiPassphrase = "corrèct horse"
	pulumiSalt       = "v1:26fK5oAYP2Q=:v1:yiMxxKtX6IYLhP6g:2EYIUa06V6y/LNiGpPAypI/0/LOhGw=="
	pulumiCiphertext = "v1:tGTmxXvnpXDhhnDv:bObp3KA347zb6ic8seLUNqi1HJGN50GJFr7G"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

func knowing(passphrase string) *Keyring {
	return &Keyring{Passphrase: func() (string, bool, error) { return passphrase, true, nil }}
}

func TestReadsWhatPulumiEncrypted(t *testing.T) {
	ring, provider := knowing(pulumiPassphrase), Provider{Type: Passphrase, State: pulumiSalt}
	key, err := ring.Key(provider)
	must(t, err)
	if plaintext, err := key.Open(pulumiCiphertext); string(plaintext) != "hunter2 ✓" {
		t.Errorf("got %q, %v", plaintext, err)
	}
	if again, _ := ring.Key(provider); again != key {
		t.Error("the key was derived twice")
	}
}

func TestPassphrases(t *testing.T) {
	ring := knowing("") // Pulumi allows an empty one
	provider, err := ring.Create(t.Context(), Passphrase)
	must(t, err)
	made, _ := ring.Key(provider)
	if found, err := knowing("").Key(provider); err != nil || found.ID() != made.ID() {
		t.Errorf("the passphrase does not give its key again: %v", err)
	}
	_, err = knowing("wrong").Key(provider)
	fails(t, err, "incorrect passphrase")
	_, err = (&Keyring{Passphrase: func() (string, bool, error) { return "", false, nil }}).Key(provider)
	fails(t, err, "set PULUMI_CONFIG_PASSPHRASE")
	for _, salt := range []string{"", "v1:AAAA", "v1:!:x"} {
		_, err = ring.Key(Provider{Type: Passphrase, State: salt})
		fails(t, err, "salt is damaged")
	}
	_, err = ring.Key(Provider{Type: "awskms"})
	fails(t, err, `"awskms" is not supported`)
	_, err = ring.Create(t.Context(), "awskms")
	fails(t, err, `"awskms" is not supported`)
}

func TestKeyFiles(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "keys")
	ring := &Keyring{Dir: dir}
	provider, err := ring.Create(t.Context(), KeyFile)
	must(t, err)
	other, err := ring.Create(t.Context(), KeyFile)
	must(t, err)
	path := ring.Path(provider.State)
	if info, err := os.Stat(path); err != nil || (runtime.GOOS != "windows" && info.Mode().Perm() != 0o600) {
		t.Fatalf("the key file is not private: %v", err)
	}
	own, _ := os.ReadFile(path)
	others, _ := os.ReadFile(ring.Path(other.State))

	for content, want := range map[string]string{
		string(own): "", "\ufeff" + strings.TrimSpace(string(own)) + "\r\n": "",
		string(others): "wrong key", string(own[:30]): "damaged", "": "damaged", "corbel-key-v2:novel": "upgrade Corbel",
		strings.Repeat("x", maxSecretFile+1): "larger than",
	} {
		must(t, os.WriteFile(path, []byte(content), 0o600))
		if _, err := (&Keyring{Dir: dir}).Key(provider); want == "" {
			must(t, err)
		} else {
			fails(t, err, want)
		}
		if after, _ := os.ReadFile(path); string(after) != content {
			t.Error("the key file was rewritten")
		}
	}
	must(t, os.Remove(path))
	_, err = (&Keyring{Dir: dir}).Key(provider)
	fails(t, err, path+" is missing")
	if _, err := os.Stat(path); err == nil {
		t.Error("a missing key was made anew")
	}
}

func TestANamedKeyFileIsSharedNotOverwritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "team.key")
	first, err := (&Keyring{File: path}).Create(t.Context(), KeyFile)
	must(t, err)
	if second, err := (&Keyring{File: path}).Create(t.Context(), KeyFile); second != first || err != nil {
		t.Errorf("got %v, want %v: %v", second, first, err)
	}
	must(t, os.WriteFile(path, []byte("notes"), 0o600))
	_, err = (&Keyring{File: path}).Create(t.Context(), KeyFile)
	fails(t, err, "not a Corbel key file")
}

func TestPassphraseFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "passphrase")
	for content, want := range map[string]string{" a b \r\n": "a b", "\xff\xfea\x00b\x00\r\x00\n\x00": "ab", "a\xffb\n": "a\xffb"} {
		must(t, os.WriteFile(path, []byte(content), 0o600))
		if got, err := ReadPassphraseFile(path); got != want || err != nil {
			t.Errorf("%q gave %q, %v", content, got, err)
		}
	}
}

func TestKeys(t *testing.T) {
	key, inner := NewKey(), NewKey()
	sealed, _ := key.Seal([]byte("text"))
	if again, _ := key.Seal([]byte("text")); again == sealed {
		t.Error("a nonce was used twice")
	}
	for _, damaged := range []string{"", "v1::", "v2" + sealed[2:], sealed + ":", sealed[:len(sealed)-4], "v1:AAAA" + sealed[3:]} {
		_, err := key.Open(damaged)
		fails(t, err, "damaged")
	}
	wrapped, _ := key.Wrap(inner)
	if back, err := key.Unwrap(wrapped); err != nil || back.ID() != inner.ID() {
		t.Errorf("unwrapping gave another key: %v", err)
	}
	_, err := inner.Unwrap(wrapped)
	fails(t, err, "cannot be decrypted")
	_, err = key.Unwrap(sealed)
	fails(t, err, "cannot be decrypted")
}

func TestLazy(t *testing.T) {
	calls := 0
	lazy := NewLazy(func() (*Key, error) { calls++; return NewKey(), nil })
	early := calls
	sealed, _ := lazy.Seal([]byte("text"))
	if text, err := lazy.Open(sealed); string(text) != "text" || early != 0 || calls != 1 {
		t.Errorf("got %q after %d and %d calls: %v", text, early, calls, err)
	}
	_, sealing := Locked.Seal(nil)
	if _, opening := Locked.Open(sealed); !errors.Is(sealing, value.ErrLocked) || !errors.Is(opening, value.ErrLocked) {
		t.Errorf("Locked gave %v and %v", sealing, opening)
	}
}
