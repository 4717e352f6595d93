package relocate

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/corbel-iac/corbel/internal/store"
)

// verify reads a copy back, and compares it with its original and the description it was given.
func verify(ctx context.Context, from, to store.Store, described store.Stack) error {
	stored, err := to.Find(ctx, described.Project, described.Name)
	if err != nil {
		return err
	}
	want, wantErr := digest(ctx, from, described)
	got, gotErr := digest(ctx, to, stored)
	if err := errors.Join(wantErr, gotErr); err != nil {
		return fmt.Errorf("checking the copy: %w", err)
	} else if !bytes.Equal(got, want) {
		return errors.New("the copy reads back differently from what was written")
	}
	return nil
}

func digest(ctx context.Context, in store.Store, stack store.Stack) ([]byte, error) {
	sum := sha256.New()
	var end store.Seq
	visit := func(seq store.Seq, data []byte, snapshot bool) error {
		// An entry that is lost has a blank one in the copy.
		if end = seq; len(bytes.TrimSpace(data)) > 0 {
			fmt.Fprintf(sum, "%d %t %d %s", seq, snapshot, len(data), data)
		}
		return nil
	}
	err := errors.Join(json.NewEncoder(sum).Encode(stack), in.Read(ctx, stack.ID, visit), in.Replay(ctx, stack.ID, visit))
	updates, updatesErr := in.Updates(ctx, stack.ID, 0)
	fmt.Fprintf(sum, "%d %q", end, updates)
	return sum.Sum(nil), errors.Join(err, updatesErr)
}
