package gqlhttp

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// entryOverhead is the cache's own memory per entry, in bytes.
const entryOverhead = 200

// A cache drops its least recently used entries to stay within a number of bytes.
type cache[V any] struct {
	mu      sync.Mutex
	free    int
	entries *simplelru.LRU[string, sized[V]]
}

type sized[V any] struct {
	value V
	bytes int
}

func newCache[V any](maxBytes int) *cache[V] {
	c := &cache[V]{free: maxBytes}
	// The only error is for a count below one.
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ string, evicted sized[V]) { c.free += evicted.bytes })
	return c
}

func (c *cache[V]) get(key string) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, ok := c.entries.Get(key)
	return entry.value, ok
}

// add keeps the first value given for a key.
func (c *cache[V]) add(key string, value V, valueBytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries.Contains(key) {
		return
	}
	entry := sized[V]{value, len(key) + valueBytes + entryOverhead}
	c.entries.Add(key, entry)
	for c.free -= entry.bytes; c.free < 0; {
		c.entries.RemoveOldest()
	}
}
