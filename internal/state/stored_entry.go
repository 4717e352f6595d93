package state

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
)

// EntryVersion is the format of journal entries that this build writes.
const EntryVersion = 1

// entryHeader is an entry's first line. Each of its Put records follows on a line of its own.
type entryHeader struct {
	Version int               `json:"version"`
	Reset   bool              `json:"reset,omitempty"`
	End     string            `json:"end,omitempty"`
	Put     int               `json:"put,omitempty"`
	Remove  []Key             `json:"remove,omitempty"`
	Begin   []StoredOperation `json:"begin,omitempty"`
}

// StoredOperation is an operation in the journal and in exports: Pulumi's pending operation,
// with two more fields.
type StoredOperation struct {
	Resource StoredRecord `json:"resource"`
	Type     Action       `json:"type"`
	ID       string       `json:"corbelID,omitempty"`
	Since    time.Time    `json:"corbelSince,omitzero"`
}

// Store converts an operation to its stored form.
func (o *Operation) Store(codec value.Codec) (StoredOperation, error) {
	record, err := o.Record.Store(codec)
	return StoredOperation{Resource: record, Type: o.Action, ID: o.ID, Since: o.Since}, err
}

// Load converts a stored operation back.
func (s *StoredOperation) Load(codec value.Codec) (*Operation, error) {
	record, err := s.Resource.Load(codec)
	return &Operation{ID: s.ID, Action: s.Type, Since: s.Since, Record: record}, err
}

// Encode returns the entry as lines.
func (e Entry) Encode(codec value.Codec) ([]byte, error) {
	header := entryHeader{Version: EntryVersion, Reset: e.Reset, End: e.End, Put: len(e.Put), Remove: e.Remove}
	for _, operation := range e.Begin {
		stored, err := operation.Store(codec)
		if err != nil {
			return nil, err
		}
		header.Begin = append(header.Begin, stored)
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(header); err != nil {
		return nil, err
	}
	for i, record := range e.Put {
		stored, err := record.Store(codec)
		if err != nil {
			return nil, err
		}
		// The bulk of a record follows in columns, which encoding/json would only scan again.
		columns := [][]byte{stored.Inputs, stored.Outputs, []byte(stored.Corbel.Native.Ciphertext)}
		stored.Inputs, stored.Outputs, stored.Corbel.Native.Ciphertext = nil, nil, ""
		if err := encoder.Encode(&stored); err != nil {
			return nil, err
		}
		out.Truncate(out.Len() - 1)
		out.Grow(len(columns[0]) + len(columns[1]) + len(columns[2]) + len(columns) + 1)
		for _, column := range columns {
			out.WriteByte('\t')
			out.Write(column)
		}
		out.WriteByte('\n')
		// Doubling the buffer of a large checkpoint would hold it up to three times over.
		if sampled := i + 1; sampled == len(e.Put)/8 {
			out.Grow(out.Len() / sampled * (len(e.Put) - sampled) * 21 / 20)
		}
	}
	return out.Bytes(), nil
}

func decodeRecord(line []byte, codec value.Codec) (*Record, error) {
	var stored StoredRecord
	columns := bytes.Split(bytes.TrimSuffix(line, []byte{'\n'}), []byte{'\t'})
	if err := json.Unmarshal(columns[0], &stored); err != nil {
		return nil, err
	}
	if len(columns) == 4 {
		stored.Inputs, stored.Outputs, stored.Corbel.Native.Ciphertext = columns[1], columns[2], string(columns[3])
	} else if len(columns) != 1 {
		return nil, fmt.Errorf("the record of %s is incomplete", stored.URN)
	}
	return stored.Load(codec)
}

// DecodeEntry reads what Encode wrote.
func DecodeEntry(data []byte, codec value.Codec) (Entry, error) {
	line, rest, _ := bytes.Cut(data, []byte{'\n'})
	var header entryHeader
	err := json.Unmarshal(line, &header)
	if header.Version > EntryVersion {
		return Entry{}, diag.NewerFormat{Found: header.Version, Known: EntryVersion}
	}
	if err != nil {
		return Entry{}, err
	}
	entry := Entry{Reset: header.Reset, End: header.End, Remove: header.Remove}
	for _, stored := range header.Begin {
		operation, err := stored.Load(codec)
		if err != nil {
			return Entry{}, err
		}
		entry.Begin = append(entry.Begin, operation)
	}
	for line := range bytes.Lines(rest) {
		record, err := decodeRecord(line, codec)
		if err != nil {
			return Entry{}, err
		}
		entry.Put = append(entry.Put, record)
	}
	if header.Version < 1 || len(entry.Put) != header.Put {
		return Entry{}, fmt.Errorf("it is incomplete: format %d, with %d of %d records", header.Version, len(entry.Put), header.Put)
	}
	return entry, nil
}
