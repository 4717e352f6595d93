package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/render"
)

// reconfirm asks, in the middle of an apply, about steps that go beyond the preview. Other
// steps go on, and show once it is answered.
func (r *run) reconfirm(ctx context.Context, surprise *corbel.Surprise) (bool, error) {
	if ctx.Err() != nil {
		return false, nil
	}
	defer r.display.pause()()
	defer fmt.Fprintln(r.stdout)
	// What was typed while the run went on is no answer to this.
	discardTypeahead(r.in)
	fmt.Fprintf(r.stdout, "\n%s\n\n", strings.Join(render.SurpriseLines(surprise, r.lookOptions()), "\n"))
	for {
		answer, err := r.ask(ctx, "Go ahead with this too? (yes/no) ")
		switch answer = strings.ToLower(answer); {
		case ctx.Err() != nil: // the run knows that it is stopping
			return false, nil
		case err != nil || answer == "" || answer == "no" || answer == "n":
			return false, err
		case isYes(answer):
			return true, nil
		}
	}
}
