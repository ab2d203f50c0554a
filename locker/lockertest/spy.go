package lockertest

import (
	"context"
	"sync/atomic"

	"github.com/voucherd/voucherd/locker"
)

// A spy sees what passes between a Locker and its driver, so that tests can wait
// for a step instead of sleeping.
type spy struct {
	driver locker.Driver
	// beforeWatch, if set, runs between a refused try and the subscription.
	beforeWatch func()

	ops, refusals, renewals, failures, wakes atomic.Int64
	lastGrant                                atomic.Pointer[locker.Op]
}

// wipe removes the lock that was granted last, behind its holder's back.
func (s *spy) wipe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	grant := s.lastGrant.Load()
	return s.driver.Apply(ctx, []locker.Op{{Kind: locker.OpRelease, Name: grant.Name, Owner: grant.Owner}})
}

type spyDriver struct{ *spy }

func (s spyDriver) Apply(ctx context.Context, ops []locker.Op) error {
	s.ops.Add(int64(len(ops)))
	err := s.driver.Apply(ctx, ops)
	for _, op := range ops {
		switch {
		case err != nil || op.Err != nil:
			s.failures.Add(1)
		case op.Kind == locker.OpAcquire && op.OK:
			s.lastGrant.Store(&op)
		case op.Kind == locker.OpAcquire:
			s.refusals.Add(1)
		case op.Kind == locker.OpRenew && op.OK:
			s.renewals.Add(1)
		}
	}
	return err
}

func (s spyDriver) Watch(name string, wake func()) (stop func()) {
	if s.beforeWatch != nil {
		s.beforeWatch()
	}
	return s.driver.Watch(name, func() {
		s.wakes.Add(1)
		wake()
	})
}

func (s spyDriver) Shard(name string) string {
	if sharder, ok := s.driver.(locker.Sharder); ok {
		return sharder.Shard(name)
	}
	return ""
}

func (s spyDriver) Close() error { return s.driver.Close() }
