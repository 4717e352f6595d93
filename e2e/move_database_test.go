//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

// shop is the move-database example, deployed as it was before its migrations.
type shop struct {
	site
	psql string
	// orders is a digest of every row.
	orders string
	// killedAt holds the lines of output at which a run has been killed.
	killedAt map[string]bool
}

const ordersDigest = "SELECT count(*), md5(string_agg(o::text, ',' ORDER BY id)) FROM orders o"

var (
	shopMigrations = []string{"001-create.yaml", "002-copy-and-switch.yaml", "003-drop.yaml"}
	// killPoint is the start of a step, or of a call that changes something.
	killPoint = regexp.MustCompile(`(?m)^\S+, step \d of \d|\S+ \(\S+\): (creating|updating|deleting)`)
)

func newShop(t *testing.T) shop {
	u := example(t, "move-database")
	bin, env := testenv.Postgres(t)
	// conda-forge files the provider under hashicorp.
	packaged, _ := filepath.Glob(filepath.Join(testenv.Mirror(t, "postgresql"), "*", "*", "postgresql"))
	mirror := t.TempDir()
	s := shop{psql: filepath.Join(bin, "psql"), killedAt: map[string]bool{}}
	s.user = u.with(append(env, "CORBEL_PLUGIN_PATH="+mirror, "TMPDIR="+os.TempDir(), "PATH="+bin+":"+os.Getenv("PATH"))...)
	s.must(os.MkdirAll(filepath.Join(mirror, "registry.terraform.io", "cyrilgdn"), 0o755))
	s.must(os.Symlink(packaged[0], filepath.Join(mirror, "registry.terraform.io", "cyrilgdn", "postgresql")))
	for _, name := range shopMigrations {
		s.must(os.Rename(filepath.Join(s.dir, "migrations", name), filepath.Join(s.dir, name)))
	}
	s.run("up", "--yes", "--config", "stage=old")
	s.query("shop_dev", "CREATE TABLE orders (id serial PRIMARY KEY, item text); INSERT INTO orders (item) SELECT md5(n::text) FROM generate_series(1, 20000) n")
	s.orders = s.query("shop_dev", ordersDigest)
	return s
}

func (s shop) query(database, sql string) string {
	s.t.Helper()
	cmd := exec.Command(s.psql, "-XAt", "-d", database, "-c", sql)
	cmd.Env = s.env
	output, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", sql, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (s shop) databases() string {
	return s.query("postgres", "SELECT string_agg(datname, ' ' ORDER BY datname) FROM pg_database WHERE datname LIKE 'shop%'")
}

// intact checks the database that the application uses.
func (s shop) intact() {
	s.t.Helper()
	live := strings.TrimSpace(strings.TrimPrefix(s.read("out/dev.env"), "PGDATABASE="))
	s.equal("the orders in "+live, s.query(live, ordersDigest), s.orders)
}

func (s shop) release(names ...string) {
	for _, name := range names {
		s.must(os.Rename(filepath.Join(s.dir, name), filepath.Join(s.dir, "migrations", name)))
	}
	s.try("up", "--yes").exits(1).says("pending migration")
}

// migrateThroughKills kills a run at each point where none has been killed, until one ends.
func (s shop) migrateThroughKills(afterKill func()) {
	for {
		j, point := s.start("migrate", "--yes"), ""
		j.until("a step or the end", func() bool {
			ended := j.ended()
			points := slices.DeleteFunc(killPoint.FindAllString(j.printed(), -1), func(line string) bool { return s.killedAt[line] })
			if len(points) > 0 {
				point = points[0]
			}
			return ended || point != ""
		})
		if point == "" {
			j.wait().exits(0)
			return
		}
		j.kill()
		s.t.Logf("killed at %q", point)
		s.killedAt[point] = true
		s.intact()
		s.settleCreate()
		afterKill()
	}
}

// settleCreate does what a user must about a create in doubt.
func (s shop) settleCreate() {
	s.t.Helper()
	// The server finishes a statement even if its client has died.
	for s.query("postgres", "SELECT count(*) FROM pg_stat_activity WHERE query ~ '^(CREATE|DROP) DATABASE' AND state = 'active'") != "0" {
		s.query("postgres", "SELECT pg_sleep(0.05)")
	}
	var doubts struct {
		Deployment struct {
			Pending []struct{ Type string } `json:"pending_operations"`
		}
	}
	s.run("stack", "export").decode(&doubts)
	if pending := doubts.Deployment.Pending; len(pending) == 0 || pending[0].Type != "creating" {
		return
	} else if strings.Contains(s.databases(), "shop_dev_v2") {
		s.run("recover", "--adopt", "new=shop_dev_v2")
	} else {
		s.run("recover", "--drop", "new")
	}
}

func (s shop) hasMoved() {
	s.t.Helper()
	s.intact()
	s.equal("the databases", s.databases(), "shop_dev_v2")
	s.equal("the next order's ID", s.query("shop_dev_v2", "SELECT nextval('orders_id_seq')"), "20001")
	s.equal("the applied migrations", strings.Count(s.run("migrate", "status").stdout, " applied "), 3)
	s.run("up", "--yes", "--expect-no-changes", "--refresh")
	if len(s.killedAt) < 9 {
		s.t.Errorf("runs were killed at only %v", s.killedAt)
	}
}

func TestMoveDatabaseKilledAtEachStep(t *testing.T) {
	s := newShop(t)
	for _, name := range shopMigrations {
		s.release(name)
		s.migrateThroughKills(func() {})
		s.intact()
	}
	s.hasMoved()
}

// Each run starts from a fresh checkout, as in CI, so that every edit of the config file is lost.
func TestMoveDatabaseThreeMigrationsBehind(t *testing.T) {
	s := newShop(t)
	s.release(shopMigrations...)
	committed := s.read("Pulumi.dev.yaml")
	s.run("migrate", "--dry-run").says("003-drop, step 2 of 2", "Nothing was changed")
	s.equal("the config after a dry run", s.read("Pulumi.dev.yaml"), committed)
	s.equal("the databases after a dry run", s.databases(), "shop_dev")
	s.migrateThroughKills(func() { s.write("Pulumi.dev.yaml", committed) })
	s.hasMoved()

	// With the old stage, this would drop the new database.
	s.write("Pulumi.dev.yaml", committed)
	s.try("up", "--yes").exits(1).says("from before a migration changed stage")
	s.intact()
}

func TestMoveDatabaseStartsANewStackAtTheEnd(t *testing.T) {
	s := newShop(t)
	s.release(shopMigrations...)
	s.run("stack", "init", "fresh")
	s.run("up", "--yes").says("Marked 3 migrations as done")
	s.equal("the databases", s.databases(), "shop_dev shop_fresh_v2")
}
