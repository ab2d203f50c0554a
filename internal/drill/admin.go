package drill

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/voucherd/voucherd/service"
	"github.com/voucherd/voucherd/service/access"
)

const (
	nowQuery = `{ now }`
	// The orders stay unpaid and never expire. No unit comes back, so SOLD_OUT is
	// for good, and the drill leaves no expiry work for the day of the real sale.
	createMutation = `mutation($id: ID!, $units: Int!, $startsAt: Time!, $endsAt: Time!) {
  change: createVoucher(input: {
    id: $id, title: "Drill", rehearsal: true, totalStock: $units, startsAt: $startsAt, endsAt: $endsAt,
    price: {amount: 100, currency: "USD"}, paymentWindowSeconds: null
  }) { userErrors { message } }
}`
	endMutation = `mutation($id: ID!, $endsAt: Time!) {
  change: updateVoucher(id: $id, input: {endsAt: $endsAt}) { userErrors { message } }
}`
	stockQuery  = `query($id: ID!) { voucher(id: $id) { totalStock stock } }`
	ordersQuery = `query($id: ID!, $after: String) {
  orders(voucherId: $id, first: 100, after: $after) { nodes { id userId status } pageInfo { hasNextPage endCursor } }
}`
)

type stockData struct{ Voucher *Books }

// adminRounds is how often each URL is tried before a step fails.
const adminRounds = 4

// An admin sets a rehearsal up and reads its books.
type admin struct {
	servers  []*client
	patience time.Duration
}

func newAdmin(c Crowd) admin {
	a := admin{patience: c.Patience}
	for _, url := range c.URLs {
		a.servers = append(a.servers, newClient(url, c.Secret))
	}
	return a
}

func (a admin) hangUp() {
	for _, server := range a.servers {
		server.hangUp()
	}
}

// ask tries the servers in turn, since one may have been lost during the drill.
func (a admin) ask[Data any](ctx context.Context, query string, with variables) (data *Data, err error) {
	for try := range adminRounds * len(a.servers) {
		if try > 0 && try%len(a.servers) == 0 {
			pause(ctx, time.Duration(try/len(a.servers))*500*time.Millisecond)
		}
		server := a.servers[0]
		waiting, stop := context.WithTimeout(ctx, a.patience)
		data, err = server.post[Data](waiting, access.Caller{ID: "drill:admin", Roles: access.Admin}, request{query, with})
		stop()
		if err == nil {
			return data, nil
		}
		err = fmt.Errorf("%s: %w", server.url, err)
		if said, ok := errors.AsType[*replyError](err); ok && said.Extensions.Code == service.CodeUnauthenticated {
			return nil, fmt.Errorf("%w; --jwt-secret must be the server's", err)
		} else if ok && !said.temporary() || ctx.Err() != nil {
			break
		}
		// The server goes to the back, so that later steps do not wait for it again.
		copy(a.servers, a.servers[1:])
		a.servers[len(a.servers)-1] = server
	}
	return nil, err
}

func (a admin) now(ctx context.Context) (time.Time, error) {
	data, err := a.ask[struct{ Now time.Time }](ctx, nowQuery, variables{})
	if err != nil {
		return time.Time{}, err
	}
	return data.Now, nil
}

func (a admin) change(ctx context.Context, mutation string, with variables) error {
	data, err := a.ask[struct {
		Change struct{ UserErrors []replyError }
	}](ctx, mutation, with)
	if err == nil && len(data.Change.UserErrors) > 0 {
		return &data.Change.UserErrors[0]
	}
	return err
}

func (a admin) createVoucher(ctx context.Context, units int, lifetime time.Duration) (id string, err error) {
	now, err := a.now(ctx)
	if err == nil {
		id = "drill-" + now.UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:6])
		// An earlier start lets any replica's reading of the clock serve as the end.
		err = a.change(ctx, createMutation, variables{ID: id, Units: units, StartsAt: now.Add(-time.Minute), EndsAt: now.Add(lifetime)})
	}
	if err != nil {
		return "", fmt.Errorf("create the rehearsal voucher: %w", err)
	}
	return id, nil
}

// findOnEveryURL catches a mistyped URL or secret before it looks like a broken promise.
func (a admin) findOnEveryURL(ctx context.Context, id string) error {
	for _, server := range a.servers {
		data, err := admin{[]*client{server}, a.patience}.ask[stockData](ctx, stockQuery, variables{ID: id})
		if err != nil {
			return fmt.Errorf("--url: %w", err)
		}
		if data.Voucher == nil {
			return fmt.Errorf("--url: %s does not have the rehearsal voucher: all the servers must share one database", server.url)
		}
	}
	return nil
}

func (a admin) endSale(ctx context.Context, id string) error {
	now, err := a.now(ctx)
	if err == nil {
		err = a.change(ctx, endMutation, variables{ID: id, EndsAt: now})
	}
	if err != nil {
		return fmt.Errorf("end the sale of %s: %w", id, err)
	}
	return nil
}

// readBooks stops once it has more than most orders, so an endless list ends too.
func (a admin) readBooks(ctx context.Context, id string, most int) (*Books, error) {
	stock, err := a.ask[stockData](ctx, stockQuery, variables{ID: id})
	if err != nil {
		return nil, fmt.Errorf("read the stock of %s: %w", id, err)
	}
	books := stock.Voucher
	if books == nil {
		return nil, fmt.Errorf("the voucher %s has vanished", id)
	}
	for with := (variables{ID: id}); len(books.Orders) <= most; {
		page, err := a.ask[struct {
			Orders struct {
				Nodes    []Order
				PageInfo service.PageInfo
			}
		}](ctx, ordersQuery, with)
		if err != nil {
			return nil, fmt.Errorf("read the orders of %s: %w", id, err)
		}
		books.Orders = append(books.Orders, page.Orders.Nodes...)
		end := page.Orders.PageInfo
		if !end.HasNextPage || end.EndCursor == nil || len(page.Orders.Nodes) == 0 {
			break
		}
		with.After = *end.EndCursor
	}
	return books, nil
}
