package monitor

import (
	"context"
	"errors"
	"fmt"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/pulumiwire"
)

// callBack runs a function of the caller's.
func (s *Server) callBack(ctx context.Context, callback *pulumirpc.Callback, request, response proto.Message) error {
	connection, err := s.connect(callback.GetTarget())
	if err != nil {
		return err
	}
	encoded, err := proto.Marshal(request)
	if err != nil {
		return err
	}
	reply, err := pulumirpc.NewCallbacksClient(connection).Invoke(ctx, &pulumirpc.CallbackInvokeRequest{Token: callback.Token, Request: encoded})
	switch {
	case err != nil && ctx.Err() != nil:
		return program.ErrStopped
	case err != nil:
		return rpcError{err}
	}
	if err := proto.Unmarshal(reply.Response, response); err != nil {
		return fmt.Errorf("its answer cannot be read: %w", err)
	}
	return nil
}

func (s *Server) connect(target string) (_ *grpc.ClientConn, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case target == "":
		return nil, errors.New("it has no address to be called at")
	case s.callbacks == nil:
		return nil, errors.New("the program or plugin that holds it has ended")
	case s.callbacks[target] == nil:
		connection, err := pulumiwire.Dial(target)
		if err != nil {
			return nil, err
		}
		s.callbacks[target] = connection
	}
	return s.callbacks[target], nil
}

func callbackAccepts(callback *pulumirpc.Callback) pulumiwire.Accepts {
	return pulumiwire.Accepts{Secrets: true, Resources: true, Outputs: true, Unknowns: true, ByteStrings: callback.GetAcceptsByteString()}
}
