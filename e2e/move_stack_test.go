//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

// guardedPostgres starts a server, and returns the URL of a role that needs its password, and what sets that.
func guardedPostgres(t *testing.T) (url func(password string) string, setPassword func(string)) {
	bin, env := testenv.Postgres(t)
	sql := func(statement string) {
		psql := exec.Command(filepath.Join(bin, "psql"), "-c", statement)
		psql.Env = env
		if output, err := psql.CombinedOutput(); err != nil {
			t.Fatalf("psql: %v\n%s", err, output)
		}
	}
	sql("CREATE ROLE guarded LOGIN; GRANT CREATE ON DATABASE postgres TO guarded")
	port := strings.TrimPrefix(env[slices.IndexFunc(env, func(pair string) bool { return strings.HasPrefix(pair, "PGPORT=") })], "PGPORT=")
	return func(password string) string {
			return "postgres://guarded:" + password + "@127.0.0.1:" + port + "/postgres?sslmode=disable"
		}, func(password string) {
			sql("ALTER ROLE guarded PASSWORD '" + password + "'")
		}
}

func TestAStackMovesThroughEveryKindOfStore(t *testing.T) {
	t.Parallel()
	postgres, setPassword := guardedPostgres(t)
	setPassword(canaryCore)
	bucket := testenv.SeaweedFS(t)
	s := deployedSite(t, `
config: {word: {type: string, default: one}}
resources:
  thing: {type: fake:Thing, properties: {name: thing, input: {fn::secret: "${word}"}}}
  env: {type: "command:local:Command", properties: {create: printenv CORBEL_BACKEND_URL || true, triggers: ["${word}"]}}
outputs: {env: "${env.stdout}"}`, bucket.Env...)
	for _, word := range []string{"two", "three"} {
		s.up("--config", "word="+word)
	}
	s.run("stack", "history", "prune", "--keep", "2", "--yes")
	s.run("stack", "tag", "set", "team", "web")
	urls := []string{"file://" + s.home, postgres(canaryCore), "s3://" + bucket.Bucket + "/moved", "file://" + s.home}
	s.try("stack", "move", "--yes", "--to", urls[1]).exits(1).says("change-secrets-provider")

	all := func(at *user) string {
		text := at.run("stack", "history", "--json").stdout + at.run("stack", "tag", "ls").stdout
		for _, version := range [][]string{nil, {"--version", "2"}} {
			exported := at.run(append([]string{"stack", "export", "--show-secrets"}, version...)...).stdout
			text += exported[strings.Index(exported, `"resources"`):] // its head has the time
		}
		return text
	}
	for i, url := range urls[1:] {
		from, to := s.with("CORBEL_BACKEND_URL="+urls[i]), s.with("CORBEL_BACKEND_URL="+url)
		want, public := all(from), strings.Replace(url, ":"+canaryCore, "", 1)
		moved := from.run("stack", "move", "--yes", "--to", url, "--secrets-provider", "keyfile")
		s.equal("the stack in "+public, all(to), want)
		told := from.try("up", "--yes").exits(1).says("moved to the store " + public)
		to.previews()
		updated := to.run("up", "--yes", "--json", "--config", "word="+public)
		s.equal("what a command is told", to.output("env"), public)
		s.keeps(canaryCore, moved, told, updated, to.run("whoami", "--json"), to.run("preview", "--save-plan", "plan.json"))
	}
	s.run("rollback", "--yes", "--to", "2")
	s.equal("the input", s.objects()["thing"].Input, "two")
}

func TestALoginKeepsItsPasswordToItself(t *testing.T) {
	t.Parallel()
	postgres, setPassword := guardedPostgres(t)
	s := newSite(t, "resources: {}")
	s.run("login", "--local")
	setPassword("first")
	s.keeps(canaryCore, s.try("login", postgres(canaryCore)).exits(1).says("password authentication failed"))
	s.run("whoami", "-v").says("file://")
	s.run("login", postgres("first"))
	s.run("stack", "init", "prod", "--secrets-provider", "keyfile")

	setPassword(canaryCore)
	said := []outcome{s.run("login", postgres(canaryCore)), s.run("stack", "--show-name").says("prod"), s.run("whoami", "-v").says("postgres://guarded@127.0.0.1"), s.up()}
	info, err := os.Stat(filepath.Join(s.home, "login.json"))
	s.must(err)
	s.equal("the login's mode", info.Mode().Perm(), os.FileMode(0o600))
	s.keeps(canaryCore, append(said, s.run("logout"))...)
}

func TestCtrlCEndsAWait(t *testing.T) {
	t.Parallel()
	s := sharedGatedSite(t)
	first := s.start("up", "--yes").reaches("create slow")
	s.try("up", "--yes", "--wait=10ms").exits(1).says("currently locked", "gave up")
	s.start("destroy", "--yes", "--wait").prints("Waiting for ada@").signal(syscall.SIGINT).wait().exits(1).says("interrupted")
	last := s.start("state", "delete", "next", "--yes", "--wait").prints("Waiting for ada@")
	s.write("gate", "")
	first.wait().exits(0)
	last.wait().exits(0)
	s.tracks("slow")
}
