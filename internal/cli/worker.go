package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/jobs"
	"github.com/corbel-iac/corbel/internal/worker"
)

const (
	defaultSlots = 4
	mostSlots    = 1000
	defaultPool  = "default"
)

func (a *app) workerCommand() *cobra.Command {
	var store, configFile string
	var options jobs.WorkOptions
	cmd := &cobra.Command{
		Use: "worker", Short: "Run the jobs that the service queues",
		Long: `Run the jobs that the service queues, from its PostgreSQL database.
A job runs the code in a repository, with the variables that the config file gives its stack.`,
		Example:           "  corbel worker --store postgres://corbel@db/infra --config worker.yaml",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			store = cmp.Or(store, a.getenv(worker.StoreVariable))
			if err := checkWorkerFlags(store, configFile, options); err != nil {
				return err
			}
			config, err := a.workerConfig(configFile)
			if err != nil {
				return err
			}
			w, err := worker.New(config, a.env, a.say)
			if err != nil {
				return err
			}
			if err = w.Join(cmd.Context(), store, a.stoppingInStages(cmd.Context(), options)); err == nil {
				a.say("Stopped.")
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&store, "store", "", "the service's database, a postgres:// `URL`; or set "+worker.StoreVariable)
	flags.StringVar(&configFile, "config", "", "the `file` that says what each stack's jobs get")
	flags.IntVar(&options.Slots, "slots", defaultSlots, "run up to `N` jobs at once")
	flags.StringVar(&options.Pool, "pool", defaultPool, "take the jobs of sources that name this `pool`")
	flags.StringVar(&options.Name, "name", "", "the `name` that jobs show as their worker, if not HOST:PID")
	return parent(cmd, a.runJobCommand())
}

func checkWorkerFlags(store, configFile string, options jobs.WorkOptions) error {
	const longestName = 200
	switch {
	case configFile == "":
		return usagef("a worker needs --config, the file that says what each stack's jobs get")
	case !strings.HasPrefix(strings.ToLower(store), "postgres"):
		return usagef("a worker needs the postgres:// URL of the service's database, in --store or %s", worker.StoreVariable).
			withHint("A service on SQLite runs jobs itself, with `corbel serve --worker FILE`.")
	case options.Slots < 1 || options.Slots > mostSlots:
		return usagef("--slots takes a number from 1 to %d", mostSlots)
	}
	if err := cmp.Or(jobs.CheckPool(options.Pool), api.CheckText("--name", options.Name, longestName)); err != nil {
		return usagef("%v", err)
	}
	return nil
}

func (a *app) workerConfig(file string) (*worker.Config, error) {
	return worker.LoadConfig(a.path(file), a.pathFromShell(file), a.env)
}

// stoppingInStages has the second interrupt stop the jobs gently. The first has ended ctx.
func (a *app) stoppingInStages(ctx context.Context, options jobs.WorkOptions) jobs.WorkOptions {
	interrupt := make(chan struct{})
	a.stopJobs.Store(new(func() {
		close(interrupt)
		// The display may be stuck on a full pipe.
		go a.say("Stopping the jobs: their running calls will finish and be recorded. A third Ctrl-C stops at once.")
	}))
	context.AfterFunc(ctx, func() {
		a.say("Taking no new job, and waiting for those that run. A second Ctrl-C sends them back to the queue.")
	})
	options.Interrupt, options.Log = interrupt, a.serviceLog()
	return options
}

// runJobCommand is what a worker starts for each job.
func (a *app) runJobCommand() *cobra.Command {
	return dataCommand(&cobra.Command{
		Use: worker.ChildCommand, Hidden: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if argument(args, 0) != worker.Protocol {
				return usagef("only a worker of this version of Corbel can run `corbel worker %s`", worker.ChildCommand)
			}
			return worker.Child(cmd.Context(), a.dir, a.env, a.stdin, a.stdout)
		},
	})
}

// serveWhile keeps the service up until work has ended, since the last jobs need it.
func serveWhile(ctx context.Context, serve, work func(context.Context) error) error {
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	working, stopWorking := context.WithCancel(ctx)
	worked := make(chan error)
	go func() {
		err := work(working)
		stopServing()
		worked <- err
	}()
	err := serve(serving)
	stopWorking()
	return errors.Join(err, <-worked)
}
