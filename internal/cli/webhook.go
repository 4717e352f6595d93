package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/render"
	"github.com/corbel-iac/corbel/internal/service/api"
)

func (a *app) webhookCommand() *cobra.Command {
	return parent(&cobra.Command{Use: "webhook", Short: "Have the service send its notices to URLs"},
		a.webhookAddCommand(), a.webhookListCommand(), a.webhookRemoveCommand(), a.webhookPingCommand(), a.webhookDeliveriesCommand(), a.webhookRedeliverCommand())
}

func (a *app) webhookAddCommand() *cobra.Command {
	var wanted api.NewWebhook
	cmd := dataCommand(&cobra.Command{
		Use: "add URL", Short: "Make a webhook, and print its signing secret once", Args: arity(1, 1),
		Example: `  corbel webhook add https://checks.example.com/corbel --stack prod --type update.succeeded
  corbel webhook add https://alerts.example.com/corbel --project '*' --type update.failed --type drift.found`,
		PreRunE: func(*cobra.Command, []string) error { return checkNoticeTypes(wanted.Types) },
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, args []string) (err error) {
			if wanted.URL = args[0]; wanted.Project == "" {
				if wanted.Project, err = w.ProjectName(); err != nil {
					return diag.Errorf(diag.Pos{}, "a webhook needs a project: %v", err).WithHint("Name one with --project, or all with --project '*'.")
				}
			}
			var issued api.IssuedWebhook
			if err := w.CallService(ctx, http.MethodPost, "/webhooks", wanted, &issued); err != nil {
				return err
			} else if a.json {
				return a.printJSON(issued)
			}
			a.say("Made the webhook %s. Its signing secret is not shown again. `corbel webhook ping %[1]s` tries it.", issued.ID)
			a.printText(issued.Secret)
			return nil
		}),
	})
	cmd.Flags().StringVar(&wanted.Project, "project", "", "for the project with this `name`, if not this folder's; * is all")
	cmd.Flags().StringVarP(&wanted.Stack, "stack", "s", "", "only for stacks with this `name`")
	noticeTypeFlag(cmd, &wanted.Types)
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) webhookListCommand() *cobra.Command {
	var project string
	cmd := dataCommand(&cobra.Command{
		Use: "ls", Aliases: []string{"list"}, Short: "List the webhooks of the projects that you administer", Args: arity(0, 0),
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, _ []string) error {
			var hooks []api.Webhook
			if err := w.CallService(ctx, http.MethodGet, "/webhooks?project="+url.QueryEscape(project), nil, &hooks); err != nil {
				return err
			} else if a.json {
				return a.printJSON(hooks)
			}
			var rows [][]string
			for _, hook := range hooks {
				rows = append(rows, []string{hook.ID, hook.Target, hook.Project + "/" + cmp.Or(hook.Stack, "*"), cmp.Or(strings.Join(hook.Types, " "), "all"), hook.CreatedBy})
			}
			render.Table(a.stdout, []string{"ID", "TARGET", "STACKS", "TYPES", "MADE BY"}, rows)
			return nil
		}),
	})
	cmd.Flags().StringVar(&project, "project", "", "list only those of the project with this `name`")
	a.jsonFlag(cmd)
	return cmd
}

// onWebhook gives work the route of the webhook that the first argument names.
func (a *app) onWebhook(work func(ctx context.Context, w *corbel.Workspace, route string, args []string) error) runFunc {
	return a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, args []string) error {
		if args[0] == "" || strings.ContainsFunc(args[0], func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			return usagef("this takes a webhook's ID").withHint("`corbel webhook ls` lists the IDs.")
		}
		return work(ctx, w, "/webhooks/"+url.PathEscape(args[0]), args)
	})
}

func (a *app) webhookRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use: "rm ID", Aliases: []string{"remove"}, Short: "Delete a webhook, with the deliveries that it has not made yet", Args: arity(1, 1),
		RunE: a.onWebhook(func(ctx context.Context, w *corbel.Workspace, route string, args []string) error {
			err := w.CallService(ctx, http.MethodDelete, route, nil, nil)
			if err == nil {
				a.say("Removed the webhook %s.", args[0])
			}
			return err
		}),
	}
}

func (a *app) webhookPingCommand() *cobra.Command {
	return &cobra.Command{
		Use: "ping ID", Short: "Send a signed ping now, and fail unless the target takes it", Args: arity(1, 1),
		RunE: a.onWebhook(func(ctx context.Context, w *corbel.Workspace, route string, _ []string) error {
			var ping api.Delivery
			if err := w.CallService(ctx, http.MethodPost, route+"/ping", nil, &ping); err != nil {
				return err
			} else if ping.Status != api.DeliveryDelivered {
				return fmt.Errorf("the ping failed: %s", ping.Problem)
			}
			a.say("The target answered with the status %d.", ping.Answer)
			return nil
		}),
	}
}

func (a *app) webhookDeliveriesCommand() *cobra.Command {
	var limit, before int64
	cmd := dataCommand(&cobra.Command{
		Use: "deliveries ID", Short: "List a webhook's deliveries, newest first", Args: arity(1, 1),
		RunE: a.onWebhook(func(ctx context.Context, w *corbel.Workspace, route string, _ []string) error {
			query := url.Values{"limit": {strconv.FormatInt(limit, 10)}}
			if before != 0 {
				query.Set("before", strconv.FormatInt(before, 10))
			}
			var deliveries []api.Delivery
			if err := w.CallService(ctx, http.MethodGet, route+"/deliveries?"+query.Encode(), nil, &deliveries); err != nil {
				return err
			} else if a.json {
				return a.printJSON(deliveries)
			}
			var rows [][]string
			for _, d := range deliveries {
				if !d.Next.IsZero() {
					d.Status += ", next at " + d.Next.Local().Format(time.TimeOnly)
				}
				rows = append(rows, []string{
					strconv.FormatInt(d.ID, 10), d.Created.Local().Format(time.DateTime), d.Type, d.On, d.Status, strconv.Itoa(d.Attempts), d.Problem,
				})
			}
			render.Table(a.stdout, []string{"ID", "TIME", "TYPE", "STACK", "STATUS", "ATTEMPTS", "PROBLEM"}, rows)
			return nil
		}),
	})
	cmd.Flags().Int64Var(&limit, "limit", 50, "show at most `N` deliveries, up to 1000")
	cmd.Flags().Int64Var(&before, "before", 0, "show only the deliveries before the one with this `ID`")
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) webhookRedeliverCommand() *cobra.Command {
	return &cobra.Command{
		Use: "redeliver ID DELIVERY", Short: "Have a delivery sent again", Args: arity(2, 2),
		RunE: a.onWebhook(func(ctx context.Context, w *corbel.Workspace, route string, args []string) error {
			delivery, err := strconv.ParseUint(args[1], 10, 63)
			if err != nil {
				return usagef("a delivery's ID is a number").withHint("`corbel webhook deliveries %s` lists them.", args[0])
			}
			if err = w.CallService(ctx, http.MethodPost, fmt.Sprintf("%s/deliveries/%d/redelivery", route, delivery), nil, nil); err == nil {
				a.say("Queued delivery %d again. `corbel webhook deliveries %s` shows what comes of it.", delivery, args[0])
			}
			return err
		}),
	}
}
