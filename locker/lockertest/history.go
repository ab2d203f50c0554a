package lockertest

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/voucherd/voucherd/locker"
)

// A step is one call in a history, with its outcome.
type step struct {
	kind   locker.OpKind
	name   string
	client int // from 1
	ok     bool
	token  int64
}

type lockState struct {
	holder int
	token  int64
}

// lockModel is a lock that is refused only while it is held, and whose tokens rise.
var lockModel = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		byName := map[string][]porcupine.Operation{}
		for _, operation := range history {
			name := operation.Input.(step).name
			byName[name] = append(byName[name], operation)
		}
		return slices.Collect(maps.Values(byName))
	},
	Init: func() any { return lockState{} },
	Step: func(before, input, _ any) (bool, any) {
		state, s := before.(lockState), input.(step)
		switch {
		case s.kind == locker.OpAcquire && s.ok:
			return state.holder == 0 && s.token > state.token, lockState{s.client, s.token}
		case s.kind == locker.OpAcquire:
			return state.holder != 0, state
		case s.kind == locker.OpRelease:
			return s.ok && state.holder == s.client, lockState{0, state.token}
		}
		return s.ok == (state.holder == s.client), state
	},
}

func historyIsLinearizable(f *fixture) { f.checkHistory(steady, nil) }

// CheckHistory has several processes contend for a few locks before, during and
// after disturb, and fails the test unless their calls are linearizable. Calls
// may meet an outage, but no lock may be lost.
func CheckHistory(t *testing.T, backend Backend, disturb func()) {
	newFixture(t, backend).checkHistory(hasty, disturb)
}

// A recorder collects the history of several clients.
type recorder struct {
	f     *fixture
	began time.Time
	// disturbed allows outages, and so a lock that is busy with a failed attempt.
	disturbed bool
	grants    atomic.Int64

	mu      sync.Mutex
	history []porcupine.Operation
}

func (f *fixture) checkHistory(config locker.Config, disturb func()) {
	const clients, grantsPerPhase = 4, 60
	r := &recorder{f: f, began: time.Now(), disturbed: disturb != nil}
	var done atomic.Bool
	var running sync.WaitGroup
	stop := func() {
		done.Store(true)
		running.Wait()
	}
	defer stop()
	for client := 1; client <= clients; client++ {
		p, random := f.process(config), rand.New(rand.NewPCG(2, uint64(client)))
		running.Go(func() {
			for !done.Load() {
				r.useLock(p, client, random)
				time.Sleep(time.Millisecond)
			}
		})
	}

	phase := func() {
		goal := r.grants.Load() + grantsPerPhase
		f.eventually("locks are granted", func() bool { return r.grants.Load() >= goal })
	}
	phase()
	if disturb != nil {
		disturb()
	}
	phase()
	stop()
	if result := porcupine.CheckOperationsTimeout(lockModel, r.history, patience); result != porcupine.Ok {
		f.Errorf("a history of %d calls is %s", len(r.history), result)
	}
}

func (r *recorder) useLock(p *process, client int, random *rand.Rand) {
	ctx, name := r.f.Context(), fmt.Sprint(r.f.name, random.IntN(2))
	start := time.Now()
	lock, err := p.Acquire(ctx, name, locker.Fenced(), locker.Wait(time.Duration(random.IntN(3))*time.Millisecond))
	if err != nil {
		if errors.Is(err, locker.ErrBusy) && !r.disturbed {
			r.record(start, step{kind: locker.OpAcquire, name: name, client: client})
		}
		r.tolerate(err, locker.ErrBusy)
		return
	}
	r.record(start, step{locker.OpAcquire, name, client, true, lock.Token()})
	r.grants.Add(1)

	start = time.Now()
	held, err := lock.Held(ctx)
	if err == nil {
		r.record(start, step{kind: locker.OpCheck, name: name, client: client, ok: held})
	}
	r.tolerate(err, nil)

	// A release that failed may take effect later, but its caller has let go by now.
	start = time.Now()
	err = lock.Release(ctx)
	r.record(start, step{kind: locker.OpRelease, name: name, client: client, ok: !errors.Is(err, locker.ErrLost)})
	r.tolerate(err, nil)
}

func (r *recorder) tolerate(err, usual error) {
	outage := r.disturbed && errors.Is(err, locker.ErrUnavailable)
	if !outage && !errors.Is(err, usual) {
		r.f.Errorf("unexpected error: %v", err)
	}
}

func (r *recorder) record(start time.Time, s step) {
	operation := porcupine.Operation{Input: s, Call: int64(start.Sub(r.began)), Return: int64(time.Since(r.began))}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history = append(r.history, operation)
}
