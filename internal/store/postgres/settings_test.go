package postgres

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/corbel-iac/corbel/internal/store"
)

func configOf(url string, env ...string) (*pgxpool.Config, error) {
	s, err := readSettings(url, env)
	if err != nil {
		return nil, err
	}
	return s.poolConfig()
}

func TestSettingsComeFromTheURLAndThenTheGivenEnvironment(t *testing.T) {
	for _, o := range options {
		if o.variable != "" {
			t.Setenv(o.variable, "the process's")
		}
	}
	t.Setenv("PGTZ", "the process's")
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, ".pgpass"), []byte("*:*:*:cy:filed\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	env := []string{"PGHOST=given", "PGPORT=7", "PGUSER=bob", "PGPASSWORD=old", `PGPASSWORD=it's \ new`, "PGDATABASE=theirs", "PGSSLMODE=disable"}
	type reached struct {
		host                     string
		port                     uint16
		user, password, database string
		tls                      bool
	}
	for _, c := range []struct {
		url  string
		env  []string
		want reached
	}{
		{"postgres://", env, reached{"given", 7, "bob", `it's \ new`, "theirs", false}},
		{"postgresql://ann:a%40b@db:6/ours?sslmode=require", env, reached{"db", 6, "ann", "a@b", "ours", true}},
		{"postgres:///ours?host=/run/db&user=ann&password=a+b", nil, reached{"/run/db", 5432, "ann", "a+b", "ours", false}},
		{"postgres://ann@[::1]", nil, reached{"::1", 5432, "ann", "", "ann", true}},
		{"postgres://ann@one:1,two:2/ours", nil, reached{"one", 1, "ann", "", "ours", true}},
		{"postgres://cy@db/ours", []string{"HOME=" + home}, reached{"db", 5432, "cy", "filed", "ours", true}},
	} {
		config, err := configOf(c.url, c.env...)
		if err != nil {
			t.Errorf("%s: %v", c.url, err)
			continue
		}
		k := config.ConnConfig
		if got := (reached{k.Host, k.Port, k.User, k.Password, k.Database, k.TLSConfig != nil}); got != c.want || len(k.RuntimeParams) != 3 {
			t.Errorf("%s gives %+v with %v, want %+v", c.url, got, k.RuntimeParams, c.want)
		}
	}
}

func TestBadSettingsAreRefusedWithoutThePassword(t *testing.T) {
	for url, want := range map[string]string{
		"postgres://ann:hunter2@db/x?sslmod=require":           `unknown option "sslmod"`,
		"postgres://ann:hunter2@db/x?table=state":              "Pulumi's own state",
		"postgres://ann:hunter2@db/x?sslmode=maybe":            "sslmode is invalid",
		"postgres://ann:it's%20hunter2@db:99999/x":             "invalid port",
		"postgres://ann:hunter2@db/x?pool_max_conns=0":         "pool_max_conns",
		"postgres://ann:hunter2@db/x?schema=a%22b":             "`schema` takes",
		"postgres://ann:hunter2@db/x?sslrootcert=/no/such.pem": "CA file",
		"postgres://ann:hunter2@/x":                            "names a host",
		"postgres://ann:12/hunter2@db/x":                       "not of the form",
		"postgres://ann:12?hunter2@db/x":                       "not of the form",
		"postgres://ann:12#hunter2@db/x":                       "not of the form",
		"postgres://ann:hunter2%zz@db/x":                       "not of the form",
		"postgres:ann:hunter2@db/x":                            "not of the form",
		"postgres://db/x?password=a&hunter2":                   "after the password",
	} {
		if _, err := configOf(url); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", url, err, want)
		}
	}
	if _, err := configOf("postgres://db/x", "PGSERVICE=team"); err == nil || !strings.Contains(err.Error(), "PGSERVICE") {
		t.Errorf("a service was ignored: %v", err)
	}
}

func TestABatchPastTheLimitIsRefusedUnsent(t *testing.T) {
	batch := store.Batch{Entries: slices.Repeat([][]byte{make([]byte, 1_000_000)}, 251)}
	if err := new(lease).Commit(t.Context(), batch); err == nil || !strings.Contains(err.Error(), "has 251 MB") {
		t.Errorf("got %v", err)
	}
}
