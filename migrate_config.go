package corbel

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/config"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/migrate"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/value"
)

// A config file lives in a checkout, which may be thrown away with a step's edit in it. So the
// ledger keeps what steps have set, and the file says which step it has last seen.

// staleSetting is a key that a step has changed since the config file last saw one.
type staleSetting struct {
	key   string
	value Value
	set   bool
}

func keysOf(stale []staleSetting) string {
	keys := make([]string, len(stale))
	for i, setting := range stale {
		keys[i] = setting.key
	}
	return strings.Join(keys, ", ")
}

func (s *Stack) staleConfig(ledger *migrate.Ledger) (stale []staleSetting, err error) {
	seen := ledger.Seen(s.config.Migration())
	if ledger.LatestSetting().Compare(seen) <= 0 {
		return nil, nil
	}
	key, err := s.dataKey()
	if err != nil {
		return nil, err
	}
	values, err := s.config.Values(s.configCipher())
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(ledger.Config)) {
		stored := ledger.Config[name]
		setting := staleSetting{key: name, set: stored.Value != nil}
		if setting.value, err = (value.Codec{Cipher: key}).Decode(stored.Value); err != nil {
			return nil, err
		}
		fullKey, err := project.FullKey(s.Project(), name)
		if err != nil {
			return nil, err
		}
		if present, set := values.Lookup(fullKey); stored.Compare(seen) > 0 && (set != setting.set || !present.Identical(setting.value)) {
			stale = append(stale, setting)
		}
	}
	return stale, nil
}

func (s *Stack) checkConfigCurrent(ledger *migrate.Ledger) error {
	stale, err := s.staleConfig(ledger)
	if err != nil || len(stale) == 0 {
		return err
	}
	return diag.Errorf(s.config.Pos(""), "this file is from before a migration changed %s", keysOf(stale)).
		WithHint("`corbel migrate` brings it up to date. Commit it then.")
}

func (m *migrator) catchUpConfig(stale []staleSetting) error {
	s, latest := m.stack, m.ledger.LatestSetting()
	if latest.Compare(m.ledger.Seen(s.config.Migration())) <= 0 {
		return nil
	}
	return m.editConfig(latest, func() (err error) {
		for _, setting := range stale {
			if setting.set {
				err = s.setConfig(ConfigKey{Key: setting.key}, setting.value)
			} else {
				_, err = s.config.Remove(setting.key, false)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// editConfig saves a change, except in a dry run, as of the step at a position.
func (m *migrator) editConfig(at migrate.Position, change func() error) error {
	marked := func() error {
		if err := m.stack.config.SetMigration(at.String()); err != nil {
			return err
		}
		return change()
	}
	if m.options.DryRun {
		return marked()
	}
	return m.stack.editConfig(marked)
}

// Configure implements migrate.Stack. The ledger is written first, since the file can be made from it.
func (m *migrator) Configure(ctx context.Context, step migrate.Configure) error {
	s, at := m.stack, migrate.Position{Migration: m.migration.Number, Step: m.index + 1}
	return m.editConfig(at, func() error {
		fullKey, _, err := config.ParseKey(s.Project(), step.Key, step.Path)
		if err = errors.Join(err, m.configure(step)); err != nil {
			return err
		}
		setting := migrate.Setting{Position: at}
		if setting.Value, err = s.sealedSetting(fullKey); err != nil {
			return err
		}
		if m.ledger.Config == nil {
			m.ledger.Config = map[string]migrate.Setting{}
		}
		// Without the project's name, which `stack rename` can change.
		m.ledger.Config[strings.TrimPrefix(fullKey, s.Project()+":")] = setting
		return m.done(ctx)
	})
}

func (m *migrator) configure(step migrate.Configure) error {
	s, key := m.stack, ConfigKey{step.Key, step.Path}
	if step.Remove {
		_, err := s.config.Remove(key.Key, key.Path)
		return err
	}
	v, err := m.valueOf(step.Value)
	if err = errors.Join(err, m.checkStep(step)); err != nil {
		return err
	}
	return s.setConfig(key, v.SecretIf(step.Secret || s.isSecretConfig(key)))
}

// sealedSetting is the config file's value for a key, under the data key, or nil if it has none.
func (s *Stack) sealedSetting(fullKey string) (json.RawMessage, error) {
	values, err := s.config.Values(s.configCipher())
	v, set := values.Lookup(fullKey)
	if err != nil || !set {
		return nil, err
	}
	key, err := s.dataKey()
	if err != nil {
		return nil, err
	}
	return value.Codec{Cipher: key}.Encode(v)
}

// checkStep refuses a step whose variable is missing, or that has a secret in clear.
func (m *migrator) checkStep(action migrate.Action) (err error) {
	s := m.stack
	var source migrate.Source
	switch step := action.(type) {
	case migrate.Import:
		source = step.ID
	case migrate.Configure:
		fullKey, _, _ := config.ParseKey(s.Project(), step.Key, step.Path) // the file's parser has checked it
		declaredSecret := slices.ContainsFunc(s.project.Config, func(d project.ConfigDecl) bool { return d.Secret && d.FullKey(s.Project()) == fullKey })
		if source = step.Value; !source.Literal.IsNull() && (declaredSecret || s.isSecretConfig(ConfigKey{step.Key, step.Path})) {
			return diag.Errorf(diag.Pos{}, "%s is a secret, and cannot be written in a migration", step.Key).WithHint(migrate.SecretAdvice)
		}
	}
	if source.Env != "" {
		_, err = m.valueOf(source)
	}
	return err
}

func (m *migrator) valueOf(source migrate.Source) (Value, error) {
	switch {
	case source.Env != "":
		text := m.stack.workspace.getenv(source.Env)
		if text == "" {
			return Value{}, fmt.Errorf("the environment variable %s is empty or not set", source.Env)
		}
		return value.String(text), nil
	case source.Output != "":
		v, found := m.current.Outputs().Lookup(source.Output)
		if !found {
			return v, fmt.Errorf("the stack has no output %q", source.Output)
		}
		return v.WithoutOrigins(), nil
	case source.Config != "":
		return m.stack.GetConfig(ConfigKey{Key: source.Config})
	}
	return source.Literal, nil
}

// warnOfSkippedConfig catches a config file that holds a stage which a skipped migration would end.
func (s *Stack) warnOfSkippedConfig(migration *migrate.Migration) {
	for _, step := range migration.Steps {
		if change, ok := step.Action.(migrate.Configure); ok {
			fullKey, _, _ := config.ParseKey(s.Project(), change.Key, change.Path) // the file's parser has checked it
			if pos := s.config.Pos(fullKey); pos.Line > 0 && s.config.Migration() != "" {
				s.workspace.report(diag.Warningf(pos, "this key keeps its value, though %s, which is skipped, would %s", migration.Name, step))
			}
		}
	}
}
