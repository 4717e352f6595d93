package cli

import (
	"context"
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

func (a *app) auditCommand() *cobra.Command {
	var project string
	var limit, before int64
	cmd := dataCommand(&cobra.Command{
		Use: "audit", Short: "Show who did what on the service, newest first", Args: arity(0, 0),
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, _ []string) error {
			query := url.Values{"project": {project}, "limit": {strconv.FormatInt(limit, 10)}}
			if before != 0 {
				query.Set("before", strconv.FormatInt(before, 10))
			}
			var entries []api.AuditEntry
			if err := w.CallService(ctx, http.MethodGet, "/audit?"+query.Encode(), nil, &entries); err != nil {
				return err
			} else if a.json {
				return a.printJSON(entries)
			}
			var rows [][]string
			for _, entry := range entries {
				if entry.Refused {
					entry.Action += " (refused)"
				}
				rows = append(rows, []string{
					strconv.FormatInt(entry.ID, 10), entry.Time.Local().Format(time.DateTime), entry.Actor, entry.Address, entry.Action,
					strings.TrimSuffix(entry.Project+"/"+entry.Stack, "/"), entry.Detail,
				})
			}
			render.Table(a.stdout, []string{"ID", "TIME", "TOKEN", "FROM", "ACTION", "ON", "DETAIL"}, rows)
			return nil
		}),
	})
	cmd.Flags().StringVar(&project, "project", "", "show only the entries of the project with this `name`")
	cmd.Flags().Int64Var(&limit, "limit", 50, "show at most `N` entries, up to 1000")
	cmd.Flags().Int64Var(&before, "before", 0, "show only the entries before the one with this `ID`")
	a.jsonFlag(cmd)
	return cmd
}
