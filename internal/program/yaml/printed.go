package yaml

import (
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
)

// A compiler gets secret config in clear, and what it prints has no marks. This file puts them back.

// A concealed expression has a secret in its source.
type concealed struct{ expr }

func (c concealed) eval(s *scope) term {
	t := c.expr.eval(s)
	t.Value = t.Secret()
	return t
}

func (p *parser) holdsSecret(text string) bool { return p.printed.Mark(value.String(text)).IsSecret() }

// conceal makes an expression secret if its own text holds a secret.
func (p *parser) conceal(e expr) expr {
	switch e := e.(type) {
	case *constant:
		e.term.Value = p.printed.Mark(e.term.Value).SecretIf(p.holdsSecret(e.node.Text))
	case *interpolation:
		if slices.ContainsFunc(e.texts, p.holdsSecret) {
			return concealed{e}
		}
	case *celExpr:
		if p.holdsSecret(e.node.Text) {
			return concealed{e}
		}
	}
	return e
}

// refuseSecret reports text that holds a secret where no mark can go.
func (p *parser) refuseSecret(text string, pos diag.Pos, what string) {
	if p.holdsSecret(text) {
		p.report(diag.Errorf(pos, "%s holds the text of a secret config value, and would be stored and shown in clear", what).
			WithHint("Keep secrets out of names and keys. In a value, have the compiler print ${NAME} instead of the secret."))
	}
}
