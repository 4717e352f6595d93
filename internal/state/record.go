// Package state holds what Corbel remembers of a stack: records, the journal entries that
// change them, the fold from one to the other, and the integrity check. It does no I/O.
package state

import (
	"bytes"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/corbel-iac/corbel/internal/callpolicy"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Key identifies a record within its stack. A resource keeps its key through renames and
// replacements.
type Key uint64

// Record is one tracked object. A record that is part of a State is never changed: edit a Copy.
type Record struct {
	Key    Key
	URN    urn.URN
	Type   string
	Custom bool
	ID     value.Value // null for a component

	Inputs, Outputs value.Value
	Native          providers.Native
	// Sources names, by input path, the output that an input is an exact copy of.
	Sources map[string]value.Origin

	Parent               urn.URN
	Provider             urn.ProviderRef
	Dependencies         []urn.URN
	PropertyDependencies map[string][]urn.URN
	DeletedWith          urn.URN
	ReplaceWith          []urn.URN
	// Generation counts this resource's replacements. Follows holds the generation of
	// DeletedWith and each of ReplaceWith as this object knew it, so that a knock-on
	// replacement survives a run that stops halfway.
	Generation int
	Follows    map[urn.URN]int

	// Condemned marks the old object of a replacement, which awaits deletion.
	Condemned bool
	// PendingReplacement marks an object that was deleted and awaits creation.
	PendingReplacement bool
	// External marks an object that is only read, and never deleted.
	External bool
	// Taint forces a replacement. InitErrors say why the last change was left unfinished.
	Taint      bool
	InitErrors []string
	ImportID   value.Value

	Protect, RetainOnDelete                    bool
	DeleteBeforeReplace                        *bool
	ReplacementTrigger                         value.Value
	IgnoreChanges, ReplaceOnChanges, HideDiffs []value.Path
	AdditionalSecretOutputs                    []string
	Aliases                                    []urn.URN
	Timeouts                                   providers.Timeouts
	Retry                                      callpolicy.Retry

	// Hooks binds the program's hooks, by name.
	Hooks map[HookPoint][]string

	// Package is set on providers only.
	Package Package

	Created, Modified time.Time
}

// HookPoint is a moment at which hooks run, under Pulumi's name for it.
type HookPoint string

// The points.
const (
	BeforeCreate HookPoint = "BeforeCreate"
	AfterCreate  HookPoint = "AfterCreate"
	BeforeUpdate HookPoint = "BeforeUpdate"
	AfterUpdate  HookPoint = "AfterUpdate"
	BeforeDelete HookPoint = "BeforeDelete"
	AfterDelete  HookPoint = "AfterDelete"
	OnError      HookPoint = "OnError"
)

// Package says what implements a provider, and how it was asked for.
type Package struct {
	providers.Implementation
	// AskedVersion and DownloadURL are the resource options that picked it.
	AskedVersion   string            `json:"askedVersion,omitempty"`
	DownloadURL    string            `json:"downloadURL,omitempty"`
	Plugin         providers.Plugin  `json:"plugin,omitzero"`
	EnvVarMappings map[string]string `json:"envVarMappings,omitempty"`
}

// Copy returns a record to edit. Replace its slices and maps instead of changing them.
func (r *Record) Copy() *Record {
	c := *r
	return &c
}

// IsProvider reports whether the record is a provider's.
func (r *Record) IsProvider() bool { return urn.IsProviderType(r.Type) }

// IsRoot reports whether the record is the stack's own.
func (r *Record) IsRoot() bool { return r.Type == urn.StackType && r.Parent == "" }

// HasObject reports whether a provider has a real object for the record.
func (r *Record) HasObject() bool { return r.Custom && !r.IsProvider() && !r.PendingReplacement }

// Ref is the reference to a provider's record.
func (r *Record) Ref() urn.ProviderRef { return urn.ProviderRef{URN: r.URN, ID: r.ID.Text()} }

// Object is the record as its provider knows it.
func (r *Record) Object() *providers.Object {
	return &providers.Object{
		Type: r.Type, ID: r.ID, Inputs: r.Inputs, Outputs: r.Outputs, Native: r.Native, Incomplete: len(r.InitErrors) > 0,
	}
}

// Needs lists, sorted, every resource that the record has an edge to.
func (r *Record) Needs() []urn.URN {
	needs := slices.Concat([]urn.URN{r.Parent, r.Provider.URN, r.DeletedWith}, r.Dependencies, r.ReplaceWith)
	for _, dependencies := range r.PropertyDependencies {
		needs = append(needs, dependencies...)
	}
	slices.Sort(needs)
	return slices.DeleteFunc(slices.Compact(needs), func(u urn.URN) bool { return u == "" })
}

// Relinked returns a copy with each edge led through change. An empty result drops the edge.
func (r *Record) Relinked(change func(urn.URN) urn.URN) *Record {
	one := func(u urn.URN) urn.URN {
		if u == "" {
			return ""
		}
		return change(u)
	}
	many := func(urns []urn.URN) (changed []urn.URN) {
		for _, u := range urns {
			if u = one(u); u != "" {
				changed = append(changed, u)
			}
		}
		slices.Sort(changed)
		return slices.Compact(changed)
	}
	c := r.Copy()
	c.Parent, c.Provider.URN, c.DeletedWith = one(r.Parent), one(r.Provider.URN), one(r.DeletedWith)
	c.Dependencies, c.ReplaceWith = many(r.Dependencies), many(r.ReplaceWith)
	c.PropertyDependencies, c.Sources, c.Follows = maps.Clone(r.PropertyDependencies), maps.Clone(r.Sources), nil
	for property, dependencies := range r.PropertyDependencies {
		if c.PropertyDependencies[property] = many(dependencies); c.PropertyDependencies[property] == nil {
			delete(c.PropertyDependencies, property)
		}
	}
	for path, source := range r.Sources {
		source.Resource = one(source.Resource)
		if c.Sources[path] = source; source.Resource == "" {
			delete(c.Sources, path)
		}
	}
	for followed, generation := range r.Follows {
		if followed = one(followed); followed != "" {
			if c.Follows == nil {
				c.Follows = map[urn.URN]int{}
			}
			c.Follows[followed] = generation
		}
	}
	return c
}

// SameAs reports whether storing other in r's place would change nothing.
func (r *Record) SameAs(other *Record) bool {
	samePath := func(a, b value.Path) bool { return slices.Equal(a, b) }
	return r.Key == other.Key && r.URN == other.URN && r.Type == other.Type && r.Custom == other.Custom &&
		r.ID.Identical(other.ID) && r.Inputs.Identical(other.Inputs) && r.Outputs.Identical(other.Outputs) &&
		r.Native.SchemaVersion == other.Native.SchemaVersion && bytes.Equal(r.Native.State, other.Native.State) &&
		bytes.Equal(r.Native.Private, other.Native.Private) && maps.Equal(r.Sources, other.Sources) &&
		r.Parent == other.Parent && r.Provider == other.Provider && slices.Equal(r.Dependencies, other.Dependencies) &&
		maps.EqualFunc(r.PropertyDependencies, other.PropertyDependencies, slices.Equal) &&
		r.DeletedWith == other.DeletedWith && slices.Equal(r.ReplaceWith, other.ReplaceWith) &&
		r.Generation == other.Generation && maps.Equal(r.Follows, other.Follows) &&
		r.Condemned == other.Condemned && r.PendingReplacement == other.PendingReplacement && r.External == other.External &&
		r.Taint == other.Taint && slices.Equal(r.InitErrors, other.InitErrors) && r.ImportID.Identical(other.ImportID) &&
		r.Protect == other.Protect && r.RetainOnDelete == other.RetainOnDelete &&
		reflect.DeepEqual(r.DeleteBeforeReplace, other.DeleteBeforeReplace) &&
		r.ReplacementTrigger.Identical(other.ReplacementTrigger) &&
		slices.EqualFunc(r.IgnoreChanges, other.IgnoreChanges, samePath) &&
		slices.EqualFunc(r.ReplaceOnChanges, other.ReplaceOnChanges, samePath) &&
		slices.EqualFunc(r.HideDiffs, other.HideDiffs, samePath) &&
		slices.Equal(r.AdditionalSecretOutputs, other.AdditionalSecretOutputs) && slices.Equal(r.Aliases, other.Aliases) &&
		r.Timeouts == other.Timeouts && r.Retry.Equal(other.Retry) && r.Package.Implementation == other.Package.Implementation &&
		r.Package.AskedVersion == other.Package.AskedVersion && r.Package.DownloadURL == other.Package.DownloadURL &&
		maps.Equal(r.Package.EnvVarMappings, other.Package.EnvVarMappings) &&
		r.Package.Plugin == other.Package.Plugin && maps.EqualFunc(r.Hooks, other.Hooks, slices.Equal) &&
		r.Created.Equal(other.Created) && r.Modified.Equal(other.Modified)
}
