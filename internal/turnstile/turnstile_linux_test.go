package turnstile

import (
	"crypto/sha256"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func onOneCore(t *testing.T) *Turnstile {
	t.Helper()
	cores := runtime.GOMAXPROCS(1)
	turnstile, err := New(nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		runtime.GOMAXPROCS(cores)
		_ = turnstile.Close()
	})
	return turnstile
}

// listen calls react once wake has been called. Go polls a pipe as it does a socket.
func listen(t *testing.T, running *sync.WaitGroup, react func()) (wake func()) {
	t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	running.Go(func() {
		defer reader.Close()
		_, _ = reader.Read(make([]byte, 1))
		react()
	})
	return func() { _ = writer.Close() }
}

func TestReplyIsNotKeptWaitingBehindABacklogOfRequests(t *testing.T) {
	const backlog = 3000
	turnstile, load := onOneCore(t), make([]byte, 1<<18)
	var running sync.WaitGroup
	var served, aheadOfReply atomic.Int64
	var arrivals []func()
	for range backlog {
		arrivals = append(arrivals, listen(t, &running, func() {
			turnstile.Pass()
			sha256.Sum256(load)
			served.Add(1)
		}))
	}
	reply := listen(t, &running, func() { aheadOfReply.Store(served.Load()) })
	time.Sleep(100 * time.Millisecond) // for all of them to start reading

	for _, arrive := range arrivals {
		arrive()
	}
	reply()
	servedAtReply := served.Load()
	running.Wait()
	if ahead := aheadOfReply.Load() - servedAtReply; ahead > backlog/4 || served.Load() != backlog {
		t.Errorf("%d of %d requests were served, %d of them while the reply waited", served.Load(), backlog, ahead)
	}
}

func TestOtherWorkDoesNotStarveTheLine(t *testing.T) {
	const backlog, others = 40 * portionPerCore, 16
	turnstile := onOneCore(t)
	var working, waiting sync.WaitGroup
	var done atomic.Bool
	var rounds atomic.Int64
	for range backlog {
		waiting.Go(turnstile.Pass)
	}
	for i := range others {
		working.Go(func() {
			for ; !done.Load(); runtime.Gosched() {
				for start := time.Now(); time.Since(start) < slowestPace/2; { //nolint:revive // it stands for work
				}
				if i == 0 {
					rounds.Add(1)
				}
			}
		})
	}
	waiting.Wait()
	done.Store(true)
	working.Wait()
	if rounds.Load() >= 20 {
		t.Errorf("40 portions waited for %d rounds of other work, each as long as 8 portions may take", rounds.Load())
	}
}

func TestEveryonePassesOnceItIsClosed(t *testing.T) {
	turnstile := onOneCore(t)
	var waiting sync.WaitGroup
	for range 10 * portionPerCore {
		waiting.Go(turnstile.Pass)
	}
	if err := turnstile.Close(); err != nil {
		t.Fatal(err)
	}
	waiting.Wait()
	if left := turnstile.line.Waiting(); left != 0 {
		t.Errorf("%d are still in line", left)
	}
}
