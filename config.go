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

	"github.com/corbel-iac/corbel/internal/config"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/value"
)

// ConfigKey is NAME or NAMESPACE:NAME. With Path it may go on into the value: tags.team, ports[0].
type ConfigKey struct {
	Key  string
	Path bool
}

// ConfigValue is a value to set, as a user would type it.
type ConfigValue struct {
	ConfigKey
	Text   string
	Secret bool
	// Type is "string", "bool", "int", "float" or "json". Without one, text stays text, except
	// that booleans and integers are recognised inside a path.
	Type string
	// Guard keeps a key that is stored as a secret one, and refuses text that looks like a
	// secret and would be stored in clear.
	Guard bool
}

var errNoConfigFiles = errors.New("the stacks of a project that has no files take no config file: use WithConfig")

// requireConfig refuses to read a config file that was named and is not there: a run would
// go ahead on defaults.
func (s *Stack) requireConfig() error {
	if err := s.requireProject(); err != nil {
		return err
	}
	if s.namedConfig && !s.config.Exists() {
		return fmt.Errorf("the config file %s does not exist", s.configPath)
	}
	return s.givenErr
}

// Config maps NAMESPACE:KEY to the stack's values, over the project's defaults. Where secrets
// are not asked for, each is an unknown value marked secret.
func (s *Stack) Config(secrets bool) (Value, error) {
	if err := s.requireConfig(); err != nil {
		return Value{}, err
	}
	cipher := secret.Locked
	if secrets {
		cipher = s.configCipher()
	}
	values, err := s.config.Values(cipher)
	values = s.given.Over(values)
	for _, declared := range s.project.Config {
		key := declared.FullKey(s.Project())
		set, found := values.Lookup(key)
		if !found {
			set = declared.Default
		}
		if found || (!set.IsNull() && !set.ContainsUnknown()) {
			values = values.With(key, set.SecretIf(declared.Secret))
		}
	}
	for key := range s.given {
		if set := values.Get(key); !secrets && set.ContainsSecret() {
			values = values.With(key, set.Transform(func(node Value) Value {
				if node.IsSecret() {
					return value.Unknown().Secret()
				}
				return node
			}))
		}
	}
	return values, err
}

// GetConfig returns one value, decrypted and marked.
func (s *Stack) GetConfig(key ConfigKey) (Value, error) {
	fullKey, rest, err := config.ParseKey(s.Project(), key.Key, key.Path)
	if err != nil {
		return Value{}, err
	}
	var found Value
	for _, secrets := range []bool{false, true} {
		values, err := s.Config(secrets)
		if err != nil {
			return Value{}, err
		}
		var set bool
		if found, set = values.At(append(value.KeyPath(fullKey), rest...)); !set {
			return Value{}, fmt.Errorf("configuration key '%s' not found for stack '%s'", key.Key, s.Name())
		}
		if !found.ContainsUnknown() {
			break
		}
	}
	return found, nil
}

// SetConfig sets all of the values, or none. A key that the project declares secret is
// always encrypted.
func (s *Stack) SetConfig(values ...ConfigValue) error {
	return s.editConfig(func() error {
		for _, given := range values {
			given.Secret = given.Secret || given.Guard && s.isSecretConfig(given.ConfigKey)
			v, err := given.parse()
			if err != nil {
				return fmt.Errorf("%s: %w", given.Key, err)
			}
			if err := s.setConfig(given.ConfigKey, v); err != nil {
				return err
			}
			if err := given.checkClear(); err != nil && !s.isSecretConfig(given.ConfigKey) {
				return err
			}
		}
		return nil
	})
}

func (s *Stack) isSecretConfig(key ConfigKey) bool {
	fullKey, rest, _ := config.ParseKey(s.Project(), key.Key, key.Path) // setting a bad key reports it
	values, _ := s.config.Values(secret.Locked)
	stored, _ := values.At(append(value.KeyPath(fullKey), rest...))
	return stored.ContainsSecret()
}

// checkClear says why the value must not be stored in clear.
func (c ConfigValue) checkClear() error {
	if !c.Guard || c.Secret || !looksSecret(c.Key, c.Text) {
		return nil
	}
	return diag.Errorf(diag.Pos{}, "the value of %s looks like a secret", c.Key).
		WithHint("Set it with `corbel config set`, adding --secret to encrypt it or --plaintext to store it in clear.")
}

// looksSecret guesses that text is random, and that its key names a credential. Text that
// people write has words; random text falls apart into short runs of one kind of character.
func looksSecret(key, text string) bool {
	name := key[strings.Index(key, ":")+1:]
	if !regexp.MustCompile(`(?i)pass|pwd|secret|token`).MatchString(name) {
		return false
	}
	text = text[:min(len(text), 64)]
	runs := regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+|[0-9]+|[!#$%&*+=?@^~]`).FindAllString(text, -1)
	length := len(strings.Join(runs, ""))
	return length >= 10 && length <= 3*len(runs)
}

func (c ConfigValue) parse() (v Value, err error) {
	switch c.Type {
	case "":
		if v = value.String(c.Text); c.Path && !c.Secret {
			v = config.Guess(c.Text)
		}
	case "string":
		v = value.String(c.Text)
	case "bool":
		if v = value.Bool(c.Text == "true"); v.Text() != c.Text {
			err = errors.New("a bool is true or false")
		}
	case "int", "float":
		if v, err = value.ParseNumber(c.Text); err == nil && c.Type == "int" && !v.IsInteger() {
			err = errors.New("an int has no fraction")
		}
	case "json":
		if v, err = value.ParseJSON([]byte(c.Text)); err != nil {
			err = errors.New("the value is not JSON")
		}
	default:
		err = fmt.Errorf("the type %q is not one of string, bool, int, float and json", c.Type)
	}
	return v.SecretIf(c.Secret), err
}

func (s *Stack) setConfig(key ConfigKey, v Value) error {
	fullKey, rest, err := config.ParseKey(s.Project(), key.Key, key.Path)
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(s.project.Config, func(d project.ConfigDecl) bool { return d.FullKey(s.Project()) == fullKey }); at >= 0 {
		declared := s.project.Config[at]
		if _, err := declared.Coerce(v); err != nil && len(rest) == 0 {
			s.workspace.report(diag.Warningf(declared.Pos, "%s is set, but no run will accept it: %v", key.Key, err))
		}
		v = v.SecretIf(declared.Secret)
	}
	if settings := s.config.Settings(); providerOf(settings).Type == "" && (v.ContainsSecret() || !s.namedConfig) {
		named := settingsOf(s.stored.Secrets)
		if named.StackID = settings.StackID; !s.namedConfig {
			named.StackID = s.stored.ID
		}
		s.config.SetSettings(named)
	}
	return s.config.Set(key.Key, key.Path, v, s.configCipher())
}

// RemoveConfig removes the keys that are set.
func (s *Stack) RemoveConfig(keys ...ConfigKey) error {
	return s.editConfig(func() error {
		for _, key := range keys {
			found, err := s.config.Remove(key.Key, key.Path)
			if err != nil {
				return err
			}
			if !found {
				s.workspace.report(diag.Warningf(diag.Pos{}, "%s was not set for stack '%s'", key.Key, s.Name()))
			}
		}
		return nil
	})
}

// CopyConfig copies one value, or with no key all, to another stack, under that stack's key.
func (s *Stack) CopyConfig(to *Stack, key ConfigKey) error {
	if err := s.requireConfig(); err != nil {
		return err
	}
	if to.stored.ID == s.stored.ID && to.configPath == s.configPath {
		return errors.New("config cannot be copied from a stack to itself")
	}
	return to.editConfig(func() error {
		if key.Key != "" {
			v, err := s.GetConfig(key)
			if err != nil {
				return err
			}
			return to.setConfig(key, v)
		}
		values, err := s.config.Values(s.configCipher())
		for _, field := range values.Fields() {
			if err == nil {
				err = to.setConfig(ConfigKey{Key: field.Key}, field.Value)
			}
		}
		return err
	})
}

// RefreshConfig makes the config file hold what the stack's latest run had. Only with force
// does it replace values.
func (s *Stack) RefreshConfig(ctx context.Context, force bool) error {
	updates, err := s.History(ctx, 0, true)
	if err != nil {
		return err
	}
	latest := slices.IndexFunc(updates, func(u Update) bool { return slices.Contains([]string{"update", "refresh", "destroy"}, u.Kind) })
	if latest < 0 {
		return fmt.Errorf("stack '%s' has had no run to take config from", s.Name())
	}
	return s.editConfig(func() error {
		present, err := s.config.Values(secret.Locked)
		if err == nil && present.Len() > 0 && !force {
			return diag.Errorf(s.config.Pos(""), "this file has values, which would be lost").WithHint("--force replaces them.")
		}
		for _, field := range present.Fields() {
			if err == nil {
				_, err = s.config.Remove(field.Key, false)
			}
		}
		for _, field := range updates[latest].Config.Fields() {
			if err == nil {
				err = s.setConfig(ConfigKey{Key: field.Key}, field.Value)
			}
		}
		return err
	})
}

// editConfig saves what change does to the config file, or else forgets it.
func (s *Stack) editConfig(change func() error) error {
	if err := s.requireProject(); err != nil {
		return err
	}
	if s.project.Inline {
		return config.ErrNoFile
	}
	err := change()
	if err == nil {
		err = errors.Join(os.MkdirAll(filepath.Dir(s.configPath), 0o777), s.config.Save())
	}
	if err != nil {
		if unchanged, loadErr := config.Load(s.configPath, s.config.Pos("").File, s.Project()); loadErr == nil {
			s.config = unchanged
		}
	}
	return err
}
