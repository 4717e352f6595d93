package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// leastSuspicious is how many objects must be gone before the account is more likely wrong
// than they are.
const leastSuspicious = 3

const checkAccount = "Check the provider's credentials and configuration. If what is missing is really gone, run again with --accept-missing."

// survey is the reading of one provider's objects.
type survey struct {
	provider *state.Record
	via      *instance
	// reconfigured says that via has another configuration than the provider's record.
	reconfigured bool
	readings     []reading
	failed       bool
}

type reading struct {
	// now is nil for an object that is gone.
	prior, now *state.Record
	drift      sides
	err        error
}

// catchUp brings the state in line with the world before anything is planned: default
// providers take today's config, and objects are read if the user asks, if their provider's
// new config calls for it, or if that can settle a doubt.
func (r *run) catchUp(refresh bool) {
	var surveys []*survey
	for _, record := range r.state.Records() {
		if record.IsProvider() && len(r.state.Served(record)) > 0 {
			surveys = append(surveys, &survey{provider: record})
		}
	}
	unsure := r.unsure()
	var planning sync.WaitGroup
	for _, s := range surveys {
		planning.Go(func() {
			if err := r.planSurvey(s, unsure, refresh); err != nil {
				s.failed = true
				r.fail(nil, err)
			}
		})
	}
	planning.Wait()
	if err := r.conduct(surveys); err != nil || !r.healthy() {
		r.fail(nil, err)
		r.halt()
	}
}

// unsure finds the records whose operation in doubt a read can settle, and what goes with them.
func (r *run) unsure() map[state.Key]bool {
	unsure := map[state.Key]bool{}
	var add func(record *state.Record, withRiders bool)
	add = func(record *state.Record, withRiders bool) {
		unsure[record.Key] = true
		for _, user := range r.state.Users(record.URN) {
			if withRiders && user.DeletedWith == record.URN && !unsure[user.Key] {
				add(user, true)
			}
		}
	}
	for key, operation := range r.doubts {
		if operation.Action != state.Creating {
			add(r.state.Get(key), operation.Action == state.Deleting)
		}
	}
	return unsure
}

func (r *run) planSurvey(s *survey, unsure map[state.Key]bool, refresh bool) (err error) {
	if s.provider.URN.IsDefaultProvider() && !s.provider.Condemned && !r.mayBeAbandoned(s.provider) {
		if s.via, err = r.startProvider(s.provider, value.Null(), true); err != nil {
			return err
		}
		if err := r.refuseNewerState(s.provider, s.via.pkg); err != nil {
			return err
		}
		var replace []value.Path
		if s.reconfigured, replace, err = r.configChange(s.provider, s.via); err != nil {
			return err
		}
		if len(replace) > 0 { // the objects are where the recorded configuration reaches
			s.via, s.reconfigured = nil, false
		}
	} else if r.Kind != event.KindUpdate { // an update checks the version that its program asks for
		// A package that does not load is reported by whatever needs it.
		if pkg, missing := r.load(askedFor(s.provider)); missing == nil {
			if err := r.refuseNewerState(s.provider, pkg); err != nil {
				return err
			}
		}
	}
	all := s.reconfigured && s.via.pkg.Traits().ReadOnConfigChange
	r.mu.Lock()
	for _, record := range r.readable(s.provider) {
		if all || unsure[record.Key] || (refresh && r.scope.Selects(record.URN, record)) {
			s.readings = append(s.readings, reading{prior: record})
		}
	}
	r.mu.Unlock()
	if s.via == nil && len(s.readings) > 0 {
		s.via, err = r.recordedInstance(s.provider)
	}
	return err
}

// mayBeAbandoned reports whether a default provider has lost settings, as it does when they
// move to an explicit one. It then keeps its recorded ones unless the program asks for it.
func (r *run) mayBeAbandoned(provider *state.Record) bool {
	namespace, settings := urn.Package(provider.Type)+":", 0
	for _, field := range r.Config.Fields() {
		if strings.HasPrefix(field.Key, namespace) {
			settings++
		}
	}
	// A Pulumi plugin's inputs also say which plugin it is.
	return r.Kind == event.KindUpdate && settings < provider.Inputs.Without("version").Without("__internal").Len()
}

// readable lists the records with an object that a provider serves. The caller holds the lock.
func (r *run) readable(provider *state.Record) []*state.Record {
	return slices.DeleteFunc(r.state.Users(provider.URN), func(record *state.Record) bool {
		doubt := r.doubts[record.Key]
		return record.Provider != provider.Ref() || !record.HasObject() || (doubt != nil && doubt.Action == state.Creating)
	})
}

// readAfterConfigChange reads an explicit provider's objects with its new configuration.
func (r *run) readAfterConfigChange(provider *state.Record, via *instance) error {
	if !via.pkg.Traits().ReadOnConfigChange || via.config.ContainsUnknown() {
		return nil
	}
	held, release := r.hold(func() []*state.Record { return r.readable(provider) })
	defer release()
	s := &survey{provider: provider, via: via, reconfigured: true}
	for _, record := range held {
		s.readings = append(s.readings, reading{prior: record})
	}
	return r.conduct([]*survey{s})
}

// conduct reads, and records nothing until every survey has proved credible.
func (r *run) conduct(surveys []*survey) error {
	var reads sync.WaitGroup
	for _, s := range surveys {
		for i := range s.readings {
			reading := &s.readings[i]
			reads.Go(func() {
				if err := s.via.ready(r.ctx); err != nil {
					reading.err = r.providerFailed(s.via, err)
					return
				}
				reading.now, reading.drift, reading.err = r.read(reading.prior, s.via)
				r.Timings.Read(reading.prior.URN)
			})
		}
	}
	reads.Wait()
	interrupted := r.stopped()
	var refusals diag.List
	for _, s := range surveys {
		for _, reading := range s.readings {
			if reading.err != nil {
				s.failed = true
				r.fail(nil, about(reading.prior.URN, reading.err))
			}
		}
		refusals = append(refusals, r.distrust(s)...)
	}
	if interrupted {
		return errReported
	}
	var failure error
	if len(refusals) > 0 {
		if failure = refusals; !r.preview || r.Kind != event.KindRefresh { // that one goes on, to show what it found
			return failure
		}
	}
	for _, s := range surveys {
		if s.failed && failure == nil {
			failure = errReported
		}
		// New configuration counts only once every object has been seen through it.
		if !s.failed || !s.reconfigured {
			if err := r.recordSurvey(s); err != nil {
				return err
			}
		}
	}
	return failure
}

// read returns a record as its object is now, or nil if that is gone.
func (r *run) read(record *state.Record, via *instance) (*state.Record, sides, error) {
	var progress []byte
	if doubt := locked(r, func() *state.Operation { return r.state.PendingOn(record.Key) }); doubt != nil && doubt.Action != state.Creating {
		progress = doubt.Record.Native.Private
	}
	object, err := r.callerFor(via, record).read(record.Object(), progress)
	if r.AcceptMissing && errors.Is(err, providers.ErrMaybeGone) {
		err = nil
	}
	if err != nil || object == nil {
		return nil, sides{}, err
	}
	if object.Outputs.ContainsUnknown() || object.ID.Text() == "" {
		return nil, sides{}, errors.New("the provider returned an incomplete object")
	}
	if object.Inputs.IsNull() {
		object.Inputs = record.Inputs
	}
	marks := r.marker(record, record, via)
	found := marks.completeFound(record, *object)
	return found, driftOf(record, found, object, marks), nil
}

// distrust refuses a survey that looks like one of the wrong account.
func (r *run) distrust(s *survey) diag.List {
	r.mu.Lock()
	defer r.mu.Unlock()
	gone, read := 0, 0
	var guarded diag.List
	for _, reading := range s.readings {
		doubt := r.doubts[reading.prior.Key]
		if reading.err != nil || (doubt != nil && doubt.Action == state.Deleting) || (!r.Refresh && !s.reconfigured) {
			continue
		}
		if read++; reading.now != nil {
			continue
		}
		if gone++; r.MustFind {
			guarded = append(guarded, diag.Diagnostic{URN: reading.prior.URN, Message: "it was adopted, and its provider does not find it", Hint: checkAccount})
		} else if s.reconfigured && (reading.prior.Protect || !r.scope.Selects(reading.prior.URN, reading.prior)) {
			guarded = append(guarded, diag.Diagnostic{
				URN: reading.prior.URN, Message: "its provider's new configuration does not find it, and it is protected or outside this run's limits",
				Hint: checkAccount,
			})
		}
	}
	if r.AcceptMissing {
		return nil
	}
	if gone < leastSuspicious || gone*2 <= read {
		return guarded
	}
	return diag.List{{
		Message: fmt.Sprintf("the %s provider (%s) finds %d of its %d resources gone, which suggests another account, region or endpoint",
			urn.Package(s.provider.Type), s.provider.URN.Name(), gone, read),
		Hint: checkAccount,
	}}
}

func (r *run) recordSurvey(s *survey) error {
	for _, reading := range s.readings {
		if reading.err != nil {
			continue
		}
		prior := reading.prior
		if err := r.note(func() state.Entry { return r.readingEntry(reading) }); err != nil {
			return err
		}
		step := &event.Step{
			Op: event.Same, Refresh: true, URN: prior.URN, Type: prior.Type, Parent: prior.Parent, Prior: prior, Next: reading.now,
			Before: prior.Outputs, HideDiffs: prior.HideDiffs,
		}
		if reading.now == nil {
			step.Op = event.Delete
			if s.reconfigured {
				r.Report(diag.Diagnostic{
					Severity: diag.Warning, URN: prior.URN, Message: "its provider's new configuration does not find it",
					Hint: "If it still exists where the old configuration reached, Corbel stops tracking it there.",
				})
			}
		} else if reading.drift.show(step); reading.drift.differ() {
			step.Op = event.Update
		}
		r.finish(step)
	}
	if !s.reconfigured || !s.provider.URN.IsDefaultProvider() {
		return nil
	}
	next := configured(s.provider, s.via)
	next.Modified = now()
	if err := r.note(func() state.Entry { return r.put(next) }); err != nil {
		return err
	}
	r.finish(&event.Step{Op: event.Update, URN: next.URN, Type: next.Type, Prior: s.provider, Next: next, Before: s.provider.Inputs, After: next.Inputs})
	return nil
}

// readingEntry records a reading, and ends the doubt that it settles. The caller holds the lock.
func (r *run) readingEntry(reading reading) (entry state.Entry) {
	current, doubt := r.state.Get(reading.prior.Key), r.doubts[reading.prior.Key]
	if doubt != nil {
		entry.End = doubt.ID
		delete(r.doubts, current.Key)
	}
	switch {
	case reading.now == nil && doubt != nil && doubt.Record.PendingReplacement:
		entry.Put = []*state.Record{awaitingReplacement(current)}
	case reading.now == nil:
		entry.Remove = []state.Key{current.Key}
	default:
		// Edges come from the current record: an earlier reading may have removed their target.
		next := current.Copy()
		next.ID, next.Inputs, next.Outputs, next.Native = reading.now.ID, reading.now.Inputs, reading.now.Outputs, reading.now.Native
		if doubt != nil && doubt.Action == state.Updating {
			next = r.acyclic(withEdgesOf(next, r.state.PendingOn(next.Key).Record))
			next.InitErrors = []string{"an update was interrupted"}
		}
		if !next.SameAs(current) {
			next.Modified = now()
			entry.Put = []*state.Record{next}
		}
	}
	return entry
}
