package cli

import (
	"context"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/atomicfile"
)

func (a *app) stackExportCommand() *cobra.Command {
	var file string
	var version int
	var cmd *cobra.Command
	cmd = dataCommand(&cobra.Command{
		Use: "export", Short: "Print the stack's state, as a backup in Pulumi's format",
		Example: "  corbel stack export --file backup.json", Args: arity(0, 0),
		RunE: a.onStack(func(ctx context.Context, s *corbel.Stack, _ []string) (err error) {
			var data []byte
			if cmd.Flags().Changed("version") {
				data, err = s.ExportAfter(ctx, version, a.showSecrets)
			} else {
				data, err = s.Export(ctx, a.showSecrets)
			}
			if err != nil {
				return err
			}
			if file != "" {
				return writePrivate(a.path(file), data)
			}
			a.printText(strings.TrimSuffix(string(data), "\n"))
			return nil
		}),
	})
	a.showSecretsFlag(cmd)
	cmd.Flags().StringVar(&file, "file", "", "write to this `file`, which only you can read")
	cmd.Flags().IntVar(&version, "version", 0, "export the state after the update numbered `N`")
	return cmd
}

func writePrivate(path string, data []byte) error {
	const private = 0o600
	// A file that is replaced would keep its mode.
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		if err := os.Chmod(path, private); err != nil {
			return err
		}
	}
	return atomicfile.Write(path, data, private)
}

func (a *app) stackImportCommand() *cobra.Command {
	var (
		file, provider string
		force          bool
	)
	cmd := &cobra.Command{
		Use: "import", Short: "Replace the stack's state with an export",
		Example: `  corbel stack import --file backup.json`,
		Args:    arity(0, 0),
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, _ []string) error {
			options := corbel.ImportOptions{Stack: a.stackName, Source: "standard input", Force: force, SecretsProvider: provider}
			var from io.Reader = interruptibleReader{ctx, a.stdin}
			if file != "" {
				opened, err := os.Open(a.path(file))
				if err != nil {
					return err
				}
				defer opened.Close()
				from, options.Source = opened, file
			} else if a.inIsTerminal {
				return usagef("there is no export to read").withHint("Name one with --file, or send one to standard input.")
			}
			s, err := w.Import(ctx, from, options)
			if err == nil {
				a.say("Imported the state of stack '%s'.", s.Name())
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&file, "file", "", "read this `file` instead of standard input")
	cmd.Flags().BoolVarP(&force, "force", "f", false, "accept the export of a stack with another name, or one that lacks a protected resource")
	secretsProviderFlag(cmd, &provider)
	return cmd
}

// interruptibleReader fails once its context ends, even in the middle of a read.
type interruptibleReader struct {
	ctx  context.Context
	from io.Reader
}

func (r interruptibleReader) Read(into []byte) (int, error) {
	// An abandoned read must not be left holding the caller's buffer.
	data, err := interruptible(r.ctx, func() ([]byte, error) {
		buffer := make([]byte, min(len(into), 64<<10))
		n, err := r.from.Read(buffer)
		return buffer[:n], err
	})
	return copy(into, data), err
}
