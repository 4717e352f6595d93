package watch

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/service/api"
)

// Follower reads a service's notices as they come.
type Follower struct {
	// Call calls a route of the service.
	Call func(ctx context.Context, method, path string, request, answer any) error
	// Project, StackID and Types, if set, pick notices.
	Project, StackID string
	Types            []string
	// After, if set, is the ID of the last notice to pass over. Otherwise that is the latest.
	After *int64
	// Began is called once the start is fixed. Away is called with the cause when the service
	// stops answering, and with nil when it is back.
	Began func(after int64)
	Away  func(error)
}

// Follow gives each notice once, in order, until each returns false, ctx ends or the service refuses.
// Once it has begun, it waits out any absence of the service.
func (f Follower) Follow(ctx context.Context, each func(api.Notice) bool) error {
	query := url.Values{"project": {f.Project}, "stack": {f.StackID}, "types": {strings.Join(f.Types, ",")}}
	if f.After != nil {
		query.Set("after", strconv.FormatInt(*f.After, 10))
	}
	var page api.Notices
	if err := f.Call(ctx, http.MethodGet, "/notices?"+query.Encode(), nil, &page); err != nil {
		return err
	}
	if f.After == nil {
		f.After = new(page.Next)
	}
	f.Began(*f.After)
	for {
		for _, notice := range page.Notices {
			if !each(notice) {
				return nil
			}
		}
		query.Set("after", strconv.FormatInt(page.Next, 10))
		var err error
		if page, err = f.next(ctx, query); err != nil {
			return err
		}
	}
}

func (f Follower) next(ctx context.Context, query url.Values) (api.Notices, error) {
	query.Set("wait", strconv.Itoa(api.LongestWait))
	for away := false; ; away = true {
		var page api.Notices
		err := f.Call(ctx, http.MethodGet, "/notices?"+query.Encode(), nil, &page)
		refusal, refused := errors.AsType[*api.Error](err)
		switch {
		case err == nil && away:
			f.Away(nil)
			return page, nil
		case err == nil || ctx.Err() != nil || (refused && refusal.Code != api.RateLimited && refusal.Code.Status() < http.StatusInternalServerError):
			return page, err
		case !away:
			f.Away(err)
			query.Del("wait") // so that its return is seen at once
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
		}
	}
}
