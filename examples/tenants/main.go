// Tenants is an HTTP service that gives each customer a PostgreSQL database and role, as a stack.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/corbel-iac/corbel"
)

func main() {
	address := flag.String("listen", "127.0.0.1:8080", "the address to serve on")
	flag.Parse()
	token := os.Getenv("TENANTS_TOKEN")
	if token == "" {
		log.Fatal("set TENANTS_TOKEN to the bearer token that callers must send")
	}
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	log.Print("serving on ", listener.Addr())
	if err := serve(ctx, listener, token, corbel.Options{Env: os.Environ(), Events: logWarnings}); err != nil {
		log.Fatal(err)
	}
}

// serve answers until ctx ends, and then lets the requests under way finish.
func serve(ctx context.Context, listener net.Listener, token string, options corbel.Options) error {
	options.Project, options.Program = &project, program
	workspace, err := corbel.Open(options)
	if err != nil {
		return err
	}
	tenants := service{workspace, token, make(chan struct{}, atOnce)}
	server := &http.Server{Handler: tenants.routes(), ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	return errors.Join(err, server.Shutdown(context.WithoutCancel(ctx)), workspace.Close())
}

func logWarnings(event corbel.Event) {
	if message, is := event.(corbel.Message); is && message.Diagnostic.Severity == corbel.SeverityWarning {
		log.Print(message.Diagnostic)
	}
}
