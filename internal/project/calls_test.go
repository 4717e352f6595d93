package project

import (
	"strings"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/callpolicy"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/urn"
)

func TestCallPolicy(t *testing.T) {
	p := read(t, head+`
retries: [{type: "aws:ec2:*", delay: 2m, operations: delete, errors: [in use, 409]}]
limits: [{provider: east, concurrency: 4, callsPerSecond: 2.5}]
timeouts: [{resource: "db-*", create: 1h}, {package: aws, create: 5m, read: 1m, delete: 2m}]`)
	if len(p.Problems) > 0 {
		t.Fatal(p.Problems)
	}
	const token = "aws:ec2/vpc:Vpc"
	target := callpolicy.Target{Provider: urn.New("s", "p", "", urn.ProviderType("aws"), "east"), Type: token, Resource: urn.New("s", "p", "", token, "db-1")}
	want := callpolicy.Retry{Attempts: 5, Delay: 2 * time.Minute, MaxDelay: 2 * time.Minute, Operations: []callpolicy.Operation{"delete"}, Errors: []string{"in use", "409"}}
	if got := p.Calls.RetryFor(target, callpolicy.Retry{}, callpolicy.Failure{Operation: "delete", Text: "it is in use"}); !got.Equal(want) {
		t.Errorf("the retry is %+v", got)
	}
	if limit := p.Calls.Limits[0]; !limit.Selects(target) || limit.Setting != (callpolicy.Limit{Concurrency: 4, Interval: 400 * time.Millisecond}) {
		t.Errorf("the limit is %+v", limit)
	}
	if got := p.Calls.TimeoutsFor(target, providers.Timeouts{Read: time.Second}); got != (providers.Timeouts{Create: time.Hour, Read: time.Second, Delete: 2 * time.Minute}) {
		t.Errorf("the timeouts are %+v", got)
	}
}

func TestMistakesInACallPolicy(t *testing.T) {
	for text, want := range map[string]string{
		`retries: {attempts: 3}`:                 "must be a list",
		`retries: [3]`:                           "must be a map",
		`retries: [null]`:                        "sets nothing",
		`retries: [{package: aws}]`:              "sets nothing",
		`retries: [{pakage: aws, attempts: 2}]`:  `"package"`,
		`retries: [{package: , attempts: 2}]`:    "package has no value",
		`retries: [{package: [], attempts: 2}]`:  "not empty",
		`retries: [{attempts: 101}]`:             "from 1 to 100",
		`retries: [{attempts: 1.5}]`:             "whole number",
		`retries: [{delay: 5}]`:                  "not a duration",
		`retries: [{delay: 5s, maxDelay: 1s}]`:   "shorter than delay",
		`retries: [{errors: "("}]`:               "not a regular expression",
		`retries: [{safeOnly: "yes"}]`:           "true or false",
		`limits: [{concurrency: 0}]`:             "from 1 to",
		`limits: [{callsPerSecond: -1}]`:         "is not a number from",
		`timeouts: [{resource: a, create: -1s}]`: "above zero",
	} {
		if problems := read(t, head+text).Problems; len(problems) != 1 || !strings.Contains(problems.Error(), want) || problems[0].Pos.Line != 3 {
			t.Errorf("%s gives %v, want %q", text, problems, want)
		}
	}
}
