// Package secret encrypts what is stored and masks what is shown.
package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/value"
)

const keySize = 32

// Key is an AES-256-GCM key. Its ciphertexts have Pulumi's form, v1:NONCE:SEALED.
type Key struct {
	raw  []byte
	aead cipher.AEAD
}

// NewKey makes a random key.
func NewKey() *Key { return keyOf(random(keySize)) }

func random(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.Read(data) // documented never to fail
	return data
}

func keyOf(raw []byte) *Key {
	block, err := aes.NewCipher(raw)
	if err != nil {
		panic(err) // callers check the length
	}
	aead, err := cipher.NewGCM(block)
	if err != nil {
		panic(err)
	}
	return &Key{raw: raw, aead: aead}
}

// ID names the key without revealing it.
func (k *Key) ID() string {
	sum := sha256.Sum256(append([]byte("corbel key id\x00"), k.raw...))
	return hex.EncodeToString(sum[:8])
}

// Seal encrypts.
func (k *Key) Seal(plaintext []byte) (string, error) {
	nonce := random(k.aead.NonceSize())
	encode := base64.StdEncoding.EncodeToString
	return "v1:" + encode(nonce) + ":" + encode(k.aead.Seal(nil, nonce, plaintext, nil)), nil
}

// Open decrypts.
func (k *Key) Open(ciphertext string) ([]byte, error) {
	parts := strings.Split(ciphertext, ":")
	if len(parts) == 3 && parts[0] == "v1" {
		nonce, nonceErr := base64.StdEncoding.DecodeString(parts[1])
		sealed, sealedErr := base64.StdEncoding.DecodeString(parts[2])
		if nonceErr == nil && sealedErr == nil && len(nonce) == k.aead.NonceSize() {
			plaintext, err := k.aead.Open(sealed[:0], nonce, sealed, nil)
			if err != nil {
				return nil, errors.New("a secret was encrypted with another key, or is damaged")
			}
			return plaintext, nil
		}
	}
	return nil, errors.New("a secret is damaged, or was encrypted by a secrets provider that Corbel does not have")
}

// Wrap encrypts another key.
func (k *Key) Wrap(inner *Key) (string, error) { return k.Seal(inner.raw) }

// Unwrap decrypts what Wrap made.
func (k *Key) Unwrap(wrapped string) (*Key, error) {
	raw, err := k.Open(wrapped)
	if err != nil || len(raw) != keySize {
		return nil, errors.New("the stack's data key cannot be decrypted with this key")
	}
	return keyOf(raw), nil
}

// Lazy is a cipher that gets its key once, when first used.
type Lazy struct{ Key func() (*Key, error) }

// NewLazy defers a slow or fallible way to get a key.
func NewLazy(get func() (*Key, error)) Lazy { return Lazy{sync.OnceValues(get)} }

// Locked is a cipher for reading what is not secret without any key.
var Locked value.Cipher = Lazy{func() (*Key, error) { return nil, value.ErrLocked }}

// Seal encrypts.
func (l Lazy) Seal(plaintext []byte) (string, error) {
	key, err := l.Key()
	if err != nil {
		return "", err
	}
	return key.Seal(plaintext)
}

// Open decrypts.
func (l Lazy) Open(ciphertext string) ([]byte, error) {
	key, err := l.Key()
	if err != nil {
		return nil, err
	}
	return key.Open(ciphertext)
}
