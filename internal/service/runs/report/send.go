package report

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/client"
)

const (
	// interval also comes before the first report, so that a small update makes one in all.
	interval   = 400 * time.Millisecond
	heartbeat  = api.RunSilence / 4
	batchBytes = 1 << 20
	// An update's end waits only briefly. A plan or a check has no other record, and holds no lease.
	updatePatience, previewPatience = 2 * time.Second, 10 * time.Second
)

var (
	errLacking  = errors.New("the run has more to show than the service keeps, so some of it is left out")
	errReadOnly = errors.New("the token cannot report runs")
)

// Wait waits for the last report, and says why the service does not have all of the run.
// A token that may only read is no such reason.
func (r *Reporter) Wait() error {
	if r == nil || r.sent == nil {
		return nil
	}
	<-r.sent
	if refusal, refused := errors.AsType[*api.Error](r.failure); errors.Is(r.failure, errReadOnly) || (refused && refusal.Code == api.Forbidden) {
		return nil
	} else if r.failure == nil && r.lacking {
		return errLacking
	}
	return r.failure
}

// sender is what the goroutine that sends remembers.
type sender struct {
	*Reporter
	allowed bool
	// told and toldAt are of the last report that arrived.
	told   api.Run
	toldAt time.Time
	// took is how long that was on its way. A busy service gets fewer reports, and longer to answer.
	took atomic.Int64
}

func (s *sender) scaled(least time.Duration, times int64, most time.Duration) time.Duration {
	return min(max(least, time.Duration(times*s.took.Load())), most)
}

func (r *Reporter) send() {
	defer close(r.sent)
	ctx, giveUp := context.WithCancelCause(context.Background())
	defer giveUp(nil)
	s, patience := &sender{Reporter: r, allowed: !r.looksOnly()}, updatePatience
	if r.looksOnly() {
		patience = previewPatience
	}
	// Patience runs from the end of the run. Each report of a preview that arrives starts it again.
	arrived := make(chan struct{}, 1)
	go func() {
		select {
		case <-r.ended:
		case <-ctx.Done():
		}
		for ctx.Err() == nil {
			select {
			case <-arrived:
			case <-ctx.Done():
			case <-time.After(s.scaled(patience, 5, previewPatience)):
				giveUp(errors.New("the service does not answer"))
			}
		}
	}()
	for pause := interval; ; {
		select {
		case <-time.After(pause):
		case <-r.ended:
		}
		last, more, err := s.sendNext(ctx)
		switch {
		case ctx.Err() != nil && err != nil:
			r.stop(context.Cause(ctx))
			return
		case last && (err != nil || !more), err != nil && !mayPass(err):
			r.stop(err)
			return
		case err != nil:
			pause = min(2*max(pause, interval), heartbeat)
		case more:
			pause = 0
		default:
			pause = s.scaled(interval, 20, heartbeat)
		}
		if err == nil && r.looksOnly() && len(arrived) == 0 {
			arrived <- struct{}{}
		}
	}
}

// mayPass tells an outage from a refusal.
func mayPass(err error) bool {
	refusal, refused := errors.AsType[*api.Error](err)
	return !errors.Is(err, errReadOnly) && (!refused || slices.Contains([]api.Code{api.Unavailable, api.RateLimited, api.Internal}, refusal.Code))
}

func (r *Reporter) stop(failure error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed, r.queue, r.failure = true, nil, failure
}

// body is api.RunReport, with its events encoded.
type body struct {
	Run    api.Run           `json:"run"`
	First  int               `json:"first"`
	Events []json.RawMessage `json:"events"`
	Drift  *api.Drift        `json:"drift,omitempty"`
}

// sendNext sends what is due. last says that the run had ended by then.
func (s *sender) sendNext(ctx context.Context) (last, more bool, err error) {
	next, last, more := s.next()
	if len(next.Events) == 0 && reflect.DeepEqual(next.Run, s.told) && time.Since(s.toldAt) < heartbeat {
		return last, more, nil
	}
	request := client.Request{Method: http.MethodGet, Path: "/whoami", Until: time.Now(), Silence: heartbeat}
	if last && s.looksOnly() {
		request.Until = request.Until.Add(previewPatience)
	}
	if !s.allowed { // a refusal would go into the audit log
		var token api.Token
		if err := s.client.Call(ctx, request, &token); err != nil {
			return last, more, err
		}
		if s.allowed = token.Job != "" || token.Grants.Cover(api.Grant{Project: s.stack.Project, Role: api.Write}); !s.allowed {
			return last, more, errReadOnly
		}
	}
	request.Method, request.Path, request.Body = http.MethodPut, "/stacks/"+url.PathEscape(s.stack.ID)+"/runs/"+next.Run.ID, next
	asked := time.Now()
	if err := s.client.Call(ctx, request, nil); err != nil {
		return last, more, err
	}
	s.told, s.toldAt = next.Run, time.Now()
	s.took.Store(int64(time.Since(asked)))
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.queue[:len(next.Events)])
	s.queue = s.queue[len(next.Events):]
	return last, more, nil
}

// next holds back the run's end until the report that has its last event.
func (r *Reporter) next() (next body, last, more bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	count := 0
	for size := 0; count < len(r.queue) && size < batchBytes; count++ {
		size += len(r.queue[count])
	}
	next = body{Run: r.run, First: r.count - len(r.queue), Events: append([]json.RawMessage{}, r.queue[:count]...), Drift: r.drift}
	if last, more = r.run.Outcome != api.OutcomeRunning, count < len(r.queue); more {
		next.Run.Outcome, next.Run.Ended, next.Drift = api.OutcomeRunning, time.Time{}, nil
	}
	return next, last, more
}
