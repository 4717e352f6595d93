// Package cache stores an inferred model in a form that is decoded only as far as it is used.
//
// A stored model is its format's name and version, a checksum of the rest, the number of records,
// where each ends, and the records. Record 0 is the key and record 1 the contents. Every other one is
// what some pointer points to, so shared and recursive shapes come back shared and recursive.
package cache

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/providers/openapi/model"
)

const (
	magic                     = "corbel openapi model 1\n"
	keyRecord, contentsRecord = 0, 1
)

// ErrUnusable says that the data is damaged, or was stored under another key or in another format.
var ErrUnusable = errors.New("the stored model is damaged or out of date")

// Document is one that a model was made from. Hash is empty if it could not be read.
type Document struct{ Name, Hash string }

// contents is all that is decoded at once. It names the rest by record.
type contents struct {
	Header               model.Header
	Documents            []Document
	Resources, Functions index
	Omitted              int
}

type index struct {
	Tokens  []string
	Records []int
}

// Encode stores a package. The layout follows the model's Go types, so key must tell builds of Corbel apart.
func Encode(key string, pkg *model.Package, documents []Document) ([]byte, error) {
	var all contents
	e := encoder{ids: map[any]int{}}
	e.record(reflect.ValueOf(&key))
	e.record(reflect.ValueOf(&all))
	all.Header, all.Documents, all.Omitted = pkg.Header, documents, e.record(reflect.ValueOf(&pkg.Omitted))
	source := pkg.Source()
	all.Resources.Tokens, all.Functions.Tokens = source.ResourceTokens(), source.FunctionTokens()
	for _, r := range pkg.Resources {
		all.Resources.Records = append(all.Resources.Records, e.record(reflect.ValueOf(r)))
	}
	for _, f := range pkg.Functions {
		all.Functions.Records = append(all.Functions.Records, e.record(reflect.ValueOf(f)))
	}
	var ends []byte
	for at := 0; at < len(e.queue); at++ { // the queue grows
		if err := e.write(e.queue[at].Elem()); err != nil {
			return nil, err
		} else if uint64(len(e.out)) > math.MaxUint32 {
			return nil, errors.New("the model is larger than the limit of 4 GiB")
		}
		ends = binary.LittleEndian.AppendUint32(ends, uint32(len(e.out)))
	}
	data := slices.Concat([]byte(magic), make([]byte, 4), binary.LittleEndian.AppendUint32(nil, uint32(len(e.queue))), ends, e.out)
	binary.LittleEndian.PutUint32(data[len(magic):], crc32.ChecksumIEEE(data[len(magic)+4:]))
	return data, nil
}

// Model is a stored model. It is a model.Source.
type Model struct {
	contents contents

	mu      sync.Mutex
	decoder decoder
}

var _ model.Source = (*Model)(nil)

// Decode opens what Encode made with the same key, and keeps data.
func Decode(key string, data []byte) (*Model, error) {
	const start = len(magic) + 8
	if len(data) < start || string(data[:len(magic)]) != magic || binary.LittleEndian.Uint32(data[len(magic):]) != crc32.ChecksumIEEE(data[len(magic)+4:]) {
		return nil, ErrUnusable
	}
	count := int(binary.LittleEndian.Uint32(data[start-4:]))
	if count <= contentsRecord || count > (len(data)-start)/4 {
		return nil, ErrUnusable
	}
	m := &Model{decoder: decoder{ends: data[start : start+4*count], records: data[start+4*count:], decoded: map[int]reflect.Value{}}}
	if stored, err := load[string](m, keyRecord); err != nil || *stored != key {
		return nil, ErrUnusable
	}
	all, err := load[contents](m, contentsRecord)
	if err != nil {
		return nil, err
	}
	m.contents = *all
	return m, nil
}

func load[T any](m *Model, record int) (*T, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	pointer := m.decoder.pointer(record, reflect.TypeFor[T]())
	if m.decoder.err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnusable, m.decoder.err)
	}
	return pointer.Interface().(*T), nil
}

func find[T any](m *Model, in index, token string) (*T, error) {
	at, found := slices.BinarySearchFunc(in.Tokens, token, strings.Compare)
	if !found {
		return nil, nil
	}
	return load[T](m, in.Records[at])
}

// Documents lists what the model was made from.
func (m *Model) Documents() []Document { return m.contents.Documents }

// Header implements model.Source.
func (m *Model) Header() *model.Header { return &m.contents.Header }

// ResourceTokens implements model.Source.
func (m *Model) ResourceTokens() []string { return slices.Clone(m.contents.Resources.Tokens) }

// FunctionTokens implements model.Source.
func (m *Model) FunctionTokens() []string { return slices.Clone(m.contents.Functions.Tokens) }

// Resource implements model.Source.
func (m *Model) Resource(token string) (*model.Resource, error) {
	return find[model.Resource](m, m.contents.Resources, token)
}

// Function implements model.Source.
func (m *Model) Function(token string) (*model.Function, error) {
	return find[model.Function](m, m.contents.Functions, token)
}

// Omitted lists the operations that were left out.
func (m *Model) Omitted() ([]model.Omission, error) {
	omitted, err := load[[]model.Omission](m, m.contents.Omitted)
	if err != nil {
		return nil, err
	}
	return *omitted, nil
}
