package flaky_test

import (
	"errors"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/flaky"
)

func kinds(err error) string {
	var found []string
	for _, kind := range []error{providers.ErrThrottled, providers.ErrTransient, providers.ErrUnanswered} {
		if errors.Is(err, kind) {
			found = append(found, kind.Error())
		}
	}
	return strings.Join(found, " ")
}

func TestTexts(t *testing.T) {
	for text, want := range map[string]string{
		"StatusCode: 400, api error Throttling: Rate exceeded":         "throttled transient",
		"StatusCode: 503, api error RequestLimitExceeded":              "throttled transient",
		"googleapi: Error 429: Quota exceeded":                         "throttled transient",
		"unexpected status 503":                                        "transient",
		"read tcp: connection reset by peer":                           "transient unanswered",
		"timeout while waiting for state (last error: Rate exceeded)":  "transient unanswered",
		"context deadline exceeded":                                    "unanswered",
		"exit status 22: curl: 429 Too Many Requests":                  "",
		"bucket-429 already exists on port 503":                        "",
		"throttling_burst_limit must be positive; VpcLimitExceeded: 5": "",
	} {
		if err := flaky.Classify(errors.New(text)); kinds(err) != want || err.Error() != text {
			t.Errorf("%q is %q, want %q", err, kinds(err), want)
		}
	}
}

func TestEveryProblemMustBeOneThatPasses(t *testing.T) {
	throttled := diag.Diagnostic{Message: "Too Many Requests", Hint: "Wait."}
	if err := flaky.Classify(diag.List{throttled, throttled}); kinds(err) != "throttled transient" || diag.From(err)[1].Hint != "Wait." {
		t.Errorf("got %q, with %v", kinds(err), diag.From(err))
	}
	if got := kinds(flaky.Classify(diag.List{throttled, {Message: "access denied"}})); got != "" {
		t.Errorf("got %q", got)
	}
}

func TestCodes(t *testing.T) {
	for answer, want := range map[*status.Status]string{
		status.New(codes.ResourceExhausted, "busy"):                         "throttled transient",
		status.New(codes.ResourceExhausted, "Sent message larger than max"): "",
		status.New(codes.Unavailable, "down"):                               "transient",
		status.New(codes.InvalidArgument, "wrong"):                          "",
	} {
		if got := kinds(flaky.ClassifyCode(answer.Err(), answer)); got != want {
			t.Errorf("%v is %q, want %q", answer, got, want)
		}
	}
}
