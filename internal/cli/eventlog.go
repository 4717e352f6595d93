package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/pulumiwire"
	"github.com/corbel-iac/corbel/internal/render"
)

// eventLog is the renderer behind --event-log. Its readers expect one pass, so it leaves out
// the preview that comes before a change, but for the errors that end the run there.
type eventLog struct {
	json                  *render.JSON
	to                    io.Closer
	previewOnly, skipping bool
}

func (r *run) openEventLog(ctx context.Context) (*eventLog, error) {
	var (
		to  io.WriteCloser
		err error
	)
	if address, remote := strings.CutPrefix(r.eventLog, "tcp://"); remote {
		to, err = dialEvents(ctx, address)
	} else {
		to, err = os.OpenFile(r.path(r.eventLog), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("--event-log: %w", err)
	}
	options := render.Options{Out: to, ShowSecrets: r.showSecrets, Verbose: r.verbosity > 0}
	return &eventLog{json: render.NewJSON(options, false), to: to, previewOnly: r.PreviewOnly}, nil
}

func (l *eventLog) Handle(happened event.Event) {
	if began, ok := happened.(event.Began); ok {
		l.skipping = began.Preview && !l.previewOnly
	}
	if message, ok := happened.(event.Message); !l.skipping || (ok && message.Diagnostic.Severity == diag.Error) {
		l.json.Handle(happened)
	}
}

func (l *eventLog) Close() error {
	if err := errors.Join(l.json.Close(), l.to.Close()); err != nil {
		return fmt.Errorf("the event log is incomplete: %w", err)
	}
	return nil
}

// eventStream sends each line as one message of Pulumi's Events service.
type eventStream struct {
	conn   *grpc.ClientConn
	stream pulumirpc.Events_StreamEventsClient
}

func dialEvents(ctx context.Context, address string) (*eventStream, error) {
	if !isLoopback(address) {
		return nil, usagef("--event-log takes a file, or tcp://HOST:PORT where HOST is localhost or a loopback address")
	}
	conn, err := pulumiwire.Dial(address)
	if err != nil {
		return nil, err
	}
	// The stream outlives an interrupt, to tell how the run stopped.
	stream, err := pulumirpc.NewEventsClient(conn).StreamEvents(context.WithoutCancel(ctx))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("nothing takes events at %s: %s", address, status.Convert(err).Message()), conn.Close())
	}
	return &eventStream{conn, stream}, nil
}

func isLoopback(address string) bool {
	host, port, _ := net.SplitHostPort(address) // without both, the port is empty
	_, err := strconv.ParseUint(port, 10, 16)
	return err == nil && (host == "localhost" || net.ParseIP(host).IsLoopback())
}

// Write takes whole lines.
func (s *eventStream) Write(lines []byte) (int, error) {
	for line := range strings.Lines(string(lines)) {
		if err := s.stream.Send(&pulumirpc.EventRequest{Event: strings.TrimSuffix(line, "\n")}); errors.Is(err, io.EOF) {
			return 0, errors.New("its reader went away")
		} else if err != nil {
			return 0, err
		}
	}
	return len(lines), nil
}

// Close waits until the reader has every event.
func (s *eventStream) Close() error {
	_, err := s.stream.CloseAndRecv()
	return errors.Join(err, s.conn.Close())
}
