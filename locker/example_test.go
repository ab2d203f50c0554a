package locker_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/voucherd/voucherd/locker"
	"github.com/voucherd/voucherd/locker/memlock"
)

func Example() {
	ctx := context.Background()
	locks := memlock.New(locker.Config{}) // or redislock.Open, or etcdlock.Open
	defer locks.Close()

	lock, err := locks.Acquire(ctx, "lock:order:42", locker.Wait(2*time.Second))
	if err != nil {
		log.Print(err)
		return
	}
	defer lock.ReleaseAsync()

	_, err = locks.Acquire(ctx, "lock:order:42")
	fmt.Println("another caller finds it busy:", errors.Is(err, locker.ErrBusy))
	// Output: another caller finds it busy: true
}

func ExampleDo() {
	locks := memlock.New(locker.Config{})
	defer locks.Close()

	err := locker.Do(context.Background(), locks, "report", func(ctx context.Context) error {
		// The lock's context lets a callee take the same lock again.
		return locker.Do(ctx, locks, "report", func(context.Context) error {
			fmt.Println("writing the report")
			return nil
		})
	})
	fmt.Println(err)
	// Output:
	// writing the report
	// <nil>
}

func ExampleLease() {
	ctx := context.Background()
	locks := memlock.New(locker.Config{})
	defer locks.Close()

	lock, err := locks.Acquire(ctx, "import", locker.Lease(2*time.Second))
	if err != nil {
		log.Print(err)
		return
	}
	<-lock.Context().Done() // work that takes too long
	fmt.Println(context.Cause(lock.Context()))
	// Output: lock was lost
}

func ExampleFenced() {
	ctx := context.Background()
	locks := memlock.New(locker.Config{})
	defer locks.Close()

	// In SQL: UPDATE ledger SET ..., token = $1 WHERE token <= $1
	var newest int64
	write := func(token int64) bool {
		newest = max(newest, token)
		return token == newest
	}

	var tokens []int64
	for range 2 {
		lock, err := locks.Acquire(ctx, "ledger", locker.Fenced())
		if err != nil {
			log.Print(err)
			return
		}
		tokens = append(tokens, lock.Token())
		lock.ReleaseAsync()
	}
	fmt.Println("the second holder writes:", write(tokens[1]))
	fmt.Println("the first wakes from a pause and writes:", write(tokens[0]))
	// Output:
	// the second holder writes: true
	// the first wakes from a pause and writes: false
}
