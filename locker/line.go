package locker

import (
	"container/list"
	"context"
	"time"
)

// A line orders this process's callers for one name. Only the one whose turn
// it is talks to the server, and it keeps the turn until its release has been
// answered. A line exists only while someone has the turn.
type line struct {
	name   string
	places list.List // of *place, in order of arrival
	// overdue holds the places whose time is up, but who cannot be turned away
	// until the server says whether the lock is busy.
	overdue []*place
	// refusal is the answer for those who will not wait. It is nil while the
	// first try or the release of whoever has the turn is under way.
	refusal error

	// These belong to whoever has the turn, and are nil until someone waits.
	freed     chan struct{}
	stopWatch func()
}

type place struct {
	element *list.Element // nil once answered
	// answer receives nil for the turn, or the reason for being turned away.
	answer chan error
}

// join enters the line for a name. The place is nil if the turn is the caller's.
func (m *manager) join(terms terms) (*line, *place, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	l := m.lines[terms.name]
	var p *place
	switch {
	case m.closed:
		return nil, nil, ErrClosed
	case l == nil:
		l = &line{name: terms.name}
		m.lines[terms.name] = l
	case terms.wait <= 0 && l.refusal != nil:
		return nil, nil, l.refusal
	default:
		p = &place{answer: make(chan error, 1)}
		p.element = l.places.PushBack(p)
	}
	m.underWay.Add(1)
	return l, p, nil
}

// awaitTurn returns nil once the turn is the caller's.
func (m *manager) awaitTurn(ctx context.Context, l *line, p *place, limit time.Time) error {
	timer := time.NewTimer(time.Until(limit))
	defer timer.Stop()
	for overdue := false; ; overdue = true {
		select {
		case err := <-p.answer:
			return err
		case <-timer.C:
			if overdue {
				m.leave(l, p)
				return unavailable(context.DeadlineExceeded)
			}
			timer.Reset(m.config.Timeout)
			m.mu.Lock()
			l.overdue = append(l.overdue, p)
			if l.refusal != nil {
				l.refuse(l.refusal)
			}
			m.mu.Unlock()
		case <-ctx.Done():
			m.leave(l, p)
			return contextError(ctx)
		case <-m.closing:
			m.leave(l, p)
			return ErrClosed
		}
	}
}

// leave gives up a place, and the turn if that has just arrived.
func (m *manager) leave(l *line, p *place) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if p.element != nil {
		l.answer(p, ErrBusy)
	} else if <-p.answer == nil {
		m.passTurn(l)
	}
}

// passTurn hands the turn to the next in line, or retires the line.
func (m *manager) passTurn(l *line) {
	l.refusal = nil
	if next := l.places.Front(); next != nil {
		select {
		case <-l.freed: // the next try covers every release so far
		default:
		}
		l.answer(next.Value.(*place), nil)
		return
	}
	delete(m.lines, l.name)
	if l.stopWatch != nil {
		l.stopWatch()
	}
}

// refuse turns away with err all who will wait no longer.
func (l *line) refuse(err error) {
	l.refusal = err
	for _, p := range l.overdue {
		if p.element != nil {
			l.answer(p, err)
		}
	}
	l.overdue = nil
}

func (l *line) answer(p *place, err error) {
	l.places.Remove(p.element)
	p.element = nil
	p.answer <- err
}

// watch has releases of the name signalled on freed for as long as the line exists.
func (l *line) watch(driver Driver) {
	if l.freed != nil {
		return
	}
	l.freed = make(chan struct{}, 1)
	l.stopWatch = driver.Watch(l.name, func() {
		select {
		case l.freed <- struct{}{}:
		default:
		}
	})
}
