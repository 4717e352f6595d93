package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestS1DigitsStayDigits(t *testing.T) {
	t.Parallel()
	for _, declared := range []string{"string", "integer"} {
		t.Run(declared, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, `
config: {batch: {type: `+declared+`}}
resources:
  shelf: {type: fake:Thing, properties: {name: "shelf-${batch}", input: "${batch}", zone: 1.10}}
outputs: {batch: "${batch}"}`)
			s.run("stack", "init", "dev")
			s.run("config", "set", "batch", "25000000")
			s.up()
			s.holds("shelf-25000000")
			s.equal("the input", s.objects()["shelf-25000000"].Input, "25000000")
			s.equal("the zone", s.objects()["shelf-25000000"].Zone, "1.10")
			s.equal("the output", s.output("batch"), "25000000")
			s.settled()
		})
	}
}

func TestS2IntegersAbove2To53(t *testing.T) {
	t.Parallel()
	const serial = "9007199254740993" // the provider fails any call that carries another
	s := deployedSite(t, `
resources:
  meter: {type: fake:Meter, properties: {name: meter, label: first}}
  copy: {type: fake:Thing, properties: {name: copy, size: "${meter.serial}", input: "no. ${meter.serial}"}}
outputs: {serial: "${meter.serial}"}`)
	exact := func(s site) {
		t.Helper()
		s.run("stack", "output", "--json").says(serial)
		if outputs := string(s.record("meter").Outputs); !strings.Contains(outputs, serial) {
			t.Errorf("the state has %s", outputs)
		}
		s.equal("the copy", s.objects()["copy"].Input, "no. "+serial)
		s.settled()
	}
	exact(s)

	s.change("@1.0.0", "@2.0.0")
	s.run("install", "--upgrade").says("2.0.0")
	s.change("first", "second")
	s.up()
	s.did("update meter")
	s.equal("the unit, which the upgrade adds,", s.objects()["meter"].Unit, "kWh")
	exact(s)

	s.write("backup.json", s.run("stack", "export", "--show-secrets").stdout)
	restored := s.elsewhere()
	restored.run("stack", "import", "--file", "backup.json")
	restored.change("second", "third")
	restored.up()
	restored.did("update meter")
	exact(restored)
}

func TestS3StringsThatAreNotUTF8(t *testing.T) {
	t.Parallel()
	// The provider fails any call that carries other bytes than it returned.
	s := deployedSite(t, `
resources:
  blob: {type: fake:Blob, properties: {name: blob, content: hello}}
outputs:
  encoded: {fn::toBase64: "${blob.data}"}
  raw: ${blob.data}`)
	if encoded := s.output("encoded"); !strings.HasPrefix(encoded, "H4sI") {
		t.Errorf("the bytes are %s in base64, which is not gzip", encoded)
	}
	s.up("--expect-no-changes")
	s.write("backup.json", s.run("stack", "export").stdout)
	s.run("stack", "import", "--file", "backup.json")
	s.settled()
	s.did()
	s.run("destroy", "--yes")
	s.did("delete blob")
	s.holds()
}

func TestS4WildcardIgnoreOnAGrowingList(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, `
resources:
  router:
    type: fake:Router
    properties: {name: router, routes: [{weight: 10}, {weight: 20}]}
    options: {ignoreChanges: ["routes[*].weight"]}`)
	s.change("{weight: 10}, {weight: 20}", "{weight: 50}, {weight: 60}, {weight: 70}")
	s.up()
	s.equal("the routes", fmt.Sprint(s.objects()["router"].Route), "[{10} {20} {70}]")
	s.change(", {weight: 60}, {weight: 70}", "")
	s.up()
	s.equal("the routes", fmt.Sprint(s.objects()["router"].Route), "[{10}]")
	s.did("update router", "update router")
	s.settled()
}

func TestS5ASecretThatIsAlsoTheID(t *testing.T) {
	t.Parallel()
	for marker, declaration := range map[string]string{
		"the schema":  "type: fake:Token",
		"the program": "type: fake:PlainToken, options: {additionalSecretOutputs: [value, id]}",
	} {
		t.Run("marked by "+marker, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, `
resources:
  token: {`+declaration+`, properties: {name: token}}
  user: {type: fake:Thing, properties: {name: user, input: "${token.id}"}}
outputs: {id: "${token.id}"}`)
			created := s.up("--diff", "-v")
			token := s.objects()["token"].Value
			s.equal("the ID that the program sees", s.output("id"), token)
			s.keeps(token, created, s.run("refresh", "--yes", "--json"), s.run("stack", "export"), s.run("stack", "--show-ids"),
				s.run("stack", "output"), s.run("preview", "--json", "--replace", "token"), s.run("destroy", "--preview-only", "--json"))
			s.keeps(token, s.run("destroy", "--yes", "--diff")) // the provider insists on the real ID
			s.holds()
			s.tracks()
		})
	}
}

func TestS6ASecretEchoedByTheProvider(t *testing.T) {
	t.Parallel()
	const before, after = "first-8c1f5e0b7d", "second-3a9d64f2c1"
	s := newSite(t, `
config: {word: {type: string, secret: true}}
resources:
  relay: {type: fake:Relay, properties: {name: relay, request: {open: visible, closed: "${word}"}}}
outputs: {reply: "${relay.reply}", closed: "${relay.reply.closed}"}`)
	s.run("stack", "init", "dev")
	s.run("config", "set", "word", before)
	shown := []outcome{s.up("--diff").says("visible")}
	s.run("config", "set", "word", after)
	shown = append(shown, s.run("preview", "--diff").says("closed: [secret] => [secret]"), s.run("preview", "--json"),
		s.up("--diff"), s.run("refresh", "--yes", "--json"), s.run("stack", "export"), s.run("stack", "output").says("visible"))
	s.equal("the provider's copy", s.objects()["relay"].Reply["closed"], after)
	s.equal("the output", s.output("closed"), after)
	s.keeps(before, shown...)
	s.keeps(after, shown...)
}

func TestS11AliasAndOldNameBothDeclared(t *testing.T) {
	t.Parallel()
	const (
		crate  = "  crate: {type: fake:Thing, properties: {name: box}}\n"
		carton = "  carton: {type: fake:Thing, properties: {name: box}, options: {aliases: [crate]}}\n"
	)
	s := deployedSite(t, "resources:\n"+crate)
	for _, both := range []string{crate + carton, carton + crate} {
		s.program("resources:\n" + both)
		s.refuses("crate", "carton")
		s.tracks("crate")
	}
}

func TestS15TheImportIDDiffersFromTheRealID(t *testing.T) {
	t.Parallel()
	s := newSite(t, `
resources:
  store: {type: fake:Thing, properties: {name: main, input: first}, options: {import: main}}`)
	s.plant("main", "first")
	s.up()
	s.equal("the ID", s.record("store").ID, thingID("main"))
	s.did()

	s.up("--expect-no-changes")
	s.change("first", "second")
	s.up()
	s.up("--expect-no-changes")
	s.sameItems("the calls", s.calls("import", "create", "update", "delete"), "update main")
	s.tracks("store")
}

func TestS17RefreshFindsTheParentGone(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, `
resources:
  shelf: {type: fake:Thing, properties: {name: shelf}}
  folder: {type: fake:Thing, properties: {name: folder}, options: {parent: "${shelf}"}}
  note: {type: fake:Thing, properties: {name: note, input: "${folder.id}"}, options: {parent: "${folder}"}}`)
	s.must(os.Remove(s.thingFile("folder")))
	s.run("refresh", "--yes")
	s.tracks("shelf", "note")
	s.equal("the note's parent", s.record("note").Parent, s.record("shelf").URN)
	s.previews("create folder", "update note")
	s.run("destroy", "--yes")
	s.didInOrder("delete note", "delete shelf")
	s.tracks()
}

func TestS19AFailedUpdateKeepsTheOutputs(t *testing.T) {
	t.Parallel()
	const secret = "south-5b2e90d7a4"
	s := newSite(t, `
config: {word: {type: string, secret: true}}
resources:
  pole: {type: fake:Thing, properties: {name: pole, input: "${word}", zone: cold}}
outputs:
  north: ${pole.zone}
  south: ${pole.output}
  east: dawn`)
	s.run("stack", "init", "dev")
	s.run("config", "set", "word", secret)
	s.up()
	s.change("zone: cold", "zone: cold, fail: update")
	s.change("  east: dawn", "")
	s.tryUp().exits(1).says("update failed")
	s.equal("the output that the failed program dropped", s.output("east"), "dawn")

	reader := newSite(t, `
resources:
  other: {type: pulumi:pulumi:StackReference, properties: {name: organization/site/dev}}
  copy: {type: fake:Thing, properties: {name: copy, zone: "${other.outputs.north}", input: "${other.outputs.south}"}}
outputs: {north: "${other.outputs.north}", south: "${other.outputs.south}"}`, "CORBEL_HOME="+s.home)
	reader.home = s.home
	reader.change("name: site", "name: reader")
	reader.keeps(secret, reader.up("--diff"), reader.run("stack", "output").says("cold", "[secret]"), reader.run("stack", "export"))
	reader.equal("north", reader.objects()["copy"].Zone, "cold")
	reader.equal("south", reader.objects()["copy"].Input, secret)
	reader.settled()

	s.change(", fail: update", "")
	s.up()
	s.try("stack", "output", "east").exits(1)
	s.equal("south", s.output("south"), secret)
}

func TestExportImportedIntoAnEmptyStorePreviewsNoChanges(t *testing.T) {
	t.Parallel()
	const program = `
resources:
  explicit: {type: pulumi:providers:fake, properties: {apiKey: hidden-key}}
  password: {type: random:RandomPassword, properties: {length: 20}}
  token: {type: fake:Token, options: {provider: "${explicit}"}}
  meter: {type: fake:Meter, options: {protect: true, parent: "${token}"}}
  blob: {type: fake:Blob, properties: {content: hello}}
  vault: {type: fake:Vault, properties: {passwordWo: "${password.result}", passwordVersion: 1}}
  sloppy: {type: fake:Sloppy, properties: {label: LOUD}, options: {replaceWith: ["${blob}"], replacementTrigger: "${token.value}"}}
outputs: {password: "${password.result}"}`
	restore := func(s, empty site, flags ...string) {
		s.t.Helper()
		s.write("backup.json", s.run(append([]string{"stack", "export"}, flags...)...).stdout)
		empty.run("stack", "import", "--file", "backup.json")
		empty.run("preview", "--expect-no-changes")
		empty.equal("the restored state", empty.output("password"), s.output("password"))
	}
	t.Run("passphrase", func(t *testing.T) {
		t.Parallel()
		s := deployedSite(t, program, "PULUMI_CONFIG_PASSPHRASE=open sesame")
		restore(s, s.elsewhere())
	})
	t.Run("key file", func(t *testing.T) {
		t.Parallel()
		s := deployedSite(t, program)
		s.write("backup.json", s.run("stack", "export").stdout)
		keyless := s.elsewhere()
		keyless.try("stack", "import", "--file", "backup.json").exits(1).says("CORBEL_KEY_FILE")
		restored := s.elsewhere("CORBEL_KEY_FILE=" + s.keyFile())
		restore(s, restored)
		s.equal("the restored state", restored.exported(), s.exported())
		restored.settled()
	})
	t.Run("shown secrets and no key", func(t *testing.T) {
		t.Parallel()
		s := deployedSite(t, program)
		restore(s, s.elsewhere(), "--show-secrets")
	})
}

// keyFile is the path of the only key in the home.
func (s site) keyFile() string {
	s.t.Helper()
	files, err := filepath.Glob(filepath.Join(s.home, "keys", "*"))
	if s.must(err); len(files) != 1 {
		s.t.Fatalf("the keys are %q, want one", files)
	}
	return files[0]
}

func TestInsertingAtTheFrontOfForEachCreatesOneResource(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, `
resources:
  room: {type: fake:Thing, forEach: [hall, study], properties: {name: "${each.key}"}}
  lamp: {type: fake:Thing, forEach: [hall, study], properties: {input: "${each.value}"}, options: {dependsOn: "${room}"}}`)
	s.change("room: {type: fake:Thing, forEach: [", "room: {type: fake:Thing, forEach: [attic, ")
	s.previews("create room-attic")
	s.up()
	s.did("create attic")
}

func TestEveryProblemIsReportedInOneRunBeforeAnyChange(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, "resources: {kept: {type: fake:Thing}}", "PULUMI_CONFIG_PASSPHRASE=right")
	s.program(`
config:
  region: {type: string}
resources:
  sound: {type: fake:Thing, properties: {name: sound}}
  mistyped: {type: fake:Thing, properties: {size: [1]}}
  misspelt: {type: fake:Thing, properties: {zome: a}}
  unheard: {type: fake:Thang}
  dangling: {type: fake:Thing, properties: {input: "${nowhere.id}"}}
  hen: {type: fake:Thing, properties: {input: "${egg.id}"}}
  egg: {type: fake:Thing, properties: {input: "${hen.id}"}}
  twice: {type: fake:Thing}
  twice: {type: fake:Thing}`)
	lineOf := func(file, text string) string {
		content := s.read(file)
		return fmt.Sprintf("%s:%d", file, 1+strings.Count(content[:strings.LastIndex(content, text)], "\n"))
	}
	problems := map[string]string{
		lineOf(siteFile, "region:"): "region", lineOf(siteFile, "mistyped"): "number", lineOf(siteFile, "misspelt"): "zome",
		lineOf(siteFile, "unheard"): "Thang", lineOf(siteFile, "dangling"): "nowhere", lineOf(siteFile, "hen:"): "egg",
		lineOf(siteFile, "twice"): "twice", lineOf(siteStackFile, "encryptionsalt"): "passphrase",
	}
	before := s.exported()
	for _, args := range [][]string{{"preview"}, {"up", "--yes"}, {"up", "--yes", "--skip-preview"}} {
		o := s.with("PULUMI_CONFIG_PASSPHRASE=wrong").try(args...).exits(1).says("fake:Thing", "zone")
		for place, cause := range problems {
			_, rest, _ := strings.Cut(o.stderr, place+":")
			if line, _, _ := strings.Cut(rest, "\n"); !strings.Contains(line, cause) {
				t.Errorf("corbel %s does not name %q at %s:\n%s", args, cause, place, o.stderr)
			}
		}
	}
	s.tryUp("--skip-preview").exits(1).says("nowhere")
	s.did()
	s.equal("the state", s.exported(), before)
}
