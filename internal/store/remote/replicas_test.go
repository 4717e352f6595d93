//go:build unix

package remote_test

import (
	"fmt"
	"testing"

	"github.com/corbel-iac/corbel/internal/server"
	"github.com/corbel-iac/corbel/internal/server/servertest"
	"github.com/corbel-iac/corbel/internal/store/storetest"
	"github.com/corbel-iac/corbel/internal/testenv"
)

func TestConformanceOnTwoReplicasThatLoseAnswers(t *testing.T) {
	t.Parallel()
	database, made := testenv.StartPostgres(t, "fsync=off"), 0
	storetest.Backend{Open: open, New: func(t *testing.T) string {
		made++
		options := server.Options{Store: fmt.Sprint(database.URL(), "&schema=s", made)}
		return backend(t, true, servertest.Start(t, options), servertest.Start(t, options))
	}}.Run(t)
}
