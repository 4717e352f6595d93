package api

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/corbel-iac/corbel/internal/store"
)

// Holder describes the run that has a stack's lease.
type Holder = store.Holder

// StoreErrors has the errors of package store, by the codes that carry them.
var StoreErrors = map[Code]error{NoStack: store.ErrNotFound, Exists: store.ErrExists, LeaseLost: store.ErrLeaseLost, CopiesStay: store.ErrCopiesStay}

// NewLease asks for a stack's lease.
type NewLease struct {
	Holder     Holder `json:"holder"`
	TermMicros int64  `json:"termMicros"`
}

// Renewal starts a lease's next term.
type Renewal struct {
	TermMicros int64 `json:"termMicros"`
}

// Renewed says whether somebody has asked the writer to stop.
type Renewed struct {
	Stop bool `json:"stop"`
}

// Held names a stack's live writer, if it has one.
type Held struct {
	Holder *Holder `json:"holder,omitempty"`
}

// Cancellation asks a writer to stop. With Force it also ends the lease.
type Cancellation struct {
	Force bool `json:"force,omitempty"`
}

// Letter is a message in a stack's inbox.
type Letter struct {
	ID   int64  `json:"id,omitempty"`
	Data []byte `json:"data"`
}

// FramesType is the media type of a journal and of a commit.
const FramesType = "application/vnd.corbel.frames"

// Frame is a part of a journal or a commit: a kind, a number in 8 bytes, a length in 4, and the data.
type Frame struct {
	Kind   byte
	Number uint64
	Data   []byte
}

// The kinds of frame.
const (
	HeaderFrame   = 'h'
	EntryFrame    = 'e'
	SnapshotFrame = 's'
	UpdateFrame   = 'u'
	BaseFrame     = 'b'
	// EndFrame tells a whole stream from one that was cut off. ErrorFrame holds an Error instead.
	EndFrame   = 'z'
	ErrorFrame = 'x'
)

const frameHead = 13

// MaxFrame bounds a frame's data, in bytes.
const MaxFrame = math.MaxInt32

// Write sends the frame.
func (f Frame) Write(to io.Writer) error {
	if len(f.Data) > MaxFrame {
		return errors.New("an entry has over 2 GB")
	}
	head := binary.BigEndian.AppendUint64(append(make([]byte, 0, frameHead), f.Kind), f.Number)
	_, err := to.Write(binary.BigEndian.AppendUint32(head, uint32(len(f.Data))))
	if err == nil {
		_, err = to.Write(f.Data)
	}
	return err
}

// ReadFrames visits each frame up to the end. A stream without one is io.ErrUnexpectedEOF.
func ReadFrames(from io.Reader, largest int, visit func(Frame) error) error {
	buffered := bufio.NewReader(from)
	for {
		var head [frameHead]byte
		if _, err := io.ReadFull(buffered, head[:]); err != nil {
			return unexpected(err)
		}
		frame, size := Frame{Kind: head[0], Number: binary.BigEndian.Uint64(head[1:])}, int64(binary.BigEndian.Uint32(head[9:]))
		if size > int64(largest) {
			return Errorf(TooLarge, "a frame has %d bytes, and the limit is %d", size, largest)
		}
		if size > 0 {
			frame.Data = make([]byte, size)
		}
		if _, err := io.ReadFull(buffered, frame.Data); err != nil {
			return unexpected(err)
		}
		switch frame.Kind {
		case EndFrame:
			return nil
		case ErrorFrame:
			failure := &Error{}
			return errors.Join(json.Unmarshal(frame.Data, failure), failure)
		}
		if err := visit(frame); err != nil {
			return err
		}
	}
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// commitHeader has what a batch holds besides bytes.
type commitHeader struct {
	After       store.Seq    `json:"after"`
	Stack       *store.Stack `json:"stack,omitempty"`
	Handled     []int64      `json:"handled,omitempty"`
	FirstUpdate int          `json:"firstUpdate,omitempty"`
}

// WriteBatch sends a commit.
func WriteBatch(to io.Writer, batch store.Batch) error {
	header, frames := commitHeader{After: batch.After, Stack: batch.Stack, Handled: batch.Handled}, make([]Frame, 1, len(batch.Entries)+5)
	for _, entry := range batch.Entries {
		frames = append(frames, Frame{Kind: EntryFrame, Data: entry})
	}
	if batch.Checkpoint != nil {
		frames = append(frames, Frame{Kind: SnapshotFrame, Data: batch.Checkpoint})
	}
	if batch.Update != nil {
		frames = append(frames, Frame{UpdateFrame, uint64(batch.UpdateNumber), batch.Update})
	}
	if prune := batch.Prune; prune != nil {
		frames, header.FirstUpdate = append(frames, Frame{BaseFrame, uint64(prune.Through), prune.Base}), prune.FirstUpdate
	}
	encoded, err := json.Marshal(header)
	frames[0] = Frame{Kind: HeaderFrame, Data: encoded}
	for _, frame := range append(frames, Frame{Kind: EndFrame}) {
		if err == nil {
			err = frame.Write(to)
		}
	}
	return err
}

// ReadBatch reads what WriteBatch sent. It refuses what it does not know, which it would otherwise lose.
func ReadBatch(from io.Reader) (batch store.Batch, err error) {
	var header *commitHeader
	err = ReadFrames(from, MaxCommit, func(frame Frame) error {
		switch {
		case (header == nil) != (frame.Kind == HeaderFrame):
			return errors.New("a commit has one header, and that comes first")
		case len(frame.Data) == 0 || frame.Number > math.MaxInt64:
			return fmt.Errorf("a frame of the kind %q is empty, or its number is too large", frame.Kind)
		}
		switch frame.Kind {
		case HeaderFrame:
			header = &commitHeader{}
			return Decode(frame.Data, header)
		case EntryFrame:
			batch.Entries = append(batch.Entries, frame.Data)
		case SnapshotFrame:
			batch.Checkpoint = frame.Data
		case UpdateFrame:
			batch.Update, batch.UpdateNumber = frame.Data, int(frame.Number)
		case BaseFrame:
			batch.Prune = &store.Prune{Through: store.Seq(frame.Number), Base: frame.Data, FirstUpdate: header.FirstUpdate}
		default:
			return fmt.Errorf("there is no frame of the kind %q", frame.Kind)
		}
		return nil
	})
	if err == nil && header == nil {
		err = errors.New("the commit has no header")
	}
	if err != nil {
		return store.Batch{}, err
	}
	batch.After, batch.Stack, batch.Handled = header.After, header.Stack, header.Handled
	return batch, nil
}
