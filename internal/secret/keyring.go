package secret

import (
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
)

// The secrets providers.
const (
	Passphrase = "passphrase"
	KeyFile    = "keyfile"
	// Cloud is Pulumi's name for any provider that a URL names.
	Cloud = "cloud"
)

// Provider names the key that guards a stack.
type Provider struct {
	Type string `json:"type"`
	// State is Pulumi's encryption salt for a passphrase, the key's ID for a key file, and for
	// Cloud the key as the keeper at URL encrypted it, in base64.
	State string `json:"state"`
	URL   string `json:"url,omitempty"`
}

// Keyring finds and makes providers' keys, and derives each only once.
type Keyring struct {
	// Dir holds key files, unless File names the one to use.
	Dir, File string
	// Passphrase gives the passphrase, and whether there is one.
	Passphrase func() (string, bool, error)
	// Keeper opens a Cloud provider's URL.
	Keeper func(url string) (Keeper, error)

	once sync.Once
	// turn is a lock for which a wait can be cancelled.
	turn chan struct{}
	keys map[Provider]*Key
}

const (
	// Pulumi's parameters, so that either tool reads the other's secrets.
	passphraseRounds = 1_000_000
	saltSize         = 8
	passphraseProof  = "pulumi"

	keyFileVersion = 1
	keyFilePrefix  = "corbel-key-v1:"
)

// Key is Unlock for a caller that has no context.
func (r *Keyring) Key(provider Provider) (*Key, error) {
	return r.Unlock(context.Background(), provider)
}

// Unlock returns a provider's key. It never makes one.
func (r *Keyring) Unlock(ctx context.Context, provider Provider) (key *Key, err error) {
	if err := r.lock(ctx); err != nil {
		return nil, err
	}
	defer r.unlock()
	if key := r.keys[provider]; key != nil {
		return key, nil
	}
	switch provider.Type {
	case Passphrase:
		key, err = r.unlockPassphrase(provider.State)
	case KeyFile:
		key, err = r.unlockFile(provider.State)
	case Cloud:
		key, err = r.unlockCloud(ctx, provider)
	default:
		err = Unsupported(provider.Type)
	}
	if err == nil {
		r.keys[provider] = key
	}
	return key, err
}

// lock takes a free turn even for a context that has ended: a stopping run still needs its key.
func (r *Keyring) lock(ctx context.Context) error {
	r.once.Do(func() { r.turn, r.keys = make(chan struct{}, 1), map[Provider]*Key{} })
	select {
	case r.turn <- struct{}{}:
		return nil
	default:
	}
	select {
	case r.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (r *Keyring) unlock() { <-r.turn }

// Unsupported refuses a provider by its type or scheme, since the rest may hold a password.
func Unsupported(name string) error {
	scheme, _, _ := strings.Cut(name, ":")
	return fmt.Errorf("the secrets provider %q is not supported: Corbel has passphrase, keyfile, age://, awskms:// and hashivault://", Abridged(scheme))
}

// Remember keeps a key that another keyring has found.
func (r *Keyring) Remember(provider Provider, key *Key) {
	_ = r.lock(context.Background()) // which never ends
	defer r.unlock()
	r.keys[provider] = key
}

// Create makes a provider, with a new key, of the given type or URL.
func (r *Keyring) Create(ctx context.Context, name string) (provider Provider, err error) {
	if err := r.lock(ctx); err != nil {
		return provider, err
	}
	defer r.unlock()
	var key *Key
	switch provider = Named(name); {
	case name == Passphrase:
		key, provider.State, err = r.createPassphrase()
	case name == KeyFile:
		if key, err = r.createFile(); err == nil {
			provider.State = key.ID()
		}
	case provider.URL != "":
		key, provider.State, err = r.createCloud(ctx, name)
	default:
		err = Unsupported(name)
	}
	if err == nil {
		r.keys[provider] = key
	}
	return provider, err
}

func (r *Keyring) derive(salt []byte) (*Key, error) {
	passphrase, given, err := r.Passphrase()
	if err != nil {
		return nil, err
	}
	if !given {
		return nil, errors.New("this stack's secrets need its passphrase: set PULUMI_CONFIG_PASSPHRASE or PULUMI_CONFIG_PASSPHRASE_FILE")
	}
	raw, err := pbkdf2.Key(sha256.New, passphrase, salt, passphraseRounds, keySize)
	if err != nil {
		return nil, err
	}
	return keyOf(raw), nil
}

func (r *Keyring) createPassphrase() (*Key, string, error) {
	salt := random(saltSize)
	key, err := r.derive(salt)
	if err != nil {
		return nil, "", err
	}
	proof, err := key.Seal([]byte(passphraseProof))
	return key, "v1:" + base64.StdEncoding.EncodeToString(salt) + ":" + proof, err
}

func (r *Keyring) unlockPassphrase(state string) (*Key, error) {
	parts := strings.SplitN(state, ":", 3)
	if len(parts) != 3 || parts[0] != "v1" {
		return nil, errors.New("the encryption salt is damaged: restore it from version control")
	}
	salt, err := base64.StdEncoding.DecodeString(parts[1])
	if err != nil {
		return nil, errors.New("the encryption salt is damaged: restore it from version control")
	}
	key, err := r.derive(salt)
	if err != nil {
		return nil, err
	}
	if proof, err := key.Open(parts[2]); err != nil || string(proof) != passphraseProof {
		return nil, errors.New("incorrect passphrase: check PULUMI_CONFIG_PASSPHRASE or PULUMI_CONFIG_PASSPHRASE_FILE")
	}
	return key, nil
}

// Path is where the key file with this ID is expected.
func (r *Keyring) Path(id string) string {
	if r.File != "" {
		return r.File
	}
	return filepath.Join(r.Dir, filepath.Base(id)+".key")
}

func (r *Keyring) unlockFile(id string) (*Key, error) {
	const advice = "restore it from a backup, or point CORBEL_KEY_FILE at it (a new key could not read this stack's secrets)"
	path := r.Path(id)
	key, err := readKeyFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the key file %s is missing: %s", path, advice)
	case err != nil:
		return nil, err
	case key.ID() != id:
		return nil, fmt.Errorf("wrong key: %s holds key %s, and this stack needs key %s: %s", path, key.ID(), id, advice)
	}
	return key, nil
}

func readKeyFile(path string) (*Key, error) {
	data, err := ReadSmallText(path)
	if err != nil {
		return nil, err
	}
	encoded, current := strings.CutPrefix(data, keyFilePrefix)
	var version int
	if _, err := fmt.Sscanf(data, "corbel-key-v%d:", &version); err == nil && version > keyFileVersion {
		return nil, fmt.Errorf("reading the key file %s: %w", path, diag.NewerFormat{Found: version, Known: keyFileVersion})
	}
	raw, err := base64.StdEncoding.DecodeString(encoded)
	if !current || err != nil || len(raw) != keySize {
		return nil, fmt.Errorf("%s is not a Corbel key file, or is damaged: restore it from a backup", path)
	}
	return keyOf(raw), nil
}

// createFile makes a key file. One that the user named, and that exists, is shared instead.
func (r *Keyring) createFile() (*Key, error) {
	key := NewKey()
	path := r.Path(key.ID())
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	err := writeOnce(path, keyFilePrefix+base64.StdEncoding.EncodeToString(key.raw)+"\n")
	if errors.Is(err, fs.ErrExist) {
		return readKeyFile(path)
	}
	return key, err
}
