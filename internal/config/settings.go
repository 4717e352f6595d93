package config

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

const (
	configKey       = "config"
	saltKey         = "encryptionsalt"
	providerKey     = "secretsprovider"
	encryptedKeyKey = "encryptedkey"

	// Corbel's own settings pose as config, which Pulumi keeps when it rewrites the file.
	namespace     = "corbel"
	stackKey      = namespace + ":stack"
	keyIDKey      = namespace + ":key"
	migrationKey  = namespace + ":migration"
	formatVersion = "v1"

	restoreHint = "Corbel writes this line; restore it from version control."
)

// Settings tie the file to its stack and to the key of its secrets. An empty one is absent.
type Settings struct {
	StackID, KeyID                                string
	EncryptionSalt, SecretsProvider, EncryptedKey string
}

// Settings reads the file's settings.
func (f *File) Settings() Settings {
	config := f.root.Get(configKey)
	return Settings{
		StackID:         strings.TrimPrefix(textOf(config.Get(stackKey)), formatVersion+":"),
		KeyID:           textOf(config.Get(keyIDKey)),
		EncryptionSalt:  textOf(f.root.Get(saltKey)),
		SecretsProvider: textOf(f.root.Get(providerKey)),
		EncryptedKey:    textOf(f.root.Get(encryptedKeyKey)),
	}
}

// SetSettings replaces all of the settings. If that fails, Save does.
func (f *File) SetSettings(settings Settings) {
	if settings.StackID != "" {
		settings.StackID = formatVersion + ":" + settings.StackID
	}
	for _, setting := range []struct {
		path value.Path
		text string
	}{
		{value.KeyPath(providerKey), settings.SecretsProvider},
		{value.KeyPath(encryptedKeyKey), settings.EncryptedKey},
		{value.KeyPath(saltKey), settings.EncryptionSalt},
		{value.KeyPath(configKey, stackKey), settings.StackID},
		{value.KeyPath(configKey, keyIDKey), settings.KeyID},
	} {
		if textOf(lookup(f.root, setting.path)) == setting.text {
			continue
		}
		var node *yamldoc.Node
		if setting.text != "" {
			node = stringNode(setting.text)
		}
		f.failure = cmp.Or(f.failure, f.edit(setting.path, node))
	}
}

// Migration names the last step of a migration that edited the file, or is empty.
func (f *File) Migration() string { return textOf(f.root.Get(configKey).Get(migrationKey)) }

// SetMigration sets what Migration gives.
func (f *File) SetMigration(step string) error {
	return f.edit(value.KeyPath(configKey, migrationKey), stringNode(step))
}

func textOf(node *yamldoc.Node) string {
	if node.IsNull() {
		return ""
	}
	return node.Text
}

func checkVersion(stack *yamldoc.Node) error {
	if stack == nil {
		return nil
	}
	version, id, _ := strings.Cut(stack.Text, ":")
	number, numbered := strings.CutPrefix(version, "v")
	switch {
	case version == formatVersion && id != "":
		return nil
	case version != formatVersion && numbered && strings.Trim(number, "0123456789") == "" && number >= "1":
		return diag.Errorf(stack.Pos, "a newer Corbel wrote this file (format %s; this one reads %s)", version, formatVersion).
			WithHint("Upgrade Corbel. The file was not changed.")
	}
	return diag.Errorf(stack.Pos, "%s must have the form %s:ID", stackKey, formatVersion).WithHint(restoreHint)
}

// isReserved reports whether a key is Corbel's. A project named corbel keeps the rest of its namespace.
func isReserved(projectName, fullKey string) bool {
	return fullKey == stackKey || fullKey == keyIDKey || fullKey == migrationKey || projectName != namespace && strings.HasPrefix(fullKey, namespace+":")
}

func errReserved(key string) error {
	return fmt.Errorf("config key %q is in the %s: namespace, which is reserved for Corbel's own settings", key, namespace)
}
