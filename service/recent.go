package service

import (
	"context"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/voucherd/voucherd/internal/batch"
)

// recentFor is how long a public read may be reused.
const recentFor = 500 * time.Millisecond

// recent remembers the results of public reads for a moment. All its misses
// share one queue, so however many ask, and for whatever, they use one connection.
type recent[Key comparable, Value any] struct {
	load    func(context.Context, []Key) (map[Key]Value, error)
	entries *lru.Cache[Key, recentEntry[Value]]
	misses  *batch.Queue[struct{}, Key, Value]
}

type recentEntry[Value any] struct {
	value  Value
	readAt time.Time
}

// newRecent takes a function that reads many keys. A key that it leaves out is
// remembered with the zero Value.
func newRecent[Key comparable, Value any](size int, load func(context.Context, []Key) (map[Key]Value, error)) *recent[Key, Value] {
	r := &recent[Key, Value]{load: load, entries: newLRU[Key, recentEntry[Value]](size)}
	r.misses = batch.NewQueue(batch.Limits{Size: batchSize, Waiting: 2 * DefaultQueue, Time: batchWait}, r.fill)
	return r
}

func (r *recent[Key, Value]) get(ctx context.Context, key Key) (Value, error) {
	if value, ok := r.fresh(key); ok {
		return value, nil
	}
	return r.misses.Do(ctx, struct{}{}, key)
}

// read is get, except that it goes straight to the database if exact is set.
func (r *recent[Key, Value]) read(ctx context.Context, key Key, exact bool) (Value, error) {
	if !exact {
		return r.get(ctx, key)
	}
	values, err := r.load(ctx, []Key{key})
	return values[key], err
}

func (r *recent[Key, Value]) fresh(key Key) (Value, bool) {
	entry, ok := r.entries.Get(key)
	return entry.value, ok && time.Since(entry.readAt) < recentFor
}

func (r *recent[Key, Value]) fill(_ struct{}, calls []*batch.Call[Key, Value]) error {
	// The previous batch has often just read what this one is for.
	calls = slices.DeleteFunc(batch.Wanted(calls), func(call *batch.Call[Key, Value]) (answered bool) {
		call.Result, answered = r.fresh(call.Request)
		return answered
	})
	if len(calls) == 0 {
		return nil
	}
	readAt := time.Now()
	values, err := r.load(context.Background(), pluck(calls, func(call *batch.Call[Key, Value]) Key { return call.Request }))
	if err != nil {
		return err
	}
	for _, call := range calls {
		call.Result = values[call.Request]
		r.entries.Add(call.Request, recentEntry[Value]{value: call.Result, readAt: readAt})
	}
	return nil
}
