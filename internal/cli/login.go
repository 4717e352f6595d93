package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/render"
)

func (a *app) loginCommand() *cobra.Command {
	var (
		local bool
		url   string
	)
	cmd := &cobra.Command{
		Use: "login URL", Short: "Pick the store that holds your stacks",
		Example: `  corbel login https://corbel.example.com
  corbel login file:///srv/corbel
  corbel login postgres://ada@db.example.com/infra
  corbel login 's3://bucket/prefix?region=eu-west-1'
  corbel login --local`,
		Args: arity(0, 1),
		PreRunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 && (local || url != "") {
				return usagef("the store is named twice")
			}
			if url = cmp.Or(url, argument(args, 0)); url == "" && !local {
				return usagef("the store is missing").withHint("Give an https://, file://, postgres:// or s3:// URL, or --local. `corbel whoami -v` shows the store in use.")
			}
			return excludes(cmd, "local", "cloud-url")
		},
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, _ []string) error {
			full, err := w.Login(ctx, url)
			if errors.Is(err, corbel.ErrNoToken) && a.interactive() {
				full, err = a.loginWithTypedToken(ctx, w, url)
			}
			if err == nil {
				a.say("Logged in to %s.", full)
			}
			return err
		}),
	}
	cmd.Flags().BoolVarP(&local, "local", "l", false, "use the default store, in CORBEL_HOME")
	cmd.Flags().StringVarP(&url, "cloud-url", "c", "", "")
	cmd.Flags().Lookup("cloud-url").Hidden = true
	return cmd
}

func (a *app) loginWithTypedToken(ctx context.Context, w *corbel.Workspace, address string) (string, error) {
	token, err := a.askHidden(ctx, "Token: ")
	if err != nil {
		return "", err
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return "", err
	}
	parsed.User = url.User(strings.TrimSpace(token))
	return w.Login(ctx, parsed.String())
}

func (a *app) logoutCommand() *cobra.Command {
	return &cobra.Command{
		Use: "logout", Short: "Go back to the default store", Args: arity(0, 0),
		RunE: a.inWorkspace(func(_ context.Context, w *corbel.Workspace, _ []string) error {
			err := w.Logout()
			if err == nil {
				a.say("Logged out. No state was removed.")
			}
			return err
		}),
	}
}

func (a *app) whoamiCommand() *cobra.Command {
	cmd := dataCommand(&cobra.Command{
		Use: "whoami", Short: "Show the user, and with -v the store", Args: arity(0, 0),
		RunE: a.inWorkspace(func(_ context.Context, w *corbel.Workspace, _ []string) error {
			url, err := w.BackendURL()
			switch {
			case err != nil:
			case a.json:
				err = a.printJSON(map[string]string{"user": w.User(), "url": url})
			case a.verbosity > 0:
				fmt.Fprintf(a.stdout, "User: %s\nBackend URL: %s\n", render.Clean(w.User()), render.Clean(url))
			default:
				a.printText(w.User())
			}
			return err
		}),
	})
	a.formatFlags(cmd)
	return cmd
}
