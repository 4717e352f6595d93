package secret

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"
)

// keeperTimeout ends the wait for a service that does not answer.
const keeperTimeout = time.Minute

// Keeper encrypts and decrypts keys with one that Corbel does not hold.
type Keeper interface {
	Encrypt(ctx context.Context, plaintext []byte) ([]byte, error)
	Decrypt(ctx context.Context, ciphertext []byte) ([]byte, error)
}

// Named is the provider that a user names: a type, or the URL of a keeper. It has no key yet.
func Named(name string) Provider {
	if strings.Contains(name, ":") {
		return Provider{Type: Cloud, URL: name}
	}
	return Provider{Type: name}
}

// Name is what a user calls the provider.
func (p Provider) Name() string {
	if p.Type == Cloud {
		return p.URL
	}
	return p.Type
}

// Digest identifies a text, such as a ciphertext, without keeping it.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// Digest identifies the provider with its key.
func (p Provider) Digest() string { return Digest(p.Type + "\x00" + p.URL + "\x00" + p.State) }

func (r *Keyring) withKeeper(ctx context.Context, url string, work func(context.Context, Keeper) error) error {
	if r.Keeper == nil {
		return Unsupported(url)
	}
	limited, cancel := context.WithTimeoutCause(ctx, keeperTimeout, errors.New("no answer came in a minute"))
	defer cancel()
	keeper, err := r.Keeper(url)
	if err != nil {
		return err
	}
	// The URL is fit to show now: one with a password has been refused.
	if err = work(limited, keeper); err != nil && limited.Err() != nil {
		err = context.Cause(limited)
	}
	if err != nil {
		return fmt.Errorf("the secrets provider %s: %w", Abridged(url), err)
	}
	return nil
}

// Abridged shortens a provider's name for a message: a list of recipients can fill a screen.
func Abridged(name string) string {
	const most = 160
	if len(name) <= most {
		return name
	}
	return strings.ToValidUTF8(name[:most], "") + "…"
}

func (r *Keyring) unlockCloud(ctx context.Context, provider Provider) (key *Key, err error) {
	err = r.withKeeper(ctx, provider.URL, func(ctx context.Context, keeper Keeper) error {
		wrapped, err := base64.StdEncoding.DecodeString(provider.State)
		if err != nil || len(wrapped) == 0 {
			return errors.New("its encryptedkey is missing or damaged: restore it from version control")
		}
		raw, err := keeper.Decrypt(ctx, wrapped)
		if err != nil {
			return fmt.Errorf("cannot decrypt the stack's key: %w", err)
		} else if len(raw) != keySize {
			return errors.New("what it decrypted is not a key")
		}
		key = keyOf(raw)
		return nil
	})
	return key, err
}

// createCloud decrypts what it has encrypted: the right to do one does not bring the other.
func (r *Keyring) createCloud(ctx context.Context, url string) (key *Key, state string, err error) {
	key = NewKey()
	err = r.withKeeper(ctx, url, func(ctx context.Context, keeper Keeper) error {
		wrapped, err := keeper.Encrypt(ctx, key.raw)
		if err != nil {
			return fmt.Errorf("cannot encrypt a key: %w", err)
		}
		raw, err := keeper.Decrypt(ctx, wrapped)
		if err == nil && string(raw) != string(key.raw) {
			err = errors.New("it came back changed")
		}
		if err != nil {
			return fmt.Errorf("this would lock you out, since you cannot decrypt what it encrypts: %w", err)
		}
		state = base64.StdEncoding.EncodeToString(wrapped)
		return nil
	})
	return key, state, err
}
