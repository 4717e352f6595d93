package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/server"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/client"
	"github.com/corbel-iac/corbel/internal/service/jobs"
	"github.com/corbel-iac/corbel/internal/worker"
)

// serve is `corbel serve`, with its flags.
type serve struct {
	*app
	server.Options
	listen, certificate, key string
	workerFile               string
	newAdmin                 bool
}

func (a *app) serveCommand() *cobra.Command {
	s := &serve{app: a}
	cmd := &cobra.Command{
		Use: "serve", Short: "Run the service: a store for a team, with a web console",
		Long: `Run the service: a store for a team, with a web console.
The first start prints an admin token. ` + "`corbel login URL`" + ` then makes the service your store.`,
		Example: `  corbel serve
  corbel serve --listen :443 --tls-cert cert.pem --tls-key key.pem --store postgres://corbel@db/infra`,
		Args: arity(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		PreRunE: func(cmd *cobra.Command, _ []string) error { return s.check(cmd) },
		RunE:    a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, _ []string) error { return s.run(ctx, w) }),
	}
	flags := cmd.Flags()
	flags.StringVar(&s.listen, "listen", "127.0.0.1:7420", "listen on this `address`; any but loopback needs TLS or --behind-proxy")
	flags.StringVar(&s.Store, "store", "", "the service's own store, a file:// or postgres:// `URL`; or set "+worker.StoreVariable)
	flags.StringVar(&s.workerFile, "worker", "", "also run jobs, as a worker with this config `file`")
	flags.StringVar(&s.certificate, "tls-cert", "", "serve HTTPS with the certificates in this PEM `file`")
	flags.StringVar(&s.key, "tls-key", "", "the PEM `file` with the certificate's key")
	flags.BoolVar(&s.BehindProxy, "behind-proxy", false, "trust a proxy in front to speak TLS and to set X-Forwarded-For")
	flags.IntVar(&s.Rate, "rate", server.DefaultRate, "let each token make `N` requests a second")
	flags.BoolVar(&s.newAdmin, "new-admin-token", false, "print another admin token, and exit")
	return cmd
}

// serviceStore is by default a folder under CORBEL_HOME, apart from the user's own stacks.
func (a *app) serviceStore(w *corbel.Workspace, given string) string {
	address := cmp.Or(given, a.getenv(worker.StoreVariable), "file://"+filepath.Join(w.Home(), "service"))
	if path, isFile := strings.CutPrefix(address, "file://"); isFile {
		if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
			path = filepath.Join(a.getenv("HOME"), rest)
		}
		return "file://" + filepath.ToSlash(a.path(filepath.FromSlash(path)))
	}
	return address
}

// serviceLog writes lines that quote whatever they hold.
func (a *app) serviceLog() *slog.Logger {
	level := slog.LevelInfo
	if a.verbosity > 0 {
		level = slog.LevelDebug
	}
	return slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: level}))
}

func (s *serve) check(cmd *cobra.Command) error {
	const mostRate = 1_000_000
	host, _, err := net.SplitHostPort(s.listen)
	switch {
	case err != nil:
		return usagef("--listen takes HOST:PORT or :PORT, and %q is neither", s.listen)
	case s.Rate < 1 || s.Rate > mostRate:
		return usagef("--rate takes a number from 1 to %d", mostRate)
	case !client.IsLoopback(host) && s.certificate == "" && !s.BehindProxy && s.key == "":
		return usagef("%s can be reached from other machines, which would send their tokens unencrypted", s.listen).
			withHint("Give --tls-cert and --tls-key, or --behind-proxy if a proxy in front speaks TLS.")
	}
	return errors.Join(needs(cmd, "tls-cert", "tls-key"), needs(cmd, "tls-key", "tls-cert"),
		excludes(cmd, "new-admin-token", "listen", "tls-cert", "tls-key", "behind-proxy", "rate", "worker"))
}

func (s *serve) run(ctx context.Context, w *corbel.Workspace) (err error) {
	var listener net.Listener
	var url string
	var own *worker.Worker
	if !s.newAdmin { // first, so that a start that cannot work does not use up the first token
		if listener, url, err = s.openListener(ctx); err != nil {
			return err
		}
		defer listener.Close()
		if own, err = s.ownWorker(url); err != nil {
			return err
		}
	}
	s.Store, s.Env, s.Log = s.serviceStore(w, s.Store), s.env, s.serviceLog()
	opened, err := server.Open(ctx, s.Options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, opened.Close()) }()
	if err := opened.IssueAdmin(ctx, !s.newAdmin, s.showAdmin); err != nil {
		return err
	} else if s.newAdmin {
		fmt.Fprintf(s.stderr, "This token is for the service whose store is %s. --store names another.\n", opened.StoreURL())
		return nil
	}
	s.say("The console is at %s, and `corbel login %[1]s` makes this your store.", url)
	s.say("Stacks are kept in %s.", opened.StoreURL())
	if own == nil {
		err = opened.Serve(ctx, listener)
	} else {
		options := s.stoppingInStages(ctx, jobs.WorkOptions{Pool: defaultPool, Slots: defaultSlots})
		err = serveWhile(ctx, func(ctx context.Context) error { return opened.Serve(ctx, listener) },
			func(ctx context.Context) error { return own.Work(ctx, opened.Queue(), options) })
	}
	if err == nil {
		s.say("Stopped.")
	}
	return err
}

// ownWorker is nil without --worker.
func (s *serve) ownWorker(url string) (*worker.Worker, error) {
	if s.workerFile == "" {
		return nil, nil
	}
	config, err := s.workerConfig(s.workerFile)
	if err != nil {
		return nil, err
	}
	// A certificate is seldom for the address that is listened on, and a token goes unencrypted only to loopback.
	address, plain := strings.CutPrefix(url, "http://")
	if host, _, _ := net.SplitHostPort(address); plain && client.IsLoopback(host) {
		config.Service = cmp.Or(config.Service, url)
	}
	return worker.New(config, s.env, s.say)
}

func (s *serve) openListener(ctx context.Context) (listener net.Listener, url string, err error) {
	var secured *tls.Config
	if s.certificate != "" {
		if secured, err = server.TLS(s.path(s.certificate), s.path(s.key)); err != nil {
			return nil, "", err
		}
	}
	if listener, err = (&net.ListenConfig{}).Listen(ctx, "tcp", s.listen); err != nil {
		return nil, "", diag.Errorf(diag.Pos{}, "%v", err).WithHint("--listen names another address.")
	}
	host, _, _ := net.SplitHostPort(s.listen)
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	if secured != nil {
		return tls.NewListener(listener, secured), "https://" + net.JoinHostPort(host, port), nil
	}
	return listener, "http://" + net.JoinHostPort(host, port), nil
}

func (s *serve) showAdmin(issued api.IssuedToken) error {
	if s.newAdmin {
		_, err := fmt.Fprintln(s.stdout, issued.Secret)
		return err
	}
	_, err := fmt.Fprintf(s.stdout, "This admin token is shown once, and lasts until %s. `corbel serve --new-admin-token` makes another.\n\n    %s\n\n",
		issued.Expires.Local().Format(time.DateOnly), issued.Secret)
	return err
}
