package simulation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/callpolicy"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

const (
	componentType = "app:index:Group"
	providerType  = "pulumi:providers:cloud"
)

// wish is one resource of a random program.
type wish struct {
	// who names it for life, whatever its URN.
	who, typ string
	renames  int
	// values holds its plain inputs, and the options import, get and trigger.
	values map[string]string
	// links leads from an input or an option to an earlier wish.
	links map[string]string
	// switches holds the options that are on.
	switches map[string]bool
	order    *bool
}

func (x *wish) name() string { return x.who + strings.Repeat("x", x.renames) }

func (x *wish) String() string {
	parts := []string{x.name()}
	for _, key := range slices.Sorted(maps.Keys(x.values)) {
		parts = append(parts, key+"="+x.values[key])
	}
	for _, key := range slices.Sorted(maps.Keys(x.links)) {
		parts = append(parts, key+"→"+x.links[key])
	}
	if parts = append(parts, slices.Sorted(maps.Keys(x.switches))...); x.order != nil {
		parts = append(parts, fmt.Sprint("deleteBeforeReplace=", *x.order))
	}
	return strings.Join(parts, " ")
}

func (w *world) wishOf(who string) *wish {
	if at := slices.IndexFunc(w.wishes, func(x *wish) bool { return x.who == who }); at >= 0 {
		return w.wishes[at]
	}
	return nil
}

// has reports whether a wish sets an option, or inherits it.
func (w *world) has(x *wish, option string) bool {
	return x != nil && (x.switches[option] || w.has(w.wishOf(x.links["parent"]), option))
}

// linkOf is where a wish's link leads. A child is in what its parent is in, as it inherits deletedWith.
func (w *world) linkOf(x *wish, link string) string {
	if x == nil {
		return ""
	} else if x.links[link] == "" && link == "in" {
		return w.linkOf(w.wishOf(x.links["parent"]), link)
	}
	return x.links[link]
}

// script declares a world's wishes: one after another, or each as soon as it can.
type script struct {
	*world
	concurrent bool
}

func (s script) Run(ctx context.Context, monitor program.Monitor) error {
	root, err := monitor.Register(ctx, program.Goal{Type: urn.StackType, Name: "shop-dev"})
	if err != nil {
		return err
	}
	results := map[string]func() (program.Result, error){}
	for _, x := range s.wishes {
		results[x.who] = sync.OnceValues(func() (result program.Result, err error) {
			linked := map[string]program.Result{}
			for _, link := range linkNames {
				if who := s.linkOf(x, link); who != "" {
					if linked[link], err = results[who](); err != nil {
						return result, err
					}
				}
			}
			goal, err := s.goalOf(x, linked, monitor.Info().Preview)
			if err != nil {
				return result, err
			}
			return monitor.Register(ctx, goal)
		})
	}
	var all sync.WaitGroup
	for _, x := range s.wishes {
		if s.concurrent {
			all.Go(func() { _, _ = results[x.who]() }) // read below
		}
	}
	for _, x := range s.wishes {
		if _, failure := results[x.who](); err == nil || errors.Is(failure, errInjected) {
			err = failure
		}
	}
	all.Wait()
	return errors.Join(err, monitor.RegisterOutputs(ctx, root.URN, value.Map()))
}

func (w *world) goalOf(x *wish, linked map[string]program.Result, preview bool) (program.Goal, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !preview && w.run.strikes(programFaults) != "" {
		return program.Goal{}, errInjected
	}
	goal := program.Goal{Type: x.typ, Name: x.name(), Custom: x.typ != componentType, Inputs: value.Map()}
	goal.Parent, goal.Provider, goal.DeleteBeforeReplace = linked["parent"].URN, linked["provider"].URN, x.order
	for key, text := range x.values {
		switch v := value.String(text); key {
		case "import":
			goal.Import = v
		case "get":
			goal.Get = v
		case "trigger":
			goal.ReplacementTrigger = v
		default:
			goal.Inputs = goal.Inputs.With(key, v)
		}
	}
	for link, target := range linked {
		id := target.ID.From(value.Origin{Resource: target.URN, Output: "id"})
		switch {
		case link == "dependsOn":
			goal.DependsOn = []urn.URN{target.URN}
		case link == "replaceWith":
			goal.ReplaceWith = []urn.URN{target.URN}
		case x.typ != thingType:
		case link == "say" && id.IsUnknown():
			goal.Inputs = goal.Inputs.With(link, value.Unknown().MadeFrom(id))
		case link == "say":
			goal.Inputs = goal.Inputs.With(link, value.String("at "+id.Text()).MadeFrom(id).Secret())
		case slices.Contains(references, link):
			goal.Inputs = goal.Inputs.With(link, id)
		}
	}
	if x.links["in"] != "" {
		goal.DeletedWith = linked["in"].URN
	}
	if !goal.Get.IsNull() {
		goal.Inputs = value.Map()
	}
	for option := range x.switches {
		switch option {
		case "protect":
			goal.Protect = new(true)
		case "retain":
			goal.RetainOnDelete = new(true)
		case "ignoreChanges":
			goal.IgnoreChanges = []value.Path{value.KeyPath("size"), value.KeyPath("zone")}
		case "replaceOnChanges":
			goal.ReplaceOnChanges = []value.Path{value.KeyPath("size"), value.KeyPath("about")}
		case "retry":
			goal.Retry = callpolicy.Retry{Attempts: 2, Delay: time.Nanosecond, MaxDelay: time.Nanosecond}
		case "secretOutputs":
			goal.AdditionalSecretOutputs = []string{"size"}
		}
	}
	// A wish that is renamed or moved has an alias for each URN that it has had.
	self := urn.New("dev", "shop", goal.Parent, goal.Type, goal.Name)
	for _, former := range w.known[x.who] {
		if former != self {
			goal.Aliases = append(goal.Aliases, program.Alias{URN: former})
		}
	}
	if len(goal.Aliases) == len(w.known[x.who]) {
		w.known[x.who] = append(w.known[x.who], self)
	}
	return goal, nil
}
