package goprovider

import (
	"context"
	"errors"
	"fmt"
	"time"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/value"
)

func seconds(count float64) time.Duration { return time.Duration(count * float64(time.Second)) }

func (w *wire) object(token, id string, inputs, outputs *structpb.Struct) *providers.Object {
	return &providers.Object{Type: token, ID: value.String(id), Inputs: w.decode(inputs), Outputs: w.decode(outputs)}
}

func (s *server) plan(ctx context.Context, w *wire, token string, prior *providers.Object, news *structpb.Struct, ignore []string) (*providers.Plan, error) {
	request := providers.PlanRequest{Type: token, Prior: prior, Inputs: w.decode(news)}
	for _, text := range ignore {
		path, err := value.ParsePath(text)
		request.IgnoreChanges, w.err = append(request.IgnoreChanges, path), errors.Join(w.err, err)
	}
	if w.err != nil {
		return nil, w.err
	}
	return s.provider.Plan(ctx, request)
}

func (s *server) Check(ctx context.Context, request *pulumirpc.CheckRequest) (*pulumirpc.CheckResponse, error) {
	var w wire
	validated, err := s.provider.Validate(ctx, providers.ValidateRequest{Type: request.Type, Inputs: w.decode(request.News)})
	reply := &pulumirpc.CheckResponse{Inputs: w.encode(validated.Inputs), Failures: failures(err)}
	return reply, w.err
}

func (s *server) Diff(ctx context.Context, request *pulumirpc.DiffRequest) (*pulumirpc.DiffResponse, error) {
	var w wire
	plan, err := s.plan(ctx, &w, request.Type, w.object(request.Type, request.Id, request.OldInputs, request.Olds), request.News, request.IgnoreChanges)
	if err != nil {
		return nil, err
	}
	reply := &pulumirpc.DiffResponse{Changes: pulumirpc.DiffResponse_DIFF_NONE, Replaces: texts(plan.Replace), DeleteBeforeReplace: plan.DeleteFirst}
	if plan.Changed {
		reply.Changes = pulumirpc.DiffResponse_DIFF_SOME
	}
	return reply, nil
}

// change applies a plan, or in a preview gives what it expects.
func (s *server) change(ctx context.Context, request providers.ApplyRequest, preview bool) (id string, outputs *structpb.Struct, err error) {
	var w wire
	object := &request.Plan.Object
	if !preview {
		if object, err = s.provider.Apply(ctx, request); object == nil {
			return "", nil, answer(err)
		}
	}
	id, outputs = object.ID.Text(), w.encode(object.Outputs)
	if err = errors.Join(err, w.err); err == nil || preview {
		return id, outputs, err
	}
	partial, unfit := status.New(codes.Unknown, err.Error()).WithDetails(&pulumirpc.ErrorResourceInitFailed{
		Id: id, Properties: outputs, Inputs: w.encode(object.Inputs), Reasons: []string{err.Error()},
	})
	if unfit != nil {
		return "", nil, answer(fmt.Errorf("%w: %w", providers.ErrUnknownOutcome, errors.Join(err, unfit)))
	}
	return "", nil, partial.Err()
}

func (s *server) Create(ctx context.Context, request *pulumirpc.CreateRequest) (*pulumirpc.CreateResponse, error) {
	plan, err := s.plan(ctx, &wire{}, request.Type, nil, request.Properties, nil)
	if err != nil {
		return nil, err
	}
	id, outputs, err := s.change(ctx, providers.ApplyRequest{Plan: plan, Timeouts: providers.Timeouts{Create: seconds(request.Timeout)}}, request.Preview)
	return &pulumirpc.CreateResponse{Id: id, Properties: outputs}, err
}

func (s *server) Update(ctx context.Context, request *pulumirpc.UpdateRequest) (*pulumirpc.UpdateResponse, error) {
	var w wire
	prior := w.object(request.Type, request.Id, request.OldInputs, request.Olds)
	plan, err := s.plan(ctx, &w, request.Type, prior, request.News, request.IgnoreChanges)
	if err != nil {
		return nil, err
	}
	_, outputs, err := s.change(ctx, providers.ApplyRequest{Prior: prior, Plan: plan, Timeouts: providers.Timeouts{Update: seconds(request.Timeout)}}, request.Preview)
	return &pulumirpc.UpdateResponse{Properties: outputs}, err
}

func (s *server) Delete(ctx context.Context, request *pulumirpc.DeleteRequest) (*emptypb.Empty, error) {
	var w wire
	prior := w.object(request.Type, request.Id, request.OldInputs, request.Properties)
	if w.err != nil {
		return nil, w.err
	}
	_, err := s.provider.Apply(ctx, providers.ApplyRequest{Prior: prior, Timeouts: providers.Timeouts{Delete: seconds(request.Timeout)}})
	return &emptypb.Empty{}, answer(err)
}

// Read is an import if the request has no inputs.
func (s *server) Read(ctx context.Context, request *pulumirpc.ReadRequest) (_ *pulumirpc.ReadResponse, err error) {
	var w wire
	object, timeouts := w.object(request.Type, request.Id, request.Inputs, request.Properties), providers.Timeouts{Read: seconds(request.Timeout)}
	switch {
	case w.err != nil:
		return nil, w.err
	case request.Inputs == nil:
		object, err = s.provider.Import(ctx, providers.ImportRequest{Type: request.Type, ID: object.ID, Hints: object.Outputs, Timeouts: timeouts})
	default:
		object, err = s.provider.Read(ctx, providers.ReadRequest{Prior: object, Timeouts: timeouts})
	}
	if object == nil {
		return &pulumirpc.ReadResponse{}, err
	}
	reply := &pulumirpc.ReadResponse{Id: object.ID.Text(), Inputs: w.encode(object.Inputs), Properties: w.encode(object.Outputs)}
	return reply, w.err
}
