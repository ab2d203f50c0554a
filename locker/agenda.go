package locker

import (
	"container/heap"
	"time"
)

// An agenda holds the next duty of every acquisition behind a single timer.
type agenda struct {
	entries byDue
	ring    func()

	timer *time.Timer
	// alarm is when the timer rings, or zero. It may be earlier than any duty:
	// most locks are released long before theirs, and leave the timer alone.
	alarm time.Time
}

const unscheduled = -1

// schedule sets the time of a's next duty.
func (g *agenda) schedule(a *acquisition, due time.Time) {
	a.due = due
	if a.index == unscheduled {
		heap.Push(&g.entries, a)
	} else {
		heap.Fix(&g.entries, a.index)
	}
	g.rearm()
}

func (g *agenda) remove(a *acquisition) {
	if a.index != unscheduled {
		heap.Remove(&g.entries, a.index)
	}
}

func (g *agenda) first() *acquisition {
	if len(g.entries) == 0 {
		return nil
	}
	return g.entries[0]
}

// takeDue answers the timer. The caller must rearm it afterwards.
func (g *agenda) takeDue(now time.Time) []*acquisition {
	g.alarm = time.Time{}
	var due []*acquisition
	for a := g.first(); a != nil && !a.due.After(now); a = g.first() {
		g.remove(a)
		due = append(due, a)
	}
	return due
}

// rearm makes sure that the timer rings no later than the first duty.
func (g *agenda) rearm() {
	a := g.first()
	if a == nil || !g.alarm.IsZero() && !a.due.Before(g.alarm) {
		return
	}
	g.alarm = a.due
	if g.timer == nil {
		g.timer = time.AfterFunc(time.Until(a.due), g.ring)
	} else {
		g.timer.Reset(time.Until(a.due))
	}
}

func (g *agenda) stop() {
	if g.timer != nil {
		g.timer.Stop()
	}
}

// byDue is a heap.Interface with the earliest duty first.
type byDue []*acquisition

func (h byDue) Len() int           { return len(h) }
func (h byDue) Less(i, j int) bool { return h[i].due.Before(h[j].due) }

func (h byDue) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *byDue) Push(entry any) {
	a := entry.(*acquisition)
	a.index = len(*h)
	*h = append(*h, a)
}

func (h *byDue) Pop() any {
	last := len(*h) - 1
	a := (*h)[last]
	(*h)[last], a.index = nil, unscheduled
	*h = (*h)[:last]
	return a
}
