package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/gitinfo"
	"github.com/corbel-iac/corbel/internal/render"
)

type updateJSON struct {
	Version         int                   `json:"version"`
	Kind            string                `json:"kind"`
	StartTime       string                `json:"startTime"`
	Message         string                `json:"message"`
	Environment     map[string]string     `json:"environment"`
	Config          map[string]configJSON `json:"config"`
	Result          string                `json:"result"`
	EndTime         string                `json:"endTime,omitempty"`
	ResourceChanges map[string]int        `json:"resourceChanges,omitempty"`
	Restores        *int                  `json:"restores,omitempty"`
	Migration       string                `json:"migration,omitempty"`
}

func (a *app) stackHistoryCommand() *cobra.Command {
	var pageSize, page int
	cmd := dataCommand(&cobra.Command{
		Use: "history", Aliases: []string{"hist"}, Short: "List the stack's updates, newest first",
		PreRunE: func(*cobra.Command, []string) error {
			if pageSize < 0 || page < 1 || pageSize > math.MaxInt/page || (pageSize == 0 && page > 1) {
				return usagef("there is no page %d of size %d", page, pageSize).withHint("Pages count from 1, and --page-size 0 lists everything.")
			}
			return nil
		},
		RunE: a.onStack(func(ctx context.Context, s *corbel.Stack, _ []string) error {
			updates, err := s.History(ctx, page*pageSize, a.showSecrets)
			if err != nil {
				return err
			}
			listed, rows := []updateJSON{}, [][]string{}
			for _, u := range updates[min(len(updates), (page-1)*pageSize):] {
				listed = append(listed, updateJSON{
					u.Number, u.Kind, jsonTime(u.Start), u.Message, u.Environment, describeAllConfig(u.Config, a.showSecrets), u.Result, jsonTime(u.End), u.Changes,
					u.Restores, u.Migration,
				})
				rows = append(rows, historyRow(u))
			}
			if a.json {
				return a.printJSON(listed)
			}
			render.Table(a.stdout, []string{"VERSION", "KIND", "RESULT", "STARTED", "TOOK", "BY", "COMMIT", "CHANGES", "MESSAGE"}, rows)
			return nil
		}),
	})
	a.formatFlags(cmd)
	a.showSecretsFlag(cmd)
	cmd.Flags().IntVar(&pageSize, "page-size", 10, "list `N` updates; 0 lists all")
	cmd.Flags().IntVar(&page, "page", 1, "list page `N`")
	return parent(cmd, a.historyDiffCommand(), a.historyPruneCommand())
}

func historyRow(u corbel.Update) []string {
	var changes []string
	for _, op := range slices.Sorted(maps.Keys(u.Changes)) {
		if u.Changes[op] > 0 {
			changes = append(changes, fmt.Sprintf("%d %s", u.Changes[op], op))
		}
	}
	if u.Cancelled {
		u.Result = "cancelled"
	}
	took := ""
	if !u.End.IsZero() {
		took = u.End.Sub(u.Start).Round(100 * time.Millisecond).String()
	}
	return []string{
		strconv.Itoa(u.Number), u.Kind, u.Result, humanTime(u.Start), took, u.Environment["user"], commitText(u.Environment),
		strings.Join(changes, ", "), remarks(u),
	}
}

// commitText is the short commit, * if the checkout was dirty, and the branch.
func commitText(environment map[string]string) string {
	const short = 7
	text := environment[gitinfo.Head]
	if text == "" {
		return ""
	}
	if text = text[:min(short, len(text))]; environment[gitinfo.Dirty] == "true" {
		text += "*"
	}
	return strings.TrimSpace(text + " " + strings.TrimPrefix(environment[gitinfo.HeadName], "refs/heads/"))
}

func remarks(u corbel.Update) string {
	var parts []string
	if u.Migration != "" {
		parts = append(parts, "migration "+u.Migration)
	}
	if u.Restores != nil && *u.Restores == 0 {
		parts = append(parts, "back to the empty stack")
	} else if u.Restores != nil {
		parts = append(parts, fmt.Sprintf("back to update %d", *u.Restores))
	}
	if u.Message != "" {
		parts = append(parts, u.Message)
	}
	return strings.Join(parts, ": ")
}

func (a *app) historyDiffCommand() *cobra.Command {
	var numbers []int
	var full bool
	cmd := dataCommand(&cobra.Command{
		Use: "diff FROM [TO]", Short: "Compare the states after two updates; TO is the latest by default", Args: arity(1, 2),
		Example: "  corbel stack history diff 11 12",
		PreRunE: func(_ *cobra.Command, args []string) error {
			for _, arg := range args {
				number, err := strconv.Atoi(arg)
				if err != nil {
					return usagef("an update is named by its number").withHint("`corbel stack history` lists them.")
				}
				numbers = append(numbers, number)
			}
			return nil
		},
		RunE: a.onStack(func(ctx context.Context, s *corbel.Stack, _ []string) error {
			if len(numbers) == 1 {
				latest, err := s.History(ctx, 1, false)
				if err != nil || len(latest) == 0 {
					return cmp.Or(err, errors.New("the stack has had no update"))
				}
				numbers = append(numbers, latest[0].Number)
			}
			difference, err := s.Difference(ctx, numbers[0], numbers[1])
			if err != nil {
				return err
			}
			options := a.renderOptions()
			if options.Diff = full; a.json {
				render.HistoryJSON(difference, options)
			} else {
				render.HistoryText(difference, options)
			}
			return nil
		}),
	})
	a.formatFlags(cmd)
	a.showSecretsFlag(cmd)
	cmd.Flags().BoolVar(&full, "diff", false, "show every property of added and removed resources")
	return cmd
}

func (a *app) historyPruneCommand() *cobra.Command {
	var before string
	options := corbel.PruneOptions{Confirm: func(ctx context.Context, first, last int) error {
		if first == last {
			return a.confirm(ctx, "Remove update %d for good? No rollback can return to it then.", first)
		}
		return a.confirm(ctx, "Remove updates %d to %d for good? No rollback can return to them then.", first, last)
	}}
	cmd := &cobra.Command{
		Use: "prune", Short: "Remove old updates from the history", Args: arity(0, 0),
		Example: `  corbel stack history prune --keep 20
  corbel stack history prune --before 90d`,
		PreRunE: func(cmd *cobra.Command, _ []string) (err error) {
			switch {
			case before == "" && !cmd.Flags().Changed("keep"):
				return usagef("say what to prune, with --keep or --before")
			case cmd.Flags().Changed("keep") && options.Keep < 1:
				return usagef("--keep must be at least 1: the latest update always stays")
			case before != "":
				options.Before, err = parseMoment(before, time.Now())
			}
			return err
		},
		RunE: a.onStack(func(ctx context.Context, s *corbel.Stack, _ []string) error {
			pruned, err := s.PruneHistory(ctx, options)
			if err == nil && pruned == 0 {
				a.say("There is nothing to prune.")
			} else if err == nil {
				a.say("Pruned %s.", diag.Count(pruned, "update"))
			}
			return err
		}),
	}
	a.yesFlag(cmd)
	cmd.Flags().IntVar(&options.Keep, "keep", 0, "keep the newest `N` updates")
	cmd.Flags().StringVar(&before, "before", "", "remove only updates from before a `time`: a date, or an age such as 90d")
	return cmd
}

// parseMoment reads a date or a time, local unless it has a zone, or an age. Minutes are no
// unit, since whoever writes 6m may mean months.
func parseMoment(text string, now time.Time) (time.Time, error) {
	for _, layout := range []string{time.DateOnly, time.DateTime, time.RFC3339} {
		if moment, err := time.ParseInLocation(layout, text, now.Location()); err == nil && moment.After(now) {
			return moment, usagef("--before names a time in the future")
		} else if err == nil {
			return moment, nil
		}
	}
	for unit, length := range map[string]time.Duration{"h": time.Hour, "d": 24 * time.Hour, "w": 7 * 24 * time.Hour} {
		digits, has := strings.CutSuffix(text, unit)
		if count, err := strconv.ParseInt(digits, 10, 64); has && err == nil && count >= 0 && count <= int64(math.MaxInt64/length) {
			return now.Add(-time.Duration(count) * length), nil
		}
	}
	return time.Time{}, usagef("--before takes a date such as 2026-01-31, or an age such as 12h, 90d or 8w")
}
