package drill

import (
	"container/heap"
	"context"
	"math/rand/v2"
	"sync"
	"time"
)

const (
	// maxAttempts bounds the history, however long an outage lasts.
	maxAttempts = 100
	// reconnectPause rests a connection that failed. A dead replica fails calls
	// faster than a live one answers them, and would otherwise draw the whole crowd.
	reconnectPause = 250 * time.Millisecond
)

// A tap is one press of the button, which the app repeats until it has a final answer.
type tap struct {
	buyer     int
	requestID string
	// due counts from the start of the rush.
	due       time.Duration
	reception reception
	attempts  int
}

// reception is what the phone's network does to a call.
type reception uint8

const (
	goodSignal reception = iota
	replyLost            // the reply is sent and never arrives
	signalLost           // the connection closes while the server is at work
)

// retry returns the tap that follows a call, if one does.
func (t tap) retry(call Call, start time.Time) (tap, bool) {
	t.attempts++
	t.reception = goodSignal
	switch {
	case call.final(), call.Outcome == Invalid, t.attempts >= maxAttempts:
		return t, false
	case call.Lost:
		// It keeps its place in the line, so that it races the call that it repeats.
	case call.RetryAfter > 0:
		t.due = call.Ended.Sub(start) + call.RetryAfter
	default:
		t.due = call.Ended.Sub(start) + 500*time.Millisecond + rand.N(time.Second)
	}
	return t, true
}

type attempt struct {
	tap  tap
	call Call
}

// send gives each tap, when it is due, to whichever connection is free, and so
// to any of the URLs. It returns once all are settled or time is up.
func (c Crowd) send(ctx context.Context, h *History, taps []tap) []Call {
	ctx, stop := context.WithTimeout(ctx, c.TimeLimit)
	work, ended := make(chan tap), make(chan attempt, c.Connections)
	var connections sync.WaitGroup
	for number := range c.Connections {
		connections.Go(func() { c.connect(ctx, h, number, work, ended) })
	}
	defer connections.Wait()
	defer stop()
	defer close(work)

	calls := make([]Call, 0, len(taps)+len(taps)/8)
	answered, answers := make([]bool, h.Buyers), 0
	waiting := agenda(taps)
	heap.Init(&waiting)
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for inFlight := 0; inFlight > 0 || len(waiting) > 0 && ctx.Err() == nil; {
		var next tap
		var offer chan<- tap
		var timeUp <-chan struct{}
		if len(waiting) > 0 && ctx.Err() == nil {
			next, timeUp = waiting[0], ctx.Done()
			if early := next.due - time.Since(h.Start); early > 0 {
				alarm.Reset(early)
			} else {
				offer = work
			}
		}
		select {
		case <-alarm.C:
		case <-timeUp:
		case offer <- next:
			heap.Pop(&waiting)
			inFlight++
		case a := <-ended:
			inFlight--
			a.call.Ended = time.Now()
			calls = append(calls, a.call)
			if again, ok := a.tap.retry(a.call, h.Start); ok {
				heap.Push(&waiting, again)
			}
			if c.Watch != nil {
				c.Watch(a.call)
			}
			if c.Progress != nil && a.call.final() && !answered[a.call.Buyer] {
				answered[a.call.Buyer] = true
				answers++
				c.Progress(answers, h.Buyers)
			}
		}
	}
	return calls
}

// connect makes calls over one connection until there is no more work.
func (c Crowd) connect(ctx context.Context, h *History, number int, work <-chan tap, ended chan<- attempt) {
	server := newClient(c.URLs[number%len(c.URLs)], c.Secret)
	defer server.hangUp()
	for t := range work {
		call := server.purchase(ctx, h, t, c.Patience)
		call.Connection = number
		ended <- attempt{t, call}
		if call.Outcome == ConnectionFailed {
			pause(ctx, reconnectPause)
		}
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// agenda is a heap with the earliest tap on top.
type agenda []tap

func (a agenda) Len() int           { return len(a) }
func (a agenda) Less(i, j int) bool { return a[i].due < a[j].due }
func (a agenda) Swap(i, j int)      { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(t any)        { *a = append(*a, t.(tap)) }

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
