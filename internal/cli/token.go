package cli

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/render"
	"github.com/corbel-iac/corbel/internal/service/api"
)

func (a *app) tokenCommand() *cobra.Command {
	return parent(&cobra.Command{Use: "token", Short: "Make, list and revoke the service's tokens"},
		a.tokenCreateCommand(), a.tokenListCommand(), a.tokenRevokeCommand())
}

// span is a flag for a length of time, which may be in days.
type span time.Duration

func (s *span) Type() string { return "duration" }

func (s *span) String() string {
	if *s == 0 {
		return ""
	}
	return spanText(time.Duration(*s))
}

func spanText(d time.Duration) string {
	if d%(24*time.Hour) == 0 {
		return fmt.Sprintf("%dd", d/(24*time.Hour))
	}
	return d.String()
}

func (s *span) Set(text string) error {
	d, err := time.ParseDuration(text)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		d = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || d < time.Second {
		return fmt.Errorf("write a length of time of a second or more, such as 30m, 12h or 90d")
	}
	*s = span(d)
	return nil
}

func (a *app) tokenCreateCommand() *cobra.Command {
	var wanted api.NewToken
	var grants []string
	var life span
	cmd := dataCommand(&cobra.Command{
		Use: "create NAME", Short: "Make a token, and print it once", Args: arity(1, 1),
		Long: `Make a token, and print it once.
A grant is PROJECT=ROLE, where PROJECT may be * and ROLE is read, write or admin. With +run after the role, the token may also queue jobs for workers.`,
		Example: `  corbel token create ada --grant shop=write --grant network=read
  corbel token create pipeline --grant 'shop=write+run' --expires 30d`,
		PreRunE: func(_ *cobra.Command, args []string) error {
			if wanted.Name, wanted.Seconds = args[0], int64(time.Duration(life).Seconds()); len(grants) == 0 {
				return usagef("the token would have no rights").withHint("Give it one with --grant, such as --grant '*=read'.")
			}
			for _, text := range grants {
				grant, err := api.ParseGrant(text)
				if err != nil {
					return usagef("%v", err)
				}
				wanted.Grants = append(wanted.Grants, grant)
			}
			return nil
		},
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, _ []string) error {
			var issued api.IssuedToken
			if err := w.CallService(ctx, http.MethodPost, "/tokens", wanted, &issued); err != nil {
				return err
			} else if a.json {
				return a.printJSON(issued)
			}
			a.say("Made the token %s, which lasts until %s. It is not shown again.", issued.ID, issued.Expires.Local().Format(time.DateTime))
			a.printText(issued.Secret)
			return nil
		}),
	})
	cmd.Flags().StringArrayVar(&grants, "grant", nil, "give it this `PROJECT=ROLE`")
	cmd.Flags().Var(&life, "expires", "end it after this `time`, such as 12h or 30d (default 90d)")
	a.jsonFlag(cmd)
	return cmd
}

func grantsText(grants api.Grants) string {
	texts := make([]string, len(grants))
	for i, grant := range grants {
		texts[i] = grant.String()
	}
	return strings.Join(texts, " ")
}

func (a *app) tokenListCommand() *cobra.Command {
	var own bool
	cmd := dataCommand(&cobra.Command{
		Use: "ls", Aliases: []string{"list"}, Short: "List the tokens of the projects that you administer", Args: arity(0, 0),
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, _ []string) error {
			tokens := make([]api.Token, 1)
			path, answer := "/tokens", any(&tokens)
			if own {
				path, answer = "/whoami", &tokens[0]
			}
			if err := w.CallService(ctx, http.MethodGet, path, nil, answer); err != nil {
				return err
			} else if a.json {
				return a.printJSON(tokens)
			}
			var rows [][]string
			for _, token := range tokens {
				status := "until " + token.Expires.Local().Format(time.DateOnly)
				if !token.Revoked.IsZero() {
					status = "revoked"
				} else if time.Now().After(token.Expires) {
					status = "expired"
				}
				rows = append(rows, []string{token.ID, token.Name, grantsText(token.Grants), token.CreatedBy, status})
			}
			render.Table(a.stdout, []string{"ID", "NAME", "GRANTS", "MADE BY", "STATUS"}, rows)
			return nil
		}),
	})
	cmd.Flags().BoolVar(&own, "own", false, "show only the token that you use, which takes no role")
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) tokenRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "revoke ID", Short: "End a token, and its sign-ins to the console", Args: arity(1, 1),
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, args []string) error {
			if strings.HasPrefix(args[0], api.TokenPrefix) || strings.Trim(args[0], ".") == "" {
				return usagef("this takes a token's ID, not its text").withHint("`corbel token ls` lists the IDs.")
			}
			err := w.CallService(ctx, http.MethodDelete, "/tokens/"+url.PathEscape(args[0]), nil, nil)
			if err == nil {
				a.say("Revoked the token %s.", args[0])
			}
			return err
		}),
	}
}
