package redislock_test

import (
	"context"
	"log"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/voucherd/voucherd/locker"
	"github.com/voucherd/voucherd/locker/redislock"
)

func ExampleOpen() {
	ctx := context.Background()
	locks, err := redislock.Open(ctx, "redis://127.0.0.1:6379", locker.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer locks.Close()

	err = locker.Do(ctx, locks, "lock:order:42", func(ctx context.Context) error {
		log.Print("working until ", ctx, " ends")
		return nil
	}, locker.Wait(2*time.Second))
	log.Print(err)
}

func ExampleNew() {
	client := redis.NewClient(&redis.Options{Addr: "127.0.0.1:6379", ContextTimeoutEnabled: true})
	locks, err := redislock.New(client, locker.Config{TTL: 10 * time.Second}, redislock.WaitForReplicas(1))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	defer locks.Close()
}
