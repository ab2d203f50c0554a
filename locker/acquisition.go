package locker

import (
	"cmp"
	"context"
	"time"
)

// An acquisition is one owner's claim on a name, from the attempt until the
// server is known to be rid of it. Its Locks are the handles that callers hold.
type acquisition struct {
	manager *manager
	terms
	owner   string
	token   int64
	granted time.Time

	state state
	loss  error // why it ended before its release, if it did
	line  *line // whose turn it has, if any

	first     Lock
	reentries map[*Lock]struct{}
	entries   int // Locks not yet released

	// leaseStart is no later than the moment when the server last began the lease.
	leaseStart time.Time
	failures   int // of renewals or releases, in a row
	// giveUp is when a key that cannot be released will have expired anyway.
	giveUp time.Time
	// mayLand tells that a failed acquire could yet arrive after its release.
	mayLand bool

	due   time.Time
	index int // in the agenda
}

type state uint8

const (
	unclaimed state = iota // no caller has it, but the server may
	held
	lost
	closed
	releasing // the caller's last release awaits its answer
)

// deadline is when the lock counts as lost. The tenth that is held back covers
// clocks that run at different rates, and gives the work time to stop.
func (a *acquisition) deadline() time.Time { return a.leaseStart.Add(a.lease - a.lease/10) }

func (a *acquisition) nextDuty() time.Time {
	if a.fixed {
		return a.deadline()
	}
	return a.leaseStart.Add(a.lease / 3)
}

// end stops the work under a held lock. The loss is nil for a release.
func (a *acquisition) end(next state, loss error) {
	a.state, a.loss, a.failures = next, loss, 0
	a.first.ctx.end(loss)
	for lock := range a.reentries {
		lock.ctx.end(loss)
	}
}

// attend is the watchdog. It does what has fallen due on the agenda.
func (m *manager) attend() {
	m.mu.Lock()
	defer m.unlock()
	now := time.Now()
	for _, a := range m.agenda.takeDue(now) {
		switch {
		case a.state != held:
			m.free(a)
		case !now.Before(a.deadline()):
			m.lose(a)
		default:
			m.renew(a)
		}
	}
	// Renewals that are nearly due come along, so that locks taken at different
	// moments share round trips.
	soon := now.Add(m.config.TTL / 30)
	for a := m.agenda.first(); a != nil && a.state == held && a.due.Before(soon) && a.due.Before(a.deadline()); a = m.agenda.first() {
		m.renew(a)
	}
	m.agenda.rearm()
}

func (m *manager) renew(a *acquisition) {
	m.agenda.schedule(a, a.deadline())
	m.submit(context.Background(), OpRenew, a)
}

// lose ends a held lock. Its key may still be there, and is left for the rest
// of the lease so that the work can stop before a rival starts.
func (m *manager) lose(a *acquisition) {
	a.end(lost, ErrLost)
	m.reportLoss(a)
	m.yieldTurn(a)
	m.agenda.schedule(a, a.leaseStart.Add(a.lease))
}

// free sends a release.
func (m *manager) free(a *acquisition) *call {
	m.retire(a)
	return m.submit(context.Background(), OpRelease, a)
}

// retire precedes a release. Those in line wait for its answer.
func (m *manager) retire(a *acquisition) {
	m.agenda.remove(a)
	if a.line != nil {
		a.line.refusal = nil
	}
}

func (m *manager) yieldTurn(a *acquisition) {
	if a.line != nil {
		m.passTurn(a.line)
		a.line = nil
	}
}

// settle takes in the answer to an op that was sent at the given time, and
// returns the error for whoever waits for it.
func (m *manager) settle(a *acquisition, op *Op, sent, now time.Time) error {
	switch {
	case op.Kind == OpRelease:
		return m.settleRelease(a, op, now)
	case op.Kind == OpAcquire:
		a.leaseStart = sent.Add(-op.Age)
		if op.Err != nil && !op.Unsent {
			a.mayLand = true
			m.free(a)
		}
	case a.state != held:
		op.OK = false
	case op.Err == nil && !op.OK:
		m.lose(a)
	case op.Kind == OpRenew && op.Err == nil:
		a.leaseStart, a.failures = sent.Add(-op.Age), 0
		m.agenda.schedule(a, a.nextDuty())
	case op.Kind == OpRenew:
		pause := min(backoff(a.failures), a.lease/10, a.deadline().Sub(now))
		a.failures++
		m.agenda.schedule(a, now.Add(pause))
	}
	return op.Err
}

func (m *manager) settleRelease(a *acquisition, op *Op, now time.Time) error {
	err := op.Err
	if err != nil {
		if a.line != nil {
			a.line.refuse(err)
		}
		m.retryRelease(a, now)
	} else if a.mayLand && !m.closed {
		a.mayLand = false
		m.agenda.schedule(a, now.Add(m.config.Timeout))
	}
	m.yieldTurn(a)
	if a.state == releasing {
		a.state = unclaimed
		if a.loss == nil && err == nil && !op.OK {
			a.loss = ErrLost
			m.reportLoss(a)
		}
		m.reportRelease(a, now, cmp.Or(a.loss, err))
	}
	return cmp.Or(a.loss, err)
}

func (m *manager) retryRelease(a *acquisition, now time.Time) {
	if a.giveUp.IsZero() {
		a.giveUp = now.Add(a.lease)
	}
	if !m.closed && now.Before(a.giveUp) {
		m.agenda.schedule(a, now.Add(backoff(a.failures)))
		a.failures++
	}
}
