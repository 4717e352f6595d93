package worker

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/service/access"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/client"
	"github.com/corbel-iac/corbel/internal/service/database"
	"github.com/corbel-iac/corbel/internal/service/jobs"
)

// Join is Work, on the queue in the service's database.
func (w *Worker) Join(ctx context.Context, store string, options jobs.WorkOptions) error {
	db, err := database.Open(ctx, store, w.env)
	if err != nil {
		return err
	}
	queue, err := jobs.Open(ctx, db)
	if err != nil {
		return errors.Join(err, db.Close())
	}
	if err = w.checkService(ctx, db); err == nil {
		err = w.Work(ctx, queue, options)
	}
	return errors.Join(err, queue.Close(), db.Close())
}

// checkService calls the service as a job would, with a token from db that may do nothing.
// A worker that is set up wrongly would otherwise look well, and get no job or fail each.
func (w *Worker) checkService(ctx context.Context, db *database.DB) error {
	issued, err := access.Issue(ctx, db, api.Token{Name: "a worker's start", Grants: api.Grants{}, Job: "none"}, time.Minute)
	if err != nil {
		return err
	}
	address, err := url.Parse(w.config.Service)
	if err != nil {
		return err
	}
	address.User = url.User(issued.Secret)
	service, err := client.New(address.String(), append(slices.Clip(w.env), "CORBEL_CA_FILE="+w.config.caFile))
	if err != nil {
		return err
	}
	defer service.Close()
	err = service.Call(ctx, client.Request{Method: http.MethodGet, Path: "/whoami"}, nil)
	if refusal, refused := errors.AsType[*api.Error](err); refused && refusal.Code == api.Unauthorized {
		return diag.Errorf(diag.Pos{File: w.config.name}, "the service at %s does not use this worker's database", service.URL()).
			WithHint("Give the worker the same --store as `corbel serve`, with the same schema.")
	} else if err != nil {
		return diag.Errorf(diag.Pos{File: w.config.name}, "jobs could not reach their service: %v", diag.From(err)[0].Message).
			WithHint("Start the service first, and check `service` and `caFile`.")
	}
	return nil
}
