// Package tape is the record of what one provider process was asked. It lives no longer than
// the benchmark that made it.
package tape

import (
	"bufio"
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
)

// These variables make the floor's program stand in for a provider, and record.
const (
	ProviderVariable = "BENCH_PROVIDER"  // the real provider's binary
	FolderVariable   = "BENCH_TAPES"     // where the tapes go
	DelayVariable    = "BENCH_CALL_TIME" // the least that a call about a resource takes
)

// Launch is how a provider was started. It is the first value on a tape, and calls follow.
type Launch struct {
	Binary    string
	Args, Env []string
}

// Call is one finished call.
type Call struct {
	Method    string
	Request   []byte
	Code      uint32
	ReplySize int
	// Resource is -1 for a call about the provider itself.
	Resource int
}

const markPrefix, markDigits = "resource#", 7

// Mark is text for a resource's inputs, by which the calls about it are known in any encoding.
func Mark(resource int) string { return fmt.Sprintf("%s%0*d", markPrefix, markDigits, resource) }

// Marked finds the resource that a request is about, or -1.
func Marked(request []byte) int {
	if _, rest, _ := bytes.Cut(request, []byte(markPrefix)); len(rest) >= markDigits {
		if resource, err := strconv.Atoi(string(rest[:markDigits])); err == nil {
			return resource
		}
	}
	return -1
}

// Tape is being read.
type Tape struct {
	Launch
	file    *os.File
	decoder *gob.Decoder
}

// Open reads how each of a folder's providers was started, in the order in which they were.
func Open(folder string) ([]*Tape, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var tapes []*Tape
	for _, entry := range entries {
		file, err := os.Open(filepath.Join(folder, entry.Name()))
		if err != nil {
			return nil, err
		}
		t := &Tape{file: file, decoder: gob.NewDecoder(bufio.NewReaderSize(file, 1<<18))}
		if err := t.decoder.Decode(&t.Launch); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name(), err)
		}
		tapes = append(tapes, t)
	}
	return tapes, nil
}

// Calls reads the rest of the tape, and closes it.
func (t *Tape) Calls() ([]Call, error) {
	defer t.file.Close()
	var calls []Call
	for {
		var call Call
		if err := t.decoder.Decode(&call); errors.Is(err, io.EOF) {
			return calls, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", t.file.Name(), err)
		}
		calls = append(calls, call)
	}
}
