package view

import (
	"container/list"
	"context"
	"sync"

	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/store"
)

const (
	// cacheBytes is roughly the memory that is kept. The latest thing loaded stays, whatever its size.
	cacheBytes = 256 << 20
	// loadsAtOnce leaves the writers some of the processors, and bounds the memory of loading.
	loadsAtOnce = 2
)

// stamp changes with anything that a view of a stack depends on.
type stamp struct {
	store.Extent
	project, name string
	// The rest is about the latest update. Its start tells apart two histories of one length.
	began       int64
	ended, live bool
}

func (v *Views) stampOf(ctx context.Context, stack store.Stack) (now stamp, err error) {
	now.project, now.name = stack.Project, stack.Name
	if now.Extent, err = v.store.Extent(ctx, stack.ID); err != nil {
		return now, err
	}
	updates, live, err := v.history(ctx, stack.ID, 1)
	if len(updates) > 0 {
		now.began, now.ended, now.live = updates[0].Start.UnixNano(), updates[0].Result != journal.InProgress, live
	}
	return now, err
}

// part is what is kept of a stack. One above 0 is the diff of the update with that number.
type part int

const outlinePart, recordsPart, exposedPart part = -1, -2, -3

// loaded is a part with its size in bytes, or the reason why it cannot be read.
type loaded struct {
	stack string
	part  part
	stamp stamp
	// turn counts the loads that had begun, with this one.
	turn  uint64
	value any
	size  int
	err   error
}

// shelf has the parts of one stack. It goes when it is empty and nobody uses it.
type shelf struct {
	parts   map[part]*list.Element
	loading chan struct{}
	users   int
	// dropped is the turn up to which loads must not be kept.
	dropped uint64
}

type cache struct {
	slots chan struct{}

	mu      sync.Mutex
	shelves map[string]*shelf
	recent  list.List // of *loaded, the most recently used first
	room    int
	turns   uint64
}

func newCache(room int) *cache {
	return &cache{slots: make(chan struct{}, loadsAtOnce), shelves: map[string]*shelf{}, room: room}
}

// fetch gives a part as it is at some moment during the call.
func fetch[T any](ctx context.Context, v *Views, stack store.Stack, wanted part, load func(stamp) (T, int, error)) (T, error) {
	found := v.cache.get(ctx, stack.ID, wanted, func() (stamp, error) { return v.stampOf(ctx, stack) }, func(now stamp) (any, int, error) { return load(now) })
	value, _ := found.value.(T)
	return value, found.err
}

func (c *cache) get(ctx context.Context, stack string, wanted part, look func() (stamp, error), load func(stamp) (any, int, error)) *loaded {
	on, arrived := c.enter(stack)
	defer c.leave(stack, on)
	now, err := look()
	if err != nil {
		return &loaded{err: err}
	}
	// A load that began after this call did is new enough, however fast the stack changes.
	usable := func() *loaded {
		c.mu.Lock()
		defer c.mu.Unlock()
		if element := on.parts[wanted]; element != nil {
			if kept := element.Value.(*loaded); kept.stamp == now || kept.turn > arrived {
				c.recent.MoveToFront(element)
				return kept
			}
		}
		return nil
	}
	for _, queue := range []chan struct{}{on.loading, c.slots} {
		if kept := usable(); kept != nil {
			return kept
		}
		select {
		case queue <- struct{}{}:
			defer func() { <-queue }()
		case <-ctx.Done():
			return &loaded{err: ctx.Err()}
		}
	}
	c.mu.Lock()
	c.turns++
	fresh := &loaded{stack: stack, part: wanted, turn: c.turns}
	c.mu.Unlock()
	if fresh.stamp, fresh.err = look(); fresh.err == nil {
		if fresh.value, fresh.size, fresh.err = load(fresh.stamp); fresh.err == nil || journal.IsUnreadable(fresh.err) {
			c.keep(on, fresh)
		}
	}
	return fresh
}

func (c *cache) enter(stack string) (*shelf, uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shelves[stack] == nil {
		c.shelves[stack] = &shelf{parts: map[part]*list.Element{}, loading: make(chan struct{}, 1)}
	}
	c.shelves[stack].users++
	return c.shelves[stack], c.turns
}

func (c *cache) leave(stack string, on *shelf) {
	c.mu.Lock()
	defer c.mu.Unlock()
	on.users--
	c.tidy(stack)
}

func (c *cache) tidy(stack string) {
	if on := c.shelves[stack]; on.users == 0 && len(on.parts) == 0 {
		delete(c.shelves, stack)
	}
}

func (c *cache) keep(on *shelf, fresh *loaded) {
	const overhead = 1 << 10
	c.mu.Lock()
	defer c.mu.Unlock()
	if fresh.turn <= on.dropped {
		return
	}
	for _, element := range on.parts {
		if kept := element.Value.(*loaded); kept.part == fresh.part || kept.stamp != fresh.stamp {
			c.remove(element)
		}
	}
	fresh.size += overhead
	on.parts[fresh.part], c.room = c.recent.PushFront(fresh), c.room-fresh.size
	for c.room < 0 && c.recent.Len() > 1 {
		c.remove(c.recent.Back())
	}
}

func (c *cache) remove(element *list.Element) {
	gone := c.recent.Remove(element).(*loaded)
	c.room += gone.size
	delete(c.shelves[gone.stack].parts, gone.part)
	c.tidy(gone.stack)
}

func (c *cache) drop(stack string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if on := c.shelves[stack]; on != nil {
		on.dropped = c.turns
		for _, element := range on.parts {
			c.remove(element)
		}
	}
}

// hadTrouble reports whether a stack's state was unreadable, or had open operations, the last time.
func (c *cache) hadTrouble(stack string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	on := c.shelves[stack]
	if on == nil || on.parts[outlinePart] == nil {
		return false
	}
	kept := on.parts[outlinePart].Value.(*loaded)
	return kept.err != nil || len(kept.value.(outline).Pending) > 0
}
