package autonaming

import (
	"regexp"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

func parse(t *testing.T, setting string) (Rules, error) {
	t.Helper()
	config, err := value.ParseJSON([]byte(`{"app:team":{"name":"ops"},"pulumi:autonaming":` + setting + `}`))
	if err != nil {
		t.Fatal(err)
	}
	return Parse(Stack{Organization: "org", Project: "app", Name: "dev", Config: config.With("app:key", value.String("hunter2").Secret())})
}

func TestChoices(t *testing.T) {
	bucket := urn.New("dev", "app", "", "aws:s3:Bucket", "logs")
	for setting, want := range map[string]Choice{
		`null`:                        {},
		`{"mode":"default"}`:          {},
		`{"mode":"verbatim"}`:         {Mode: Enforce, Name: "logs", DeleteFirst: true},
		`"{\"mode\":\"disabled\"}"`:   {Mode: Disable, DeleteFirst: true},
		`{"pattern":"${uuid}"}`:       {Mode: Propose, Name: `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`},
		`{"pattern":"a$b${hex(3)}z"}`: {Mode: Propose, Name: `a\$b[0-9a-f]{3}z`},

		`{"pattern":"${num(2)}${string(3)}-${alphanum(4)}","enforce":true}`:     {Mode: Enforce, Name: `\d\d[a-z]{3}-[a-z0-9]{4}`, Insist: true},
		`{"pattern":"${organization}/${project}/${stack}/${config.team.name}"}`: {Mode: Propose, Name: "org/app/dev/ops", DeleteFirst: true},
		`{"mode":"verbatim","providers":{"aws":{"mode":"default"}}}`:            {},
		`{"mode":"verbatim","providers":{"gcp":{"mode":"default"},"aws":{}}}`:   {Mode: Enforce, Name: "logs", DeleteFirst: true, Insist: true},

		`{"providers":{"aws":{"mode":"disabled","resources":{"aws:s3:Bucket":{"pattern":"${name}-b"}}}}}`: {Mode: Propose, Name: "logs-b", DeleteFirst: true, Insist: true},
	} {
		rules, err := parse(t, setting)
		got := rules.For(bucket, []byte("a"))
		if again := rules.For(bucket, []byte("a")); again != got {
			t.Errorf("%s: one seed gives %q and %q", setting, got.Name, again.Name)
		}
		if other := rules.For(bucket, []byte("b")); got.Mode != Default && (other == got) != got.DeleteFirst {
			t.Errorf("%s: two seeds give %+v and %+v", setting, got, other)
		}
		if regexp.MustCompile("^" + want.Name + "$").MatchString(got.Name) {
			got.Name = want.Name
		}
		if err != nil || got != want {
			t.Errorf("%s: got %+v and %v, want %+v", setting, got, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for setting, want := range map[string]string{
		`"verbatim"`:                                          "must be a map",
		`{"mod":"default"}`:                                   `no key "mod"`,
		`{"mode":"random"}`:                                   "must be default, verbatim or disabled",
		`{"mode":"default","pattern":"a"}`:                    "cannot be combined",
		`{"enforce":true}`:                                    "needs a `pattern`",
		`{"pattern":"${nam}"}`:                                "${nam}: a pattern knows only",
		`{"pattern":"${name"}`:                                "not closed",
		`{"pattern":"${hex(99999999)}"}`:                      "up to 1024",
		`{"pattern":"${config.none}"}`:                        "has no string",
		`{"pattern":"${config.key}"}`:                         "is secret",
		`{"providers":{"aws":{"resources":{"aws:s3:B":{}}}}}`: "needs a `mode` or a `pattern`",
	} {
		if _, err := parse(t, setting); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", setting, err, want)
		}
	}
}
