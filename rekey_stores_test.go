//go:build unix

package corbel

import (
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

func TestAChangeOfProviderOnSharedStores(t *testing.T) {
	for name, start := range map[string]func(*testing.T) []string{
		"PostgreSQL": func(t *testing.T) []string {
			_, env := testenv.Postgres(t)
			return append(env, "CORBEL_BACKEND_URL=postgres:///postgres")
		},
		"S3": func(t *testing.T) []string {
			server := testenv.SeaweedFS(t)
			return append(server.Env, "CORBEL_BACKEND_URL=s3://"+server.Bucket)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			alice, k := newMember(t), newKeyed(t, start(t), "keyfile")
			s := k.open()
			present, past := k.present(s), k.past(s, 3)
			k.change(alice.url, alice.env)
			k.change(alice.url, alice.env)
			if s = k.open(alice.env); k.present(s) != present || k.past(s, 3) != past {
				t.Error("the change altered the state, the config or the history")
			}
			k.up(s, "third")
		})
	}
}
