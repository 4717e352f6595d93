package tfstate

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/value"
)

// Step is a name, with the key that count or for_each gave it: a number, a string or null.
type Step struct {
	Name string
	Key  value.Value
}

func (s Step) String() string {
	if s.Key.IsNull() {
		return s.Name
	} else if s.Key.Kind() == value.KindString {
		return s.Name + "[" + strconv.Quote(s.Key.Text()) + "]"
	}
	return s.Name + "[" + s.Key.Text() + "]"
}

// Address names an instance.
type Address struct {
	Modules []Step
	Data    bool
	Type    string
	Step
}

func (a Address) String() string { return a.spell(Step.String) }

// Block is the address without any key: that of the block which declares all of the instances.
func (a Address) Block() string { return a.spell(func(s Step) string { return s.Name }) }

func (a Address) spell(step func(Step) string) string {
	var parts []string
	for _, module := range a.Modules {
		parts = append(parts, "module", step(module))
	}
	if a.Data {
		parts = append(parts, "data")
	}
	return strings.Join(append(parts, a.Type, step(a.Step)), ".")
}

// Provider names one configuration of a provider.
type Provider struct {
	// Source is [HOST/]NAMESPACE/TYPE, with no host for the two public registries.
	Source string
	// Modules are set for a configuration inside a module.
	Modules []Step
	Alias   Step
}

// Builtin is the Source of what Terraform itself serves.
const Builtin = "terraform.io/builtin/terraform"

const (
	namePattern   = `[\pL_][\pL\pN\pM_-]*`
	stepPattern   = `(` + namePattern + `)(?:\[(\d+|"(?:[^"\\]|\\.)*")\])?`
	sourcePattern = `[\w.:-]+/[\w-]+/[\w-]+`
)

func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	validName    = lazily(`^` + namePattern + `$`)
	moduleStep   = lazily(`^module\.` + stepPattern + `(?:\.|$)`)
	providerTail = lazily(`^provider\["(` + sourcePattern + `)"\](?:\.` + stepPattern + `)?$`)
)

func (r storedResource) address() (Address, error) {
	modules, rest := parseModules(r.Module)
	switch {
	case rest != "":
		return Address{}, fmt.Errorf("%.80q is not the address of a module", r.Module)
	case r.Mode != "managed" && r.Mode != "data":
		return Address{}, fmt.Errorf("its mode %.20q is unknown", r.Mode)
	case !validName().MatchString(r.Type) || !validName().MatchString(r.Name):
		return Address{}, errors.New("its type or name is missing or invalid")
	}
	return Address{Modules: modules, Data: r.Mode == "data", Type: r.Type, Step: Step{Name: r.Name}}, nil
}

func parseModules(text string) (modules []Step, rest string) {
	for {
		match := moduleStep().FindStringSubmatch(text)
		if match == nil {
			return modules, text
		}
		modules, text = append(modules, newStep(match[1], match[2])), text[len(match[0]):]
	}
}

func newStep(name, key string) Step {
	if text, err := strconv.Unquote(key); err == nil {
		return Step{name, value.String(text)}
	}
	index, _ := value.ParseNumber(key) // null for no key
	return Step{name, index}
}

func parseProvider(text string) (Provider, error) {
	modules, rest := parseModules(text)
	match := providerTail().FindStringSubmatch(rest)
	if strings.HasPrefix(rest, "provider.") || (match != nil && strings.Contains(match[1], "/-/")) {
		return Provider{}, errors.New("its provider has no namespace, as before Terraform 0.13; `state replace-provider` gives it one")
	} else if match == nil {
		return Provider{}, fmt.Errorf("%.80q is not the address of a provider", text)
	}
	return Provider{Source: shortSource(match[1]), Modules: modules, Alias: newStep(match[2], match[3])}, nil
}

func shortSource(source string) string {
	return strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(source), "registry.terraform.io/"), "registry.opentofu.org/")
}
