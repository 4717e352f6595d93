package s3

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	mathrand "math/rand/v2"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/objects"
)

const version = 1

var errDamaged = errors.New("it is damaged")

// envelope is an object's first line. Its parts follow, with nothing between them.
type envelope struct {
	Version  int    `json:"version"`
	Sizes    []int  `json:"sizes,omitempty"`
	Checksum uint32 `json:"crc32"`
}

func pack(parts ...[]byte) []byte {
	e, size := envelope{Version: version}, 0
	for _, part := range parts {
		e.Sizes, e.Checksum, size = append(e.Sizes, len(part)), crc32.Update(e.Checksum, crc32.IEEETable, part), size+len(part)
	}
	line, _ := json.Marshal(e) // numbers only
	data := append(append(make([]byte, 0, len(line)+1+size), line...), '\n')
	for _, part := range parts {
		data = append(data, part...)
	}
	return data
}

// unpack returns at least one part.
func unpack(data []byte) (parts [][]byte, err error) {
	line, rest, _ := bytes.Cut(data, []byte("\n"))
	var e envelope
	err = json.Unmarshal(line, &e)
	if e.Version > version {
		return nil, diag.NewerFormat{Found: e.Version, Known: version}
	}
	if err != nil || e.Version < 1 || len(e.Sizes) == 0 || e.Checksum != crc32.ChecksumIEEE(rest) {
		return nil, errDamaged
	}
	for _, size := range e.Sizes {
		if size < 0 || size > len(rest) {
			return nil, errDamaged
		}
		parts, rest = append(parts, rest[:size:size]), rest[size:]
	}
	if len(rest) > 0 {
		return nil, errDamaged
	}
	return parts, nil
}

func (b bucket) read(ctx context.Context, key string) (objects.Object, [][]byte, error) {
	object, err := b.Get(ctx, key)
	if err != nil {
		return object, nil, err
	}
	parts, err := unpack(object.Data)
	return object, parts, b.unreadable(key, err)
}

func (b bucket) unreadable(key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot read %s/%s: %w", b.Bucket, key, err)
}

// isLost reports whether an object is gone or damaged, as opposed to out of reach or newer.
func isLost(err error) bool { return errors.Is(err, objects.ErrNotFound) || errors.Is(err, errDamaged) }

// isUnreadable reports whether the fault is the object's own, so that trying again will not help.
func isUnreadable(err error) bool { return isLost(err) || errors.As(err, new(diag.NewerFormat)) }

// write stores an object whose key can only ever have this content.
func (b bucket) write(ctx context.Context, key string, parts ...[]byte) error {
	_, err := b.Put(ctx, key, pack(parts...), objects.Condition{})
	return err
}

// replacing never allows an unconditional write, even if the server gave no ETag.
func replacing(etag string) objects.Condition {
	return objects.Condition{Absent: etag == "", ETag: etag}
}

func (b bucket) deleteAll(ctx context.Context, keys []string) error {
	return inParallel(len(keys), func(i int) error { return b.Delete(ctx, keys[i]) })
}

func newToken() string {
	var random [8]byte
	_, _ = rand.Read(random[:]) // it cannot fail
	return hex.EncodeToString(random[:])
}

// contest follows the attempts to replace an object that others replace too. After a write has
// failed, the caller reads the object again: that alone tells whether the write took effect.
type contest struct {
	losses int
	// etag and failure are those of the latest attempt.
	etag    string
	failure error
}

// lost notes a failed write that expected etag.
func (c *contest) lost(ctx context.Context, etag string, failure error) {
	c.losses, c.etag, c.failure = c.losses+1, etag, failure
	if c.losses > 1 {
		select {
		case <-ctx.Done():
		case <-time.After(mathrand.N(5 * time.Millisecond << min(c.losses, 7))):
		}
	}
}

// explain puts a write's failure before that of the read which followed it.
func (c *contest) explain(err error) error {
	if errors.Is(c.failure, objects.ErrCondition) {
		return err
	}
	return cmp.Or(c.failure, err)
}

// mayRetry fails unless the latest attempt was lost to another writer, who left etag.
func (c *contest) mayRetry(etag string) error {
	const maxLosses = 200
	switch {
	case c.failure == nil:
		return nil
	case !errors.Is(c.failure, objects.ErrCondition):
		return c.failure
	case etag == c.etag && c.losses > 3:
		return fmt.Errorf("%w, though it has not changed: the server, or a cache before it, gives old answers or alters ETags", c.failure)
	case c.losses > maxLosses:
		return fmt.Errorf("%w: others keep changing it", c.failure)
	}
	return nil
}
