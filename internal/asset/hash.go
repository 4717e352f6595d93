// Package asset reads and hashes assets and archives. Its hashes equal Pulumi's, so that a
// stack taken over from Pulumi shows no change.
package asset

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
)

// Hash returns v with the hash of every asset and archive in it filled in, and its marks kept.
// Relative paths start at dir. A hash that is already there is trusted, and an archive with
// an unknown member gets none. The error is a diag.List that names each unreadable property.
func Hash(ctx context.Context, v value.Value, dir string) (value.Value, error) {
	if !lacksHash(v) {
		return v, nil
	}
	h := hasher{dir: dir}
	hashed := h.fill(ctx, v, nil, false)
	if err := ctx.Err(); err != nil {
		return v, err
	}
	if len(h.problems) > 0 {
		return v, h.problems
	}
	return hashed, nil
}

func isBlob(v value.Value) bool { return v.Kind() == value.KindAsset || v.Kind() == value.KindArchive }

func lacksHash(v value.Value) bool {
	for node := range v.Nodes() {
		if isBlob(node) && node.Blob().Hash == "" {
			return true
		}
	}
	return false
}

type hasher struct {
	dir      string
	problems diag.List
}

func (h *hasher) fill(ctx context.Context, v value.Value, at value.Path, secret bool) value.Value {
	if !lacksHash(v) {
		return v
	}
	secret = secret || v.IsSecret()
	switch v.Kind() {
	case value.KindList:
		items := make([]value.Value, v.Len())
		for i, item := range v.Items() {
			items[i] = h.fill(ctx, item, at.Index(i), secret)
		}
		return value.List(items...).MarkedLike(v)
	case value.KindMap:
		fields := make([]value.Field, v.Len())
		for i, field := range v.Fields() {
			here := at
			if !secret { // the keys of a secret map are secret too
				here = at.Key(field.Key)
			}
			fields[i] = value.Field{Key: field.Key, Value: h.fill(ctx, field.Value, here, secret)}
		}
		return value.Map(fields...).MarkedLike(v)
	case value.KindAsset, value.KindArchive:
		return h.fillBlob(ctx, v, at, secret)
	default:
		return v
	}
}

func (h *hasher) fillBlob(ctx context.Context, v value.Value, at value.Path, secret bool) value.Value {
	blob, reported := v.Blob(), len(h.problems)
	blob.Members = h.fill(ctx, blob.Members, at, secret)
	if blob.Hash == "" && !v.ContainsUnknown() && len(h.problems) == reported {
		digest := sha256.New()
		if err := writeContent(ctx, digest, v, h.dir); err != nil {
			h.problems = append(h.problems, diag.Diagnostic{Path: at, Message: explain(v, err, secret).Error()})
		}
		blob.Hash = hex.EncodeToString(digest.Sum(nil))
	}
	if v.Kind() == value.KindAsset {
		return value.Asset(blob).MarkedLike(v)
	}
	return value.Archive(blob).MarkedLike(v)
}

// writeContent writes the bytes that v's hash is taken of.
func writeContent(ctx context.Context, w io.Writer, v value.Value, dir string) error {
	if v.Kind() == value.KindArchive && formatOf(v.Blob()) == notPacked {
		return writeTar(ctx, w, v.Blob(), dir)
	}
	content, err := open(ctx, v.Blob(), dir)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, content)
	return errors.Join(err, content.Close())
}
