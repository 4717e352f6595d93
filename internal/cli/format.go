package cli

import (
	"github.com/spf13/cobra"
)

// The values of --format.
const (
	formatText     = "text"
	formatJSON     = "json"
	formatMarkdown = "markdown"
)

// displayFlags adds the flags that say how a run or a check is shown. Call settleFormat before using them.
func (a *app) displayFlags(cmd *cobra.Command) {
	a.jsonFlag(cmd)
	a.showSecretsFlag(cmd)
	a.format = formatText
	cmd.Flags().Var(&choice{&a.format, []string{formatText, formatJSON, formatMarkdown}}, "format",
		"the `kind` of output: text, json, or markdown for a pull request")
}

func (a *app) settleFormat(cmd *cobra.Command) error {
	switch {
	case a.json && given(cmd, "format") && a.format != formatJSON:
		return usagef("--json and --format %s exclude each other", a.format)
	case a.format == formatMarkdown && a.showSecrets:
		return usagef("--show-secrets and --format markdown exclude each other").withHint("Markdown is made to be posted, so it never holds a secret.")
	case a.format == formatMarkdown && cmd.Flag("preview-only") != nil && !given(cmd, "preview-only"):
		return usagef("--format markdown shows a preview, so `%s` needs --preview-only with it", cmd.CommandPath())
	}
	a.json = a.json || a.format == formatJSON
	return nil
}
