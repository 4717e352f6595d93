package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net"
	"strings"
	"testing"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
)

func TestIsLoopback(t *testing.T) {
	for address, want := range map[string]bool{
		"localhost:80": true, "127.0.0.1:80": true, "[::1]:80": true,
		"": false, ":80": false, "localhost": false, "localhost:http": false, "localhost:65536": false,
		"0.0.0.0:80": false, "192.0.2.1:80": false, "localhost.invalid:80": false,
	} {
		if isLoopback(address) != want {
			t.Errorf("%q: want %v", address, want)
		}
	}
}

// eventReader hands over each stream's events, or else hangs up.
type eventReader struct {
	pulumirpc.UnimplementedEventsServer
	streams chan []string
}

func (r eventReader) StreamEvents(stream pulumirpc.Events_StreamEventsServer) error {
	var events []string
	for r.streams != nil {
		request, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			r.streams <- events
			return stream.SendAndClose(&emptypb.Empty{})
		} else if err != nil {
			return err
		}
		events = append(events, request.GetEvent())
	}
	return errors.New("hanging up")
}

func serveEvents(t *testing.T, streams chan []string) (flag string, stop func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	pulumirpc.RegisterEventsServer(server, eventReader{streams: streams})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return "--event-log=tcp://" + listener.Addr().String(), server.Stop
}

func TestEventLogOverTCP(t *testing.T) {
	dir := t.TempDir()
	expect := func(code int, text string, args ...string) {
		t.Helper()
		var out bytes.Buffer
		if got, stderr := invoke(dir, &out, args...); got != code || !strings.Contains(out.String()+stderr, text) {
			t.Fatalf("%q: want %d and %q, got %d: %s%s", args, code, text, got, &out, stderr)
		}
	}
	expect(exitDone, "", "new")
	streams := make(chan []string, 1)
	reader, stop := serveEvents(t, streams)
	expect(exitDone, "", "up", "--yes", reader)
	events := <-streams
	for i, text := range events {
		var numbered struct{ Sequence int }
		if err := json.Unmarshal([]byte(text), &numbered); err != nil || numbered.Sequence != i {
			t.Errorf("event %d is %s: %v", i, text, err)
		}
	}
	if strings.Count(strings.Join(events, ""), `"summaryEvent"`) != 1 || !strings.Contains(events[len(events)-1], `"cancelEvent"`) {
		t.Errorf("want one summary and then the end, got %q", events)
	}

	stop()
	expect(exitFailed, "nothing takes events at", "destroy", "--yes", reader)
	expect(exitDone, "", "preview", "--expect-no-changes")

	rude, _ := serveEvents(t, nil)
	expect(exitFailed, "the event log is incomplete", "destroy", "--yes", rude)
	expect(exitDone, "has 0 resources", "stack")
}
