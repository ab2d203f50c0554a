package locker

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"
)

// recheckInterval is the longest that a waiter relies on notification alone.
const recheckInterval = 5 * time.Second

func (m *manager) Acquire(ctx context.Context, name string, opts ...Option) (*Lock, error) {
	start := time.Now()
	lock, err := m.acquire(ctx, name, opts, start)
	if hook := m.config.Hooks.Acquire; hook != nil {
		hook(name, time.Since(start), err)
	}
	return lock, err
}

func (m *manager) acquire(ctx context.Context, name string, opts []Option, start time.Time) (*Lock, error) {
	terms, err := newTerms(name, m.config.TTL, opts)
	if err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, contextError(ctx)
	}
	if lock, err := m.reenter(ctx, terms); lock != nil || err != nil {
		return lock, err
	}

	line, place, err := m.join(terms)
	if err != nil {
		return nil, err
	}
	defer m.underWay.Done()
	limit := start.Add(terms.wait)
	if place != nil {
		if err := m.awaitTurn(ctx, line, place, limit); err != nil {
			return nil, err
		}
	}
	return m.contend(ctx, line, terms, limit)
}

// contend asks the server for the lock until limit. It has the line's turn,
// and either leaves it with an acquisition or passes it on.
func (m *manager) contend(ctx context.Context, line *line, terms terms, limit time.Time) (*Lock, error) {
	for tries := 0; ; tries++ {
		a := &acquisition{manager: m, terms: terms, owner: m.newOwner(), index: unscheduled}
		attempt := m.submit(ctx, OpAcquire, a)
		result, err := attempt.Wait(ctx)
		if ctx.Err() != nil {
			m.underWay.Go(func() { m.abandon(a, line, attempt) })
			return nil, contextError(ctx)
		}
		if err == nil && result.OK {
			return m.admit(ctx, a, line, result.Token)
		}

		refusal, pause := ErrBusy, recheckInterval
		if err != nil {
			refusal, pause = err, backoff(tries)
		} else if result.Remaining > 0 {
			pause = min(pause, result.Remaining)
		}
		m.mu.Lock()
		line.refuse(refusal)
		m.mu.Unlock()

		// An outage is news to a newcomer, but one who was already waiting for
		// the holder sits it out, and so survives a failover.
		if err == nil || tries > 0 {
			if refusal = m.awaitChance(ctx, line, pause, limit, refusal); refusal == nil {
				continue
			}
		}
		m.mu.Lock()
		m.passTurn(line)
		m.mu.Unlock()
		return nil, refusal
	}
}

// awaitChance returns nil when it is worth another try, or refusal at limit.
func (m *manager) awaitChance(ctx context.Context, line *line, pause time.Duration, limit time.Time, refusal error) error {
	left := time.Until(limit)
	if left <= 0 {
		return refusal
	}
	line.watch(m.driver)
	freed := line.freed
	if errors.Is(refusal, ErrUnavailable) {
		freed = nil // the release that undoes a failed try would cut the pause short
	}
	timer := time.NewTimer(min(pause, left))
	defer timer.Stop()
	select {
	case <-freed:
		return nil
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return contextError(ctx)
	case <-m.closing:
		return ErrClosed
	}
}

// admit turns the server's grant into a Lock.
func (m *manager) admit(ctx context.Context, a *acquisition, line *line, token int64) (*Lock, error) {
	a.token, a.granted = token, time.Now()
	lock := &a.first
	lock.init(ctx, a)

	m.mu.Lock()
	defer m.mu.Unlock()
	a.line = line
	var err error
	switch {
	case m.closed:
		err = ErrClosed
	case !a.granted.Before(a.deadline()):
		err = fmt.Errorf("%w: its answer took longer than the lease of %v", ErrUnavailable, a.lease)
	default:
		a.state, a.entries = held, 1
		line.refuse(ErrBusy)
		m.agenda.schedule(a, a.nextDuty())
		return lock, nil
	}
	m.free(a)
	return nil, err
}

// abandon undoes an attempt whose caller has gone.
func (m *manager) abandon(a *acquisition, line *line, attempt *call) {
	result, err := attempt.Wait(context.Background())
	m.mu.Lock()
	defer m.mu.Unlock()
	if err == nil && result.OK {
		a.line = line
		m.free(a)
		return
	}
	if errors.Is(err, ErrUnavailable) {
		line.refuse(err)
	}
	m.passTurn(line)
}

// newOwner returns an id for one attempt. A retry gets its own, so that the
// release which undoes a failed attempt cannot free a later one.
func (m *manager) newOwner() string {
	var buffer [48]byte
	return string(strconv.AppendUint(append(buffer[:0], m.ownerPrefix...), m.owners.Add(1), 10))
}

// contextError matches both the error of ctx and its cause.
func contextError(ctx context.Context) error {
	err, cause := ctx.Err(), context.Cause(ctx)
	if errors.Is(cause, err) {
		return cause
	}
	return fmt.Errorf("%w: %w", err, cause)
}

// backoff is the pause after so many failures in a row.
func backoff(failures int) time.Duration {
	return 25 * time.Millisecond << min(failures, 4)
}
