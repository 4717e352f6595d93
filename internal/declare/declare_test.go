package declare

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

func TestPrint(t *testing.T) {
	key := urn.New("dev", "app", "", "tls:index/privateKey:PrivateKey", "my.key")
	properties, _ := value.ParseJSON([]byte(`{"script": "echo ${HOME}\necho $$ $1\n", "rules": [{"port": 80, "to": ["no"]}], "call": {"fn::join": "${a}"}}`))
	properties = properties.With("pem", CopyOf(value.String("PEM").Secret(), key, value.KeyPath("privateKeyPem"))).With("password", value.String("hunter2").Secret())
	printed, err := Print(Program{
		Resources: []Resource{{Name: "web", Type: "x:Web", Comment: "was\nhere", Properties: properties, Options: value.Map().With("dependsOn", value.List(To(key)))}},
		Outputs:   value.Map().With("mode", value.String("0644")), Taken: []string{"web-password"},
	})
	const want = `config:
  web-password-2: {type: string, secret: true}

resources:
  # was
  # here
  web:
    type: x:Web
    properties:
      call:
        fn::expr: '{"fn::join": "\x24{a}"}'
      password: ${web-password-2}
      pem: ${["my.key"].privateKeyPem}
      rules:
        - port: 80
          to:
            - "no"
      script: |
        echo $${HOME}
        echo $$$ $1
    options:
      dependsOn:
        - ${["my.key"]}

outputs:
  mode: "0644"
`
	if err != nil || printed.YAML != want {
		t.Errorf("got %v\n%s", err, printed.YAML)
	}
	if len(printed.Secrets) != 1 || !printed.Secrets[0].Value.Identical(value.String("hunter2").Secret()) {
		t.Errorf("the secrets are %v", printed.Secrets)
	}
	if _, err := Print(Program{Outputs: value.Map().With("raw", value.String("\xff"))}); err == nil {
		t.Error("bytes that are not text were printed")
	}
}

func TestAnExpressionKeepsItsSecretsAndReferences(t *testing.T) {
	key := urn.New("dev", "app", "", "tls:index/privateKey:PrivateKey", "my-key")
	call := value.Map().With("fn::a", value.String("hunter2").Secret()).With("to", value.List(CopyOf(value.String("k1"), key, value.KeyPath("id"))))
	printed, err := Print(Program{Outputs: value.Map().With("call", call), Taken: []string{"part1"}})
	const want = `config:
  output-call-fn-a: {type: string, secret: true}

variables:
  part2: ${output-call-fn-a}
  part3: ${my-key.id}

outputs:
  call:
    fn::expr: '{"fn::a": part2, "to": [part3]}'
`
	if err != nil || printed.YAML != want {
		t.Errorf("got %v\n%s", err, printed.YAML)
	}
}

func TestAnyTextReadsBack(t *testing.T) {
	pieces := strings.Split("a|1|e|.|0x| |\n|\n|\t|\r|:|#|-|'|\"|\\|$|{|}|[|,|~|null|<<|é|\u0085|\u2028|\ufeff|\x00|😀|---|&|*|!|%|?", "|")
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var s string
		for range random.IntN(6) {
			s += pieces[random.IntN(len(pieces))]
		}
		printed, err := Print(Program{Outputs: value.Map().With("o", value.List(value.Map().With(s, value.String(s)), value.String(s)))})
		document, problems := yamldoc.Parse("printed", []byte(printed.YAML))
		if err != nil || len(problems) > 0 {
			t.Fatalf("%q: %v %v\n%s", s, err, problems, printed.YAML)
		}
		items := document.Get("outputs").Get("o").Items
		for _, read := range []string{items[0].Fields[0].Key, items[0].Fields[0].Value.Text, items[1].Text} {
			if strings.ReplaceAll(read, "$$", "$") != s || strings.Contains(strings.ReplaceAll(read, "$$", ""), "${") || items[1].Kind != yamldoc.String {
				t.Fatalf("%q reads back as %q from\n%s", s, read, printed.YAML)
			}
		}
	}
}
