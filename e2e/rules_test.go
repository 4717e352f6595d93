package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

const oneThing = "resources: {a: {type: fake:Thing, properties: {name: a}}}"

func TestTheRightState(t *testing.T) {
	t.Parallel()
	t.Run("the store lacks the stack", func(t *testing.T) {
		t.Parallel()
		s := deployedSite(t, oneThing)
		file, other := s.read(siteStackFile), s.elsewhere()
		other.refuses("login", "adopt", "stack init")
		other.try("stack", "init", "dev").exits(1).says("--force")
		s.equal("the stack file", s.read(siteStackFile), file)
	})
	t.Run("the store has another stack of that name", func(t *testing.T) {
		t.Parallel()
		s, stranger := deployedSite(t, "resources: {}"), deployedSite(t, oneThing)
		file := stranger.read(siteStackFile)
		stranger.write(siteStackFile, s.read(siteStackFile))
		stranger.refuses("another stack", "login", "adopt", "stack init")
		stranger.try("destroy", "--yes").exits(1).says("another stack")
		stranger.try("stack", "init", "dev").exits(1).says("--force")
		stranger.run("stack", "init", "dev", "--force")
		stranger.equal("the stack file", stranger.read(siteStackFile), file)
		stranger.settled()
	})
	t.Run("dev is created only for a new project", func(t *testing.T) {
		t.Parallel()
		s := newSite(t, oneThing)
		s.write("Pulumi.prod.yaml", "config: {}\n")
		s.refuses("prod", "stack init")
		s.must(os.Remove(filepath.Join(s.dir, "Pulumi.prod.yaml")))
		s.up().says("Created stack 'dev'")
		namesake := newSite(t, "resources: {}", "CORBEL_HOME="+s.home)
		namesake.refuses("stack select")
		s.tracks("a")
	})
	t.Run("CI warns of an unnamed store", func(t *testing.T) {
		t.Parallel()
		s := deployedSite(t, oneThing)
		s.with("CI=true").run("preview").says("warning", "CORBEL_BACKEND_URL")
		s.equal("the warning for a named store", s.with("CI=true", "CORBEL_BACKEND_URL=file://"+s.home).run("preview").stderr, "")
	})
}

func TestTheRightStore(t *testing.T) {
	t.Parallel()
	for name, point := range map[string]func(s *site, url string){
		"backend.url":        func(s *site, url string) { s.program(oneThing + "\nbackend: {url: '" + url + "'}") },
		"PULUMI_BACKEND_URL": func(s *site, url string) { s.user = s.with("PULUMI_BACKEND_URL=" + url) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, oneThing)
			point(&s, "nonesuch://state")
			s.refuses(name, "nonesuch")
			s.write("theirs/.pulumi/meta.yaml", "version: 1\n")
			point(&s, "file://theirs")
			s.refuses("Pulumi's own", "adopt")
			point(&s, "file://ours")
			s.up()
			s.tracks("a")

			s.program(oneThing)
			s.with("PULUMI_BACKEND_URL=").try("stack", "export", "--stack", "dev").exits(1).says("no stack named 'dev'")
			if written, _ := filepath.Glob(filepath.Join(s.dir, "theirs", "*")); len(written) != 1 {
				t.Errorf("Pulumi's folder now holds %q", written)
			}
		})
	}
}

func TestTheRightKey(t *testing.T) {
	t.Parallel()
	s := newSite(t, oneThing)
	s.up().says("key file", "Back it up", "teammates")
	s.did("create a")
	path, aside := s.keyFile(), filepath.Join(t.TempDir(), "key")
	info, err := os.Stat(path)
	if s.must(err); runtime.GOOS != "windows" {
		s.equal("the key's mode", info.Mode().Perm(), os.FileMode(0o600))
	}
	s.change("name: a", "name: b")

	s.must(os.Rename(path, aside))
	s.refuses(filepath.Base(path), "CORBEL_KEY_FILE")
	s.try("destroy", "--yes", "--skip-preview").exits(1)
	s.try("config", "set", "--secret", "word", "hush").exits(1)
	s.with("PULUMI_CONFIG_PASSPHRASE=unrelated").try("up", "--yes").exits(1)
	if keys, _ := os.ReadDir(filepath.Dir(path)); len(keys) > 0 {
		t.Errorf("a key was made anew: %v", keys)
	}

	stranger := newSite(t, oneThing)
	stranger.run("stack", "init", "dev")
	s.must(os.Rename(stranger.keyFile(), path))
	s.refuses("key")

	s.must(os.Remove(path))
	s.with("CORBEL_KEY_FILE="+aside).run("up", "--yes")
	s.didInOrder("delete a", "create b")
}

func TestTheRightProvider(t *testing.T) {
	t.Parallel()
	const meter = "resources: {meter: {type: fake:Meter, properties: {name: meter, label: first}}}"
	pinned := func(s site, version string) {
		s.t.Helper()
		if lock := s.read("corbel.lock"); !strings.Contains(lock, "version: "+version) {
			s.t.Errorf("the pin is not %s:\n%s", version, lock)
		}
	}
	t.Run("only install --upgrade moves a pin", func(t *testing.T) {
		t.Parallel()
		s := deployedSite(t, meter)
		s.change("@1.0.0", "")
		s.run("install")
		s.up("--expect-no-changes")
		pinned(s, "1.0.0")
		s.must(os.Remove(filepath.Join(s.dir, "corbel.lock")))
		s.up("--expect-no-changes") // the state remembers too
		pinned(s, "1.0.0")
		s.change("corbel/fake", "corbel/fake@2.0.0")
		s.refuses("install --upgrade")
		s.try("install").exits(1).says("install --upgrade")
		pinned(s, "1.0.0")
		s.run("install", "--upgrade")
		pinned(s, "2.0.0")
	})
	for kind, provider := range map[string]string{"default": "", "explicit": "own: {type: pulumi:providers:fake, defaultProvider: true}"} {
		t.Run("state from a newer schema is refused untouched by the "+kind+" provider", func(t *testing.T) {
			t.Parallel()
			s := newSite(t, `
resources:
  meter: {type: fake:Meter, properties: {name: meter, label: first}}
  thing: {type: fake:Thing, properties: {name: thing, input: first}}
  `+provider)
			s.change("@1.0.0", "@2.0.0")
			s.up()
			s.did("create meter", "create thing")
			before := s.exported()
			s.change("@2.0.0", "@1.0.0")
			s.change("first", "second")
			s.run("install", "--upgrade")
			s.refuses("meter", "schema version")
			s.tryUp("--target", "thing").exits(1).says("schema version")
			s.try("refresh", "--yes", "--skip-preview").exits(1).says("schema version")
			s.try("destroy", "--yes", "--skip-preview").exits(1).says("schema version")
			s.did()
			s.equal("the state", s.exported(), before)
		})
	}
	t.Run("another source stops the run", func(t *testing.T) {
		t.Parallel()
		s := deployedSite(t, "resources: {pet: {type: random:RandomPet}}")
		before := s.exported()
		s.change("packages: {", "packages: {random: 'terraform:corbel/fake', ")
		s.refuses("replace-provider")
		s.try("state", "replace-provider", "random", "--yes").exits(1)
		s.equal("the state", s.exported(), before)
	})
	t.Run("replace-provider keeps every value", func(t *testing.T) {
		t.Parallel()
		s := deployedSite(t, `
resources:
  pet: {type: random:RandomPet}
  password: {type: random:RandomPassword, properties: {length: 20, keepers: {pet: "${pet.id}"}}}
  id: {type: random:RandomId, properties: {byteLength: 4}, options: {parent: "${pet}"}}
  number: {type: random:RandomInteger, properties: {min: 1, max: 1000000}}
outputs: {all: "${pet.id} ${password.result} ${id.hex} ${number.result}"}`, "CORBEL_PLUGIN_PATH="+testenv.Mirror(t, "random"))
		values := s.output("all")
		s.change("fake: 'terraform:corbel/fake@1.0.0'", "random: terraform:hashicorp/random")
		s.change("random:Random", "random:")
		s.refuses("replace-provider")
		s.run("state", "replace-provider", "random", "--yes")
		s.up("--expect-no-changes", "--refresh")
		s.equal("the values", s.output("all"), values)
		s.run("stack", "export").says("terraform:hashicorp/random")
		s.keeps(strings.Fields(values)[1], s.run("stack", "export"))
	})
	t.Run("replace-provider refuses to replace", func(t *testing.T) {
		t.Parallel()
		s := deployedSite(t, "resources: {word: {type: random:RandomString, properties: {length: 8}}}", "CORBEL_PLUGIN_PATH="+testenv.Mirror(t, "random"))
		// What the program asked for and what was made disagree, as after an import.
		s.write("backup.json", strings.Replace(s.run("stack", "export").stdout, `"length": 8`, `"length": 9`, 1))
		s.run("stack", "import", "--file", "backup.json")
		before, lock := s.exported(), s.read("corbel.lock")
		s.change("fake: 'terraform:corbel/fake@1.0.0'", "random: terraform:hashicorp/random")
		s.try("state", "replace-provider", "random", "--yes").exits(1).says("word", "length", "would replace")
		s.equal("the state", s.exported(), before)
		s.equal("the lock file", s.read("corbel.lock"), lock)
	})
}

func TestTheRightAccount(t *testing.T) {
	t.Parallel()
	const things = `
resources:
  thing: {type: fake:Thing, forEach: [a, b, c], properties: {name: "${each.key}"}}`
	t.Run("new config shows and forces a read", func(t *testing.T) {
		t.Parallel()
		s := deployedSite(t, things)
		s.run("preview")
		s.sameItems("the reads", s.calls("read"))
		s.run("config", "set", "--path", "fake:regions[0]", "north")
		s.run("preview").says("regions", "north")
		s.sameItems("the reads", s.calls("read"), "read a", "read b", "read c")
	})
	t.Run("a default provider in another account", func(t *testing.T) {
		t.Parallel()
		s := deployedSite(t, things)
		before := s.exported()
		s.run("config", "set", "fake:dir", t.TempDir())
		s.refuses("3 of its 3", "--accept-missing")
		for _, command := range []string{"refresh", "destroy"} {
			s.try(command, "--yes", "--skip-preview").exits(1).says("--accept-missing")
		}
		s.equal("the state", s.exported(), before)
	})
	t.Run("an explicit provider in another account", func(t *testing.T) {
		t.Parallel()
		s := deployedSite(t, things+"\n  own: {type: pulumi:providers:fake, defaultProvider: true, properties: {}}")
		s.change("properties: {}", fmt.Sprintf("properties: {dir: %q}", t.TempDir()))
		s.refuses("3 of its 3", "--accept-missing")
		s.tracks("thing-a", "thing-b", "thing-c")
	})
	t.Run("other credentials in the environment", func(t *testing.T) {
		t.Parallel()
		s := deployedSite(t, things)
		astray := s.with("FAKETF_DIR=" + t.TempDir())
		astray.try("refresh", "--yes").exits(1).says("--accept-missing")
		s.tracks("thing-a", "thing-b", "thing-c")
		astray.run("refresh", "--yes", "--accept-missing")
		s.tracks()
	})
	t.Run("destroy uses today's config", func(t *testing.T) {
		t.Parallel()
		s := newSite(t, things)
		s.run("stack", "init", "dev")
		s.run("config", "set", "fake:dir", s.world)
		s.up()
		moved := filepath.Join(t.TempDir(), "moved")
		s.must(os.Rename(s.world, moved))
		s.world = moved
		s.run("config", "set", "fake:dir", moved)
		s.run("destroy", "--yes")
		s.holds()
		s.tracks()
	})
}

func TestDoubtIsRecorded(t *testing.T) {
	t.Parallel()
	crashed := func(t *testing.T) site {
		s := deployedSite(t, "resources: {old: {type: fake:Thing, properties: {name: old}}}")
		s.program(`
resources:
  frail: {type: pulumi:providers:fake, properties: {regions: [frail]}}
  tank: {type: fake:Thing, properties: {name: tank, fail: crash}, options: {provider: "${frail}"}}
  pipe: {type: fake:Thing, properties: {name: pipe, input: "${tank.id}"}}`)
		s.tryUp().exits(1).says("tank", "in doubt", "corbel recover")
		s.did("create tank")
		s.change(", fail: crash", "")
		return s
	}
	t.Run("the rest goes on, and adopting settles it", func(t *testing.T) {
		t.Parallel()
		s := crashed(t)
		s.change("resources:", "resources:\n  other: {type: fake:Thing, properties: {name: other}}")
		s.tryUp().exits(1).says("tank", "may exist")
		s.did("create other")
		s.try("stack", "rm", "--yes").exits(1)
		s.try("recover").exits(1).says("tank")
		s.try("recover", "--adopt", "tank=nonesuch").exits(1)
		s.tracks("old", "other", "creating tank")
		s.run("recover", "--adopt", "tank="+thingID("tank"))
		s.up()
		s.didInOrder("update tank", "create pipe", "delete old")
		s.settled()
	})
	t.Run("dropping tries again", func(t *testing.T) {
		t.Parallel()
		s := crashed(t)
		s.must(os.Remove(s.thingFile("tank")))
		s.run("recover", "--drop", "tank")
		s.up()
		s.didInOrder("create tank", "create pipe", "delete old")
	})
	t.Run("destroy leaves the doubt", func(t *testing.T) {
		t.Parallel()
		s := crashed(t)
		s.try("destroy", "--yes").exits(1).says("tank")
		s.tracks("creating tank")
		s.run("recover", "--adopt", "tank=tank")
		s.run("destroy", "--yes")
		s.holds()
	})
	t.Run("a timeout", func(t *testing.T) {
		t.Parallel()
		s := deployedSite(t, "resources: {a: {type: fake:Thing, properties: {name: a}, options: {customTimeouts: {update: 200ms}}}}")
		s.change("name: a}", "name: a, input: new, waitFor: never}")
		s.tryUp().exits(1).says("timeout", "in doubt")
		s.tracks("a", "updating a")
		s.change(", waitFor: never", "")
		s.change("200ms", "1m")
		s.up()
		s.tracks("a")
		s.equal("the input", s.objects()["a"].Input, "new")
	})
	t.Run("a failed program deletes nothing", func(t *testing.T) {
		t.Parallel()
		s := deployedSite(t, oneThing)
		s.program(`
resources:
  b: {type: fake:Thing, properties: {name: b, input: not base64}}
outputs: {broken: {fn::fromBase64: "${b.output}"}}`)
		s.tryUp().exits(1).says("base64")
		s.did("create b")
		s.tracks("a", "b")
	})
}

func TestASecretIsRefusedAsANameOrAKey(t *testing.T) {
	t.Parallel()
	const secret = "name-71c4e9a05d"
	s := newSite(t, "")
	s.run("stack", "init", "dev")
	s.run("config", "set", "--secret", "word", secret)
	for _, use := range []string{`name: "a-${word}"`, `forEach: ["${word}"]`, `forEach: {"${word}": 1}`} {
		s.program("resources:\n  a: {type: fake:Thing, " + use + "}\n  sound: {type: fake:Thing}")
		s.keeps(secret, s.tryUp("--skip-preview", "-v").exits(1).says(siteFile+":5:", "secret"))
		s.did()
	}
	// Only the apply learns this one.
	s.program(`
resources:
  token: {type: fake:Token, properties: {name: token}}
  a: {type: fake:Thing, forEach: ["${token.value}"]}`)
	refused := s.tryUp().exits(1).says("secret")
	if token, made := s.objects()["token"]; made {
		s.keeps(token.Value, refused)
	}
	s.sameItems("the things", slices.DeleteFunc(s.calls("create"), func(call string) bool { return call == "create token" }))
}
