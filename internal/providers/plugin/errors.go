package plugin

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers/flaky"
	"github.com/corbel-iac/corbel/internal/value"
)

// callError is a failed call, in words for the user.
type callError struct {
	status *status.Status
	// cause is the context's, if that ended the call.
	cause error
	// unanswered says that the plugin may have got the call, and did not say what came of it.
	unanswered bool
}

func (e *callError) Error() string              { return e.status.Message() }
func (e *callError) Unwrap() error              { return e.cause }
func (e *callError) GRPCStatus() *status.Status { return e.status }

// intercept makes the error of every call wrap a *callError.
func (p *process) intercept(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	cut := func(sent bool, why any) error {
		return &callError{status.Newf(codes.Unavailable, "%s did not finish %s: %v", p.label, path.Base(method), why), context.Cause(ctx), sent}
	}
	if p.exited() {
		return cut(false, p.ending())
	} else if ctx.Err() != nil {
		return cut(false, context.Cause(ctx))
	}
	err := invoke(ctx, method, request, reply, conn, options...)
	if err == nil {
		return nil
	}
	if deadline, set := ctx.Deadline(); set && !time.Now().Before(deadline) {
		<-ctx.Done() // the plugin's copy of the deadline can fire first
	}
	answer := status.Convert(err)
	switch code := answer.Code(); {
	case ctx.Err() != nil:
		return cut(true, context.Cause(ctx))
	case len(answer.Proto().GetDetails()) > 0 && code != codes.DeadlineExceeded && code != codes.Canceled:
	case code == codes.Unavailable || code == codes.Canceled:
		select {
		case <-p.ended:
			return cut(true, p.ending())
		case <-ctx.Done():
		case <-time.After(exitTimeout):
		}
		fallthrough
	case code == codes.DeadlineExceeded || lostInTransit(answer):
		return flaky.ClassifyCode(&callError{status: answer, unanswered: true}, answer)
	case code == codes.Unimplemented:
		answer = status.Newf(code, "%s has no %s: %s", p.label, path.Base(method), answer.Message())
	}
	if p.runsUsersCode {
		return &callError{status: answer}
	}
	return flaky.ClassifyCode(flaky.Classify(&callError{status: answer}), answer)
}

// lostInTransit reports whether gRPC itself failed, perhaps with the reply to a call that worked.
func lostInTransit(answer *status.Status) bool {
	return (answer.Code() == codes.Internal || answer.Code() == codes.ResourceExhausted) &&
		(strings.HasPrefix(answer.Message(), "grpc: ") || strings.Contains(answer.Message(), "RST_STREAM"))
}

// detail finds what a plugin attached to its error.
func detail[T any](err error) (found T) {
	var failed *callError
	if errors.As(err, &failed) {
		for _, attached := range failed.status.Details() {
			if found, is := attached.(T); is {
				return found
			}
		}
	}
	return found
}

// explain turns an error that concerns properties or settings into diagnostics.
func explain(err error) error {
	var problems diag.List
	for _, missing := range detail[*pulumirpc.ConfigureErrorMissingKeys](err).GetMissingKeys() {
		problems = append(problems, diag.Diagnostic{
			Message: strings.TrimSuffix(fmt.Sprintf("the config value %s is missing: %s", missing.GetName(), missing.GetDescription()), ": "),
			Hint:    fmt.Sprintf("Set it with `corbel config set %s VALUE`.", missing.GetName()),
		})
	}
	for _, wrong := range detail[*pulumirpc.InputPropertiesError](err).GetErrors() {
		problems = append(problems, diag.Diagnostic{Path: propertyPath(wrong.GetPropertyPath()), Message: wrong.GetReason()})
	}
	if len(problems) > 0 {
		return problems
	}
	return err
}

func checkFailures(failures []*pulumirpc.CheckFailure) error {
	var problems diag.List
	for _, failure := range failures {
		problems = append(problems, diag.Diagnostic{Path: propertyPath(failure.GetProperty()), Message: failure.GetReason()})
	}
	return problems.Err()
}

// propertyPath reads a path from a plugin, which may also be a bare key of any spelling.
func propertyPath(text string) value.Path {
	if text == "" {
		return nil
	}
	if parsed, err := value.ParsePath(text); err == nil && len(parsed) > 0 {
		return parsed
	}
	return value.KeyPath(text)
}
