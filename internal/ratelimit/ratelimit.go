// Package ratelimit keeps a token bucket per key in a fixed amount of memory.
//
// A bucket is one number: the time at which it will be full again. A full
// bucket needs no record, so the table holds only keys that spent tokens
// lately. When even those do not fit, the key nearest to full is forgotten: a
// crowd can make the limiter lenient to light users, but never makes it refuse
// anyone, and never frees a heavy user ahead of a lighter one.
package ratelimit

import (
	"hash/maphash"
	"sync"
	"time"
)

// A key lives in any slot of the one group that its hash picks. With its lock,
// a group fills two cache lines, and the table takes 2 MiB.
const (
	groupCount = 1 << 14
	groupSlots = 7
)

// A Rate is a sustained number of tokens a second, and how many may be taken
// at once. A PerSecond of zero means no limit.
type Rate struct {
	PerSecond float64
	Burst     int
}

// A Limiter is safe for concurrent use.
type Limiter struct {
	// interval is the time that one token takes to come back.
	interval time.Duration
	burst    int
	epoch    time.Time
	seed     maphash.Seed
	groups   []group
}

type group struct {
	sync.Mutex
	slots [groupSlots]bucket
	_     [8]byte
}

type bucket struct {
	key    uint64
	fullAt time.Duration // since the epoch
}

// New returns a Limiter in which every key starts with a full bucket.
func New(rate Rate) *Limiter {
	if rate.PerSecond <= 0 {
		return &Limiter{}
	}
	return &Limiter{
		interval: time.Duration(float64(time.Second) / rate.PerSecond),
		burst:    max(rate.Burst, 1),
		epoch:    time.Now(),
		seed:     maphash.MakeSeed(),
		groups:   make([]group, groupCount),
	}
}

// Take spends one of the key's tokens. If there is none, it spends nothing and
// says how long until there is.
func (l *Limiter) Take(key string) (retryAfter time.Duration, ok bool) {
	return l.TakeN(key, 1)
}

// TakeN is Take for n tokens, all or none. More than the burst costs a full bucket.
func (l *Limiter) TakeN(key string, n int) (retryAfter time.Duration, ok bool) {
	if l.interval == 0 || n <= 0 {
		return 0, true
	}
	g, hash := l.lockGroup(key)
	defer g.Unlock()

	now := time.Since(l.epoch)
	slot := g.slotFor(hash)
	fullAt := now
	if slot.key == hash {
		fullAt = max(slot.fullAt, now)
	}
	fullAt += time.Duration(min(n, l.burst)) * l.interval
	if wait := fullAt - now - time.Duration(l.burst)*l.interval; wait > 0 {
		return wait, false
	}
	*slot = bucket{key: hash, fullAt: fullAt}
	return 0, true
}

// Refund gives back a token that the key took. Taking before an attempt and
// refunding on success limits failures alone, however many run at once.
func (l *Limiter) Refund(key string) {
	if l.interval == 0 {
		return
	}
	g, hash := l.lockGroup(key)
	defer g.Unlock()
	if slot := g.slotFor(hash); slot.key == hash {
		slot.fullAt -= l.interval
	}
}

func (l *Limiter) lockGroup(key string) (*group, uint64) {
	hash := maphash.String(l.seed, key)
	g := &l.groups[hash%groupCount]
	g.Lock()
	return g, hash
}

// slotFor returns the key's bucket, or else the one that is nearest to full.
func (g *group) slotFor(hash uint64) *bucket {
	fullest := &g.slots[0]
	for i := range g.slots {
		slot := &g.slots[i]
		if slot.key == hash {
			return slot
		}
		if slot.fullAt < fullest.fullAt {
			fullest = slot
		}
	}
	return fullest
}
