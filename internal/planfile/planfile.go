// Package planfile stores a preview so that a later run can be held to it. docs/plans.md has
// the format.
package planfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

const (
	format  = "corbel-plan"
	version = 1
	// MaxSize bounds a plan file, in bytes.
	MaxSize = 1 << 30
)

// Stack says which stack a plan is for.
type Stack struct {
	ID      string `json:"id"`
	Project string `json:"project"`
	Name    string `json:"name"`
}

// Limits are the options that a preview was made with, and that its apply takes over.
type Limits struct {
	plan.Selection
	Refresh       bool `json:"refresh,omitempty"`
	AcceptMissing bool `json:"acceptMissing,omitempty"`
}

// Plan is a plan file's meaning.
type Plan struct {
	Stack   Stack
	Created time.Time
	Limits  Limits
	Seed    []byte
	// Content comes from plan.Describe.
	Content value.Value
}

type stored struct {
	Format  string          `json:"format"`
	Version int             `json:"version"`
	Stack   Stack           `json:"stack"`
	Created time.Time       `json:"created"`
	Limits  Limits          `json:"limits"`
	Seed    string          `json:"seed"`
	Content json.RawMessage `json:"content"`
	Seal    string          `json:"seal,omitempty"`
}

// Encode seals a plan with its stack's key.
func Encode(p Plan, key value.Cipher) (data []byte, err error) {
	file := stored{Format: format, Version: version, Stack: p.Stack, Created: p.Created, Limits: p.Limits}
	if file.Seed, err = key.Seal(p.Seed); err != nil {
		return nil, err
	}
	if file.Content, err = (value.Codec{Cipher: key}).Encode(p.Content); err != nil {
		return nil, err
	}
	if data, err = json.Marshal(file); err != nil {
		return nil, err
	}
	sum, err := digest(data)
	if err != nil {
		return nil, err
	}
	if file.Seal, err = key.Seal(sum); err != nil {
		return nil, err
	}
	data, err = json.MarshalIndent(file, "", "  ")
	return append(data, '\n'), err
}

// digest covers all of a file but its seal, however that is spaced or ordered.
func digest(data []byte) ([]byte, error) {
	parsed, err := value.ParseJSON(data)
	if err != nil {
		return nil, err
	}
	canonical, err := value.Codec{}.Encode(parsed.Without("seal"))
	sum := sha256.Sum256(canonical)
	return sum[:], err
}

var errDamaged = errors.New("this plan is damaged, or has been edited")

// Decode opens a plan of the given stack. key is called only for one that claims to be that.
func Decode(data []byte, stack Stack, key func() (value.Cipher, error)) (Plan, error) {
	if len(data) > MaxSize {
		return Plan{}, fmt.Errorf("a plan has at most %d MiB", MaxSize>>20)
	}
	data, err := yamldoc.DecodeText(data)
	if err != nil {
		return Plan{}, fmt.Errorf("this is not a plan: %w", err)
	}
	if err := checkFormat(data); err != nil {
		return Plan{}, err
	}
	var file stored
	if err := json.Unmarshal(data, &file); err != nil {
		return Plan{}, errDamaged
	}
	if file.Stack != stack {
		return Plan{}, foreign(file.Stack, stack)
	}
	cipher, err := key()
	if err != nil {
		return Plan{}, err
	}
	p := Plan{Stack: file.Stack, Created: file.Created, Limits: file.Limits}
	sealed, sealErr := cipher.Open(file.Seal)
	sum, sumErr := digest(data)
	if sealErr != nil || sumErr != nil || !bytes.Equal(sealed, sum) {
		return Plan{}, errDamaged
	}
	if p.Seed, err = cipher.Open(file.Seed); err != nil {
		return Plan{}, errDamaged
	}
	p.Content, err = value.Codec{Cipher: cipher}.Decode(file.Content)
	return p, err
}

func checkFormat(data []byte) error {
	var head struct {
		Format   any             `json:"format"`
		Version  int             `json:"version"`
		Manifest json.RawMessage `json:"manifest"`
	}
	err := json.Unmarshal(data, &head)
	switch {
	case head.Format == format && head.Version > version:
		return diag.NewerFormat{Found: head.Version, Known: version}
	case head.Format == format && err == nil:
		return nil
	case head.Manifest != nil:
		return errors.New("this is Pulumi's file, not a plan of Corbel's")
	case bytes.Contains(data, []byte(`"`+format+`"`)):
		return errDamaged
	}
	return errors.New("this is not a plan of Corbel's")
}

func foreign(planned, actual Stack) error {
	if planned.Project == actual.Project && planned.Name == actual.Name {
		return fmt.Errorf("this plan is for another stack of the same name (id %q, and this one has %q)", planned.ID, actual.ID)
	}
	return fmt.Errorf("this plan is for the stack %q, not %q", planned.Project+"/"+planned.Name, actual.Project+"/"+actual.Name)
}
