package secret

import (
	"errors"

	"github.com/corbel-iac/corbel/internal/value"
)

// WithRetired is a cipher that also opens what earlier keys sealed, which current has wrapped.
// It seals with current alone.
func WithRetired(current value.Cipher, wrapped []string) value.Cipher {
	return withRetired{current, wrapped}
}

type withRetired struct {
	value.Cipher
	wrapped []string
}

func (c withRetired) Open(ciphertext string) ([]byte, error) {
	plaintext, err := c.Cipher.Open(ciphertext)
	if err == nil || errors.Is(err, value.ErrLocked) {
		return plaintext, err
	}
	for _, wrapped := range c.wrapped {
		if raw, err := c.Cipher.Open(wrapped); err == nil && len(raw) == keySize {
			if plaintext, err := keyOf(raw).Open(ciphertext); err == nil {
				return plaintext, nil
			}
		}
	}
	return nil, err
}

// Reseal puts a ciphertext under another key.
func Reseal(ciphertext string, from, to value.Cipher) (string, error) {
	plaintext, err := from.Open(ciphertext)
	if err != nil {
		return "", err
	}
	return to.Seal(plaintext)
}
