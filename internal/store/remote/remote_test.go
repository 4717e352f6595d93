package remote_test

import (
	"context"
	"testing"

	"github.com/corbel-iac/corbel/internal/server"
	"github.com/corbel-iac/corbel/internal/server/servertest"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/store/remote"
	"github.com/corbel-iac/corbel/internal/store/storetest"
)

func open(ctx context.Context, address string) (store.Store, error) { return remote.Open(ctx, address, nil) }

func TestMain(m *testing.M) { storetest.Backend{Open: open}.Main(m) }

func TestConformanceOnSQLite(t *testing.T) {
	t.Parallel()
	storetest.Backend{Open: open, New: func(t *testing.T) string {
		service := servertest.Start(t, server.Options{})
		return service.Backend(service.Token("*=write"))
	}}.Run(t)
}
