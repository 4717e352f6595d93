package link

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/pulumiwire"
)

const (
	serviceName = "corbel.v1.Link"
	askMethod   = "/" + serviceName + "/Ask"
)

// Serve adds the service to a server, with engine as its implementation.
func Serve(server *grpc.Server, engine Engine) {
	answer := func(ctx context.Context, message any) (any, error) {
		var request Request
		decoder := json.NewDecoder(bytes.NewReader(message.(*wrapperspb.BytesValue).Value))
		decoder.DisallowUnknownFields() // an option that is passed over may be the one that protects a resource
		if err := decoder.Decode(&request); err != nil {
			return nil, status.Errorf(codes.InvalidArgument, "the program's sdk package is newer than this Corbel (%v): use a newer Corbel", err)
		}
		response, err := engine.Ask(ctx, request)
		if err != nil {
			return nil, err
		}
		encoded, err := json.Marshal(response)
		return wrapperspb.Bytes(encoded), err
	}
	server.RegisterService(&grpc.ServiceDesc{ServiceName: serviceName, HandlerType: (*Engine)(nil), Methods: []grpc.MethodDesc{{
		MethodName: "Ask",
		Handler: func(_ any, ctx context.Context, decode func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
			message := &wrapperspb.BytesValue{}
			if err := decode(message); err != nil {
				return nil, err
			} else if intercept == nil {
				return answer(ctx, message)
			}
			return intercept(ctx, message, &grpc.UnaryServerInfo{Server: engine, FullMethod: askMethod}, answer)
		},
	}}}, engine)
}

// Remote is the engine in another process.
type Remote struct{ connection *grpc.ClientConn }

// Dial prepares a connection to the HOST:PORT of a resource monitor.
func Dial(address string) (Remote, error) {
	connection, err := pulumiwire.Dial(address)
	return Remote{connection}, err
}

// Close hangs up.
func (r Remote) Close() error { return r.connection.Close() }

// Ask implements Engine.
func (r Remote) Ask(ctx context.Context, request Request) (response Response, err error) {
	encoded, err := json.Marshal(request)
	if err != nil {
		return response, err
	}
	var answer wrapperspb.BytesValue
	switch err := r.connection.Invoke(ctx, askMethod, wrapperspb.Bytes(encoded), &answer); {
	case err == nil:
		return response, json.Unmarshal(answer.Value, &response)
	case ctx.Err() != nil, status.Convert(err).Message() == program.ErrStopped.Error():
		return response, program.ErrStopped
	case status.Code(err) == codes.Unimplemented:
		return response, errors.New("code that uses Corbel's sdk package needs Corbel to run it, and this is another engine")
	default:
		return response, fmt.Errorf("asking the engine: %s", status.Convert(err).Message())
	}
}
