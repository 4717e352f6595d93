package secret

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/corbel-iac/corbel/internal/yamldoc"
)

const maxSecretFile = 64 << 10

// ReadPassphraseFile reads a passphrase, without the white space around it.
func ReadPassphraseFile(path string) (string, error) {
	passphrase, err := ReadSmallText(path)
	if err != nil {
		return "", fmt.Errorf("reading the passphrase file: %w", err)
	}
	return passphrase, nil
}

// ReadSmallText reads a file that holds a key, without the white space around it.
func ReadSmallText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSecretFile+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxSecretFile {
		return "", fmt.Errorf("%s is larger than %d KiB", path, maxSecretFile>>10)
	}
	// A passphrase may be any bytes, and then counts as it is.
	if text, err := yamldoc.DecodeText(data); err == nil {
		data = text
	}
	return strings.TrimSpace(string(data)), nil
}

// writeOnce creates a private file, durably, and never overwrites one.
func writeOnce(path, content string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	if runtime.GOOS == "windows" { // folders cannot be synced there
		return nil
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
