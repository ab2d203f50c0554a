package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/google/uuid"
	"github.com/redis/go-redis/v9"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/internal/app"
	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/service"
	"github.com/voucherd/voucherd/service/access"
)

const orderStream = "stream:orders"

func stockKey(voucherID string) string { return "stream:stock:" + voucherID }

var debit = redis.NewScript(`
if tonumber(redis.call('GET', KEYS[1])) <= 0 then return 'SOLD_OUT' end
if redis.call('SADD', KEYS[2], ARGV[1]) == 0 then return 'ALREADY_PURCHASED' end
redis.call('DECR', KEYS[1])
redis.call('XADD', KEYS[3], '*', 'user', ARGV[1], 'voucher', ARGV[2], 'id', ARGV[3])
return 'PURCHASED'`)

// stream answers from one Lua call that takes the stock in Redis. The order is
// only promised: one consumer writes it to the database later.
func stream(ctx context.Context, config *app.Config) error {
	db, err := openDatabase(ctx, config)
	if err != nil {
		return err
	}
	options, err := redis.ParseURL(config.Lock)
	if err != nil {
		return err
	}
	client := redis.NewClient(options)
	go func() {
		if err := consume(ctx, client, db); ctx.Err() == nil {
			fmt.Fprintln(os.Stderr, "the stream's consumer stopped:", err)
		}
	}()
	config.Purchase = func(ctx context.Context, buyer access.Caller, voucherID string, _ *string) (service.Purchase, error) {
		id := uuid.Must(uuid.NewV7())
		keys := []string{stockKey(voucherID), "stream:buyers:" + voucherID, orderStream}
		outcome, err := debit.Run(ctx, client, keys, buyer.ID, voucherID, id.String()).Text()
		result := service.Purchase{Outcome: service.Outcome(outcome)}
		if result.Outcome == service.Purchased {
			result.Order = &service.Order{Order: &ent.Order{ID: id}}
		}
		return result, err
	}
	return nil
}

func consume(ctx context.Context, client *redis.Client, db *database.DB) error {
	for last := "0"; ; {
		read, err := client.XRead(ctx, &redis.XReadArgs{Streams: []string{orderStream, last}, Count: 100, Block: time.Hour}).Result()
		if err != nil {
			return err
		}
		for _, message := range read[0].Messages {
			field := func(name string) string { return fmt.Sprint(message.Values[name]) }
			if _, err := placeOrder(ctx, db, uuid.MustParse(field("id")), field("voucher"), field("user")); err != nil {
				return err
			}
			last = message.ID
		}
	}
}
