package s3

import (
	"context"
	"fmt"
	"time"

	"github.com/corbel-iac/corbel/internal/store"
)

// Each write of a head repeats its entries and updates, so from archiveFrom bytes on they are
// copied out in the background. From archiveBy on, the next write waits for that.
const archiveFrom, archiveBy = 16 << 10, 256 << 10

const archiveTimeout = 10 * time.Minute

// archiver copies what a head has committed into objects of their own. That needs no fence: a
// frozen writer can only write what is true.
type archiver struct {
	saved archived
	// running delivers one outcome, and is nil when no copy is under way.
	running chan archiveOutcome
}

// archived says up to which entry, and which commit's update, there are copies.
type archived struct {
	seq    store.Seq
	commit int64
}

type archiveOutcome struct {
	archived
	err error
}

func (a archived) dropFrom(h *head) {
	h.dropEntries(a.seq)
	h.dropUpdates(func(u update) bool { return u.Commit <= a.commit })
}

// A segment's name begins with its last entry, so that a listing can start after a checkpoint.
func segmentName(first, last store.Seq) string { return fmt.Sprintf("journal/%020d-%d", last, first) }

func (u update) name() string { return fmt.Sprintf("updates/%d-%d", u.Number, u.Commit) }

// unarchived is the head without what has been copied, and about the size of the rest.
func (l *lease) unarchived() (h head, size int) {
	const overhead = 32
	if h = l.known; !l.holds(&h) {
		return h, 0
	}
	l.saved.dropFrom(&h)
	for _, entry := range h.entries {
		size += len(entry) + overhead
	}
	for _, pending := range h.Updates {
		size += len(pending.data) + overhead
	}
	return h, size
}

func (l *lease) startArchive() {
	h, size := l.unarchived()
	if l.running != nil || size < archiveFrom {
		return
	}
	running := make(chan archiveOutcome, 1)
	l.running = running
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), archiveTimeout)
		defer cancel()
		running <- archiveOutcome{archived{h.end(), h.Commits}, l.archive(ctx, h)}
	}()
}

func (b bucket) archive(ctx context.Context, h head) error {
	return inParallel(len(h.Updates)+min(1, len(h.entries)), func(i int) error {
		if i < len(h.Updates) {
			return b.write(ctx, h.key(h.Updates[i].name()), h.Updates[i].data)
		}
		return b.write(ctx, h.key(segmentName(h.Archived+1, h.end())), h.entries...)
	})
}

// awaitArchive takes in the outcome of the copy under way. One that failed is made again later.
func (l *lease) awaitArchive(ctx context.Context) {
	if l.running == nil {
		return
	}
	select {
	case <-ctx.Done():
	case outcome := <-l.running:
		if l.running = nil; outcome.err == nil {
			l.saved = outcome.archived
		}
	}
}

// collectArchive comes before each write of the head, and keeps that small.
func (l *lease) collectArchive(ctx context.Context) error {
	if _, size := l.unarchived(); len(l.running) > 0 || size >= archiveBy {
		l.awaitArchive(ctx)
	}
	h, size := l.unarchived()
	if size < archiveBy {
		return nil
	}
	if err := l.archive(ctx, h); err != nil {
		return err
	}
	l.saved = archived{h.end(), h.Commits}
	return nil
}
