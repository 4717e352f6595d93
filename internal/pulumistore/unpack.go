package pulumistore

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/corbel-iac/corbel/internal/export"
)

var errTooLarge = fmt.Errorf("it is larger than %d GiB", export.MaxSize>>30)

func readLimited(from io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, export.MaxSize+1))
	if len(data) > export.MaxSize {
		return nil, errTooLarge
	}
	return data, err
}

// ReadState reads an export or a backend's state file, and undoes its compression.
func ReadState(from io.Reader) ([]byte, error) {
	data, err := readLimited(from)
	if err != nil {
		return nil, err
	}
	return unpack(data)
}

// unpack goes by the content and not by the name, as Pulumi does.
func unpack(data []byte) ([]byte, error) {
	var open func() (io.ReadCloser, error)
	switch {
	case bytes.HasPrefix(data, []byte{0x1f, 0x8b}):
		open = func() (io.ReadCloser, error) { return gzip.NewReader(bytes.NewReader(data)) }
	case bytes.HasPrefix(data, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		open = func() (io.ReadCloser, error) {
			decoder, err := zstd.NewReader(bytes.NewReader(data), zstd.WithDecoderConcurrency(1))
			if err != nil {
				return nil, err
			}
			return decoder.IOReadCloser(), nil
		}
	default:
		return data, nil
	}
	// A first pass only counts, so that a small file cannot fill the memory.
	pass := func(into io.Writer) (int64, error) {
		reader, err := open()
		if err != nil {
			return 0, err
		}
		defer reader.Close()
		return io.Copy(into, io.LimitReader(reader, export.MaxSize+1))
	}
	size, err := pass(io.Discard)
	if err != nil {
		return nil, fmt.Errorf("its compression is cut short or damaged: %w", err)
	} else if size > export.MaxSize {
		return nil, errTooLarge
	}
	plain := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err = pass(plain)
	return plain.Bytes(), err
}
