// Package home keeps one user's choices under CORBEL_HOME: the store they logged in to, and
// the stack they selected for each project.
package home

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/corbel-iac/corbel/internal/atomicfile"
	"github.com/corbel-iac/corbel/internal/diag"
)

const formatVersion = 1

// Dir is CORBEL_HOME.
type Dir string

// Choice is one remembered text. Each has a file of its own, so that writers never collide.
type Choice struct{ path string }

type choiceFile struct {
	Version int    `json:"version"`
	Value   string `json:"value"`
}

// Login is the URL of the store that the user logged in to.
func (d Dir) Login() Choice { return Choice{filepath.Join(string(d), "login.json")} }

// Selection is the stack that is selected for a project folder in a store.
func (d Dir) Selection(projectDir, storeURL string) Choice {
	sum := sha256.Sum256([]byte(projectDir + "\x00" + storeURL))
	return Choice{filepath.Join(string(d), "selections", hex.EncodeToString(sum[:12])+".json")}
}

// Get returns the choice, or "" if none was made.
func (c Choice) Get() (string, error) {
	data, err := os.ReadFile(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	var file choiceFile
	if err = json.Unmarshal(data, &file); file.Version > formatVersion {
		return "", fmt.Errorf("reading %s: %w", c.path, diag.NewerFormat{Found: file.Version, Known: formatVersion})
	} else if err != nil {
		return "", fmt.Errorf("%s is damaged; delete it and choose again: %w", c.path, err)
	}
	return file.Value, nil
}

// Set makes the choice, or with "" forgets it.
func (c Choice) Set(chosen string) error {
	if _, err := c.Get(); errors.As(err, new(diag.NewerFormat)) {
		return err
	}
	if chosen == "" {
		if err := os.Remove(c.path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	data, err := json.Marshal(choiceFile{formatVersion, chosen})
	if err == nil {
		err = os.MkdirAll(filepath.Dir(c.path), 0o700)
	}
	if err != nil {
		return err
	}
	return atomicfile.Write(c.path, data, 0o600)
}
