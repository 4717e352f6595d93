package plugin

import (
	"net"

	"google.golang.org/grpc"

	"github.com/corbel-iac/corbel/internal/diag"
)

// endpoint is the engine address that a plugin is launched with. It offers no service.
type endpoint struct {
	server   *grpc.Server
	listener net.Listener
}

func serveEngine(func(diag.Diagnostic)) (*endpoint, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	e := &endpoint{grpc.NewServer(), listener}
	go e.server.Serve(listener)
	return e, nil
}

func (e *endpoint) Address() string { return e.listener.Addr().String() }
func (e *endpoint) Close()          { e.server.Stop() }
