package etcdlock_test

import (
	"context"
	"log"

	"github.com/voucherd/voucherd/locker"
	"github.com/voucherd/voucherd/locker/etcdlock"
)

func ExampleOpen() {
	ctx := context.Background()
	locks, err := etcdlock.Open(ctx, "etcd://127.0.0.1:2379", locker.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer locks.Close()

	lock, err := locks.Acquire(ctx, "leader", locker.Fenced())
	if err != nil {
		log.Print(err)
		return
	}
	defer lock.ReleaseAsync()
	log.Print("leading with token ", lock.Token())
}
