package terraform

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"

	"github.com/corbel-iac/corbel/internal/atomicfile"
)

// cacheVersion is part of a cache file's name too, so that no version touches another's files.
const cacheVersion = 1

// schemaReplies are a provider's replies about its schema, still encoded.
type schemaReplies struct{ schema, identities []byte }

// schemaCache is the file for one binary: a header that identifies the binary, the length of
// the first reply, both replies, and a checksum of all that.
type schemaCache struct {
	path   string // empty if there is no cache
	header []byte
}

func cacheFor(dir, binaryPath string) (schemaCache, error) {
	info, err := os.Stat(binaryPath)
	if err != nil || dir == "" {
		return schemaCache{}, err
	}
	name := sha256.Sum256([]byte(binaryPath))
	return schemaCache{
		path: filepath.Join(dir, fmt.Sprintf("terraform-%x.v%d.schema", name[:12], cacheVersion)),
		header: fmt.Appendf(nil, "corbel-terraform-schema %d %q %d %d\n",
			cacheVersion, binaryPath, info.Size(), info.ModTime().UnixNano()),
	}, nil
}

// read finds nothing in a file that is missing, stale or damaged.
func (c schemaCache) read() (schemaReplies, bool) {
	data, err := os.ReadFile(c.path)
	if err != nil || !bytes.HasPrefix(data, c.header) || len(data) < len(c.header)+8 {
		return schemaReplies{}, false
	}
	data, checksum := data[:len(data)-4], binary.BigEndian.Uint32(data[len(data)-4:])
	length, replies := binary.BigEndian.Uint32(data[len(c.header):]), data[len(c.header)+4:]
	if crc32.ChecksumIEEE(data) != checksum || uint64(length) > uint64(len(replies)) {
		return schemaReplies{}, false
	}
	return schemaReplies{replies[:length], replies[length:]}, true
}

func (c schemaCache) write(replies schemaReplies) error {
	if c.path == "" {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(c.path), 0o700); err != nil {
		return err
	}
	data := binary.BigEndian.AppendUint32(bytes.Clone(c.header), uint32(len(replies.schema)))
	data = append(append(data, replies.schema...), replies.identities...)
	return atomicfile.Write(c.path, binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), 0o600)
}
