package locker

import (
	"context"
	"time"
)

// A Driver stores locks on one kind of server. It is safe for concurrent use.
type Driver interface {
	// Apply carries out ops in as few round trips as it can, and sets the
	// Result of each. An error fails them all. It must return once ctx is done
	// and must not keep ops.
	//
	// Several ops may concern one name, but at most one of those is an
	// OpAcquire. An owner's OpAcquire is given once, and the other ops any
	// number of times. A driver that resends after a lost reply must allow for
	// the first send having been carried out.
	Apply(ctx context.Context, ops []Op) error

	// Watch calls wake whenever name may have become free: after a release, and
	// each time that listening begins or resumes, since a release may have been
	// missed until then. Neither Watch nor stop may wait for the network. A
	// Locker has at most one watch for a name.
	Watch(name string, wake func()) (stop func())

	// Close frees the driver's resources. Every watch has been stopped by then.
	Close() error
}

// A Sharder is a Driver that spreads names over several servers. Each server
// then gets round trips of its own, and a silent one holds up no other.
type Sharder interface {
	// Shard identifies the server for name, without waiting for the network.
	Shard(name string) string
}

// OpKind says what an Op does.
type OpKind uint8

const (
	// OpAcquire takes the lock if it is free.
	OpAcquire OpKind = iota
	// OpRenew restarts the lease if the lock belongs to the owner.
	OpRenew
	// OpRelease frees the lock if it belongs to the owner.
	OpRelease
	// OpCheck asks whether the lock belongs to the owner.
	OpCheck
)

// An Op is one step on one lock.
type Op struct {
	Kind OpKind
	Name string
	// Owner identifies one acquisition among those of all processes.
	Owner string
	Lease time.Duration
	// Fixed tells that the lease will never be renewed.
	Fixed bool
	// Fenced asks an OpAcquire for a Token.
	Fenced bool

	Result
}

// A Result is a driver's answer to an Op.
type Result struct {
	// OK tells that the lock is the owner's or, after OpRelease, that it was.
	OK bool
	// Token is above every token that was given for this name before.
	Token int64
	// Age is how much of the lease had passed before Apply was called. It is
	// zero unless locks share a lease.
	Age time.Duration
	// Remaining is, after a refused OpAcquire, what is left of the holder's
	// lease. It is zero if unknown, or if Watch reports expiry too.
	Remaining time.Duration
	// Err fails this op alone.
	Err error
	// Unsent tells that a failed op certainly was not carried out, so there
	// is nothing to undo.
	Unsent bool
}
