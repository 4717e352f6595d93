package goprogram

import (
	"errors"
	"fmt"
	"iter"
	"reflect"
	"runtime"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/program/link"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/value"
)

// This file reads the goroutine's call stack: to place what the user wrote, and to see what is running.

var (
	ownPackage = cellType.PkgPath()
	module     = strings.TrimSuffix(ownPackage, "internal/program/goprogram")
)

// generatedSuffix ends the names of a generated SDK's files.
const generatedSuffix = ".gen.go"

func frames() iter.Seq[runtime.Frame] {
	counters := make([]uintptr, 64)
	for runtime.Callers(2, counters) == len(counters) {
		counters = make([]uintptr, 2*len(counters))
	}
	return func(yield func(runtime.Frame) bool) {
		all := runtime.CallersFrames(counters)
		for frame, _ := all.Next(); frame.PC != 0 && yield(frame); {
			frame, _ = all.Next()
		}
	}
}

func isUsers(frame runtime.Frame) bool {
	for _, prefix := range []string{"runtime.", "internal/", "reflect.", "sync.", ownPackage + ".", module + "sdk.", module + "provider.", module + "internal/govalue."} {
		if strings.HasPrefix(frame.Function, prefix) {
			return false
		}
	}
	return !strings.HasSuffix(frame.File, generatedSuffix)
}

// caller is the user's innermost line.
func caller() link.Place {
	for frame := range frames() {
		if isUsers(frame) {
			return link.Place{File: frame.File, Line: frame.Line}
		}
	}
	return link.Place{}
}

// inMap marks the stack of a function of Map.
//
//go:noinline
func inMap(code func() error) error { return code() }

var inMapName = runtime.FuncForPC(reflect.ValueOf(inMap).Pointer()).Name()

func isInMap() bool {
	for frame := range frames() {
		if frame.Function == inMapName {
			return true
		}
	}
	return false
}

// guard turns a panic of the user's code into an error.
func guard(code func() error) (err error) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		var trace []string
		for frame := range frames() {
			if isUsers(frame) {
				trace = append(trace, fmt.Sprintf("in %s, at %s:%d", frame.Function, frame.File, frame.Line))
			}
		}
		const longestTrace = 12
		err = diag.Diagnostic{Pos: caller().Pos(), Message: fmt.Sprintf("panic: %v", cause), Hint: strings.Join(trace[:min(len(trace), longestTrace)], "\n")}
	}()
	return code()
}

// placed gives a place to the problems that have none.
func placed(err error, place link.Place) error {
	if err == nil || errors.Is(err, program.ErrStopped) || errors.Is(err, ErrUndecided) {
		return err
	}
	problems := diag.From(err)
	for i := range problems {
		if problems[i].Pos.File == "" {
			problems[i].Pos = place.Pos()
		}
	}
	return problems
}

// concealing masks, in an error, the secrets that the code which made it was given.
func concealing(err error, given []value.Value) error {
	if !value.List(given...).ContainsSecret() || errors.Is(err, program.ErrStopped) {
		return err
	}
	var known secret.Set
	known.Add(given...)
	problems := diag.From(err)
	for i := range problems {
		problems[i].Message = known.Mask(problems[i].Message)
	}
	return problems
}
