package main

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"github.com/voucherd/voucherd/bench/internal/rig"
)

// A sideshow sets up something that happens beside a sale. The load's servers
// are yet to start.
type sideshow func(b *bench, st store, load *rig.Load) (show, error)

type show struct {
	flags []string
	// begin is called just before the sale, and what it returns just after.
	begin func(context.Context) (end func() (lag time.Duration, err error), err error)
	close func()
}

// webhookReceiver measures how long after the sale's end the last event arrives.
func webhookReceiver(_ *bench, st store, _ *rig.Load) (show, error) {
	var received atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received.Add(int64(bytes.Count(body, []byte(`"orderId"`))))
	}))
	return show{
		flags: []string{"--webhook-url=" + receiver.URL, "--webhook-secret=" + base64.StdEncoding.EncodeToString([]byte(rig.Secret))},
		close: receiver.Close,
		begin: func(ctx context.Context) (func() (time.Duration, error), error) {
			return func() (time.Duration, error) {
				orders, err := st.number(ctx, "SELECT count(*) FROM orders")
				if err != nil {
					return 0, err
				}
				return timeUntil(func() (bool, error) { return received.Load() >= int64(orders), nil })
			}, nil
		},
	}, nil
}

// massExpiry has 10,000 of the voucher's orders fall due as the sale starts, and
// measures how long they take to be back in stock.
func massExpiry(_ *bench, st store, load *rig.Load) (show, error) {
	const orders = 10_000
	return show{close: func() {}, begin: func(ctx context.Context) (func() (time.Duration, error), error) {
		earlier := *load
		earlier.Buyers, earlier.Duration = load.Buyers[len(load.Buyers)-(orders-warmUpBuyers):], time.Minute
		if _, err := earlier.Run(); err != nil {
			return nil, err
		}
		if err := execute(ctx, st.driver, st.source, "UPDATE orders SET pay_by = now(), expires_at = now()"); err != nil {
			return nil, err
		}
		return func() (time.Duration, error) {
			_, err := timeUntil(func() (bool, error) {
				expired, err := st.number(ctx, "SELECT count(*) FROM events")
				return expired == orders, err
			})
			if err != nil {
				return 0, err
			}
			seconds, err := st.number(ctx, "SELECT extract(epoch FROM (SELECT max(at) FROM events) - (SELECT min(pay_by) FROM orders))")
			return time.Duration(seconds * float64(time.Second)), err
		}, nil
	}}, nil
}

func timeUntil(done func() (bool, error)) (time.Duration, error) {
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(10 * time.Millisecond) {
		if finished, err := done(); finished || err != nil {
			return time.Since(start), err
		}
	}
	return 0, errors.New("still not finished after a minute")
}
