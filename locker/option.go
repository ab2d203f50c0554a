package locker

import (
	"fmt"
	"time"
)

// An Option changes one call of Acquire.
type Option struct {
	kind     optionKind
	duration time.Duration
}

type optionKind uint8

const (
	waitOption optionKind = iota + 1
	leaseOption
	fencedOption
)

// Wait has Acquire wait up to limit for a busy lock. Waiters of one Locker are
// served in order of arrival. With a limit of zero or less, Acquire tries once.
func Wait(limit time.Duration) Option { return Option{waitOption, limit} }

// Lease gives the lock a fixed lease that is never renewed. Its context ends
// when nine tenths of the lease have passed.
func Lease(d time.Duration) Option { return Option{leaseOption, d} }

// Fenced asks for a fencing token. See [Lock.Token].
func Fenced() Option { return Option{kind: fencedOption} }

// terms are what a call of Acquire asks for.
type terms struct {
	name   string
	wait   time.Duration
	lease  time.Duration
	fixed  bool
	fenced bool
}

func newTerms(name string, ttl time.Duration, opts []Option) (terms, error) {
	t := terms{name: name, lease: ttl}
	for _, opt := range opts {
		switch opt.kind {
		case waitOption:
			t.wait = opt.duration
		case leaseOption:
			t.lease, t.fixed = opt.duration, true
		case fencedOption:
			t.fenced = true
		}
	}
	switch {
	case name == "":
		return t, fmt.Errorf("%w: the name is empty", ErrInvalid)
	case len(name) > MaxNameLength:
		return t, fmt.Errorf("%w: the name has %d bytes, and the limit is %d", ErrInvalid, len(name), MaxNameLength)
	case t.lease < minLease || t.lease > maxLease:
		return t, fmt.Errorf("%w: a lease of %v is not between %v and %v", ErrInvalid, t.lease, minLease, maxLease)
	}
	return t, nil
}

// A server would refuse a lease far outside these bounds, and with it the
// other calls in the same round trip.
const (
	minLease = time.Millisecond
	maxLease = 365 * 24 * time.Hour
)
