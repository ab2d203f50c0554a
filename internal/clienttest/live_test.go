package clienttest

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/voucherd/voucherd/internal/testenv"
	"github.com/voucherd/voucherd/service"
	"github.com/voucherd/voucherd/service/access"
)

// A subscriber reports each message as text, and last of all how the stream ended.
type subscriber struct {
	t        *testing.T
	messages chan string
}

func watchQuery(id string) string {
	return fmt.Sprintf(`subscription { voucherChanged(id: %q) { stock heldStock status title } }`, id)
}

func (r *replica) watchSocket(caller access.Caller, id string) *subscriber {
	r.t.Helper()
	ctx := r.t.Context()
	conn, _, err := websocket.Dial(ctx, r.URL+"/graphql", &websocket.DialOptions{Subprotocols: []string{"graphql-transport-ws"}}) //nolint:bodyclose // the socket owns it
	if err != nil {
		r.t.Fatal(err)
	}
	authorization := ""
	if caller.SignedIn() {
		authorization = "Bearer " + tokenOf(caller)
	}
	// If a write fails, so does the read.
	_ = conn.Write(ctx, websocket.MessageText, fmt.Appendf(nil, `{"type":"connection_init","payload":{"Authorization":%q}}`, authorization))
	_ = conn.Write(ctx, websocket.MessageText, fmt.Appendf(nil, `{"type":"subscribe","id":"1","payload":{"query":%s}}`, must(json.Marshal(watchQuery(id)))))
	s := &subscriber{r.t, make(chan string, 1000)}
	go func() {
		for {
			_, message, err := conn.Read(ctx)
			if err != nil {
				s.messages <- fmt.Sprintf("ended with %d", websocket.CloseStatus(err))
				return
			}
			s.messages <- string(message)
		}
	}()
	return s
}

func (r *replica) watchEvents(caller access.Caller, id string) *subscriber {
	response := r.post(caller, watchQuery(id), "text/event-stream") //nolint:bodyclose // the reader does
	s := &subscriber{r.t, make(chan string, 1000)}
	go func() {
		defer response.Body.Close()
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			s.messages <- lines.Text()
		}
		s.messages <- "ended"
	}()
	return s
}

func (r *replica) watchBoth(caller access.Caller, id string) subscribers {
	return subscribers{r.watchSocket(caller, id), r.watchEvents(caller, id)}
}

type subscribers []*subscriber

func (all subscribers) await(fragment string) subscribers {
	all[0].t.Helper()
	for _, s := range all {
		s.await(fragment)
	}
	return all
}

// await returns all that came, up to a message with the fragment.
func (s *subscriber) await(fragment string) (seen string) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	for {
		select {
		case message := <-s.messages:
			if seen += message + "\n"; strings.Contains(message, fragment) {
				return seen
			}
		case <-ctx.Done():
			s.t.Fatalf("no message has %s:\n%s", fragment, seen)
		}
	}
}

func TestSubscribersSeeEveryKindOfChangeMadeOnAnotherReplica(t *testing.T) {
	t.Parallel()
	for name, database := range map[string]func(*testing.T) string{
		"PostgreSQL": func(t *testing.T) string { return testenv.Postgres(t) },
		"PgBouncer":  func(t *testing.T) string { return testenv.PgBouncer(t, testenv.Postgres(t)).URL },
		"SQLite":     sqlite,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			address := database(t)
			seller, watched := startReplica(t, address), startReplica(t, address)
			price := service.Money{Amount: 100, Currency: "USD"}
			seller.create("tea", service.NewVoucher{TotalStock: 2, Price: &price})

			all := watched.watchBoth(access.Caller{}, "tea").await(`"stock":2,"heldStock":0,"status":"ON_SALE"`)
			bought := seller.buy("ann", "tea")
			all.await(`"stock":1,"heldStock":1`)
			persist(t, func() (*service.Payment, error) {
				return seller.Service.ConfirmPayment(t.Context(), admin, bought.ID, "pay-1", price)
			})
			all.await(`"stock":1,"heldStock":0`)
			seller.edit("tea", service.VoucherEdit{Title: to("Green tea")})
			all.await("Green tea")
			seller.buy("bob", "tea")
			all.await("SOLD_OUT")
		})
	}
}

func TestSubscribersSeeTheClockStartAndEndASale(t *testing.T) {
	t.Parallel()
	r := startReplica(t, testenv.Postgres(t))
	r.create("tea", service.NewVoucher{TotalStock: 1, StartsAt: new(time.Now().Add(time.Hour))})
	all := r.watchBoth(access.Caller{}, "tea").await("NOT_STARTED")
	r.edit("tea", service.VoucherEdit{StartsAt: to(time.Now().Add(time.Second))})
	all.await("ON_SALE")
	r.edit("tea", service.VoucherEdit{EndsAt: to(time.Now().Add(time.Second))})
	all.await(`"ENDED"`)
}

func TestStockNeverRunsBackwardsForSubscribersWhoJoinDuringASale(t *testing.T) {
	t.Parallel()
	r := startReplica(t, testenv.Postgres(t))
	r.create("tea", service.NewVoucher{TotalStock: 30})
	var all subscribers
	for i := range 30 {
		all = append(all, r.watchSocket(access.Caller{}, "tea"))
		r.buy(strconv.Itoa(i), "tea")
		time.Sleep(30 * time.Millisecond) // to spread the sale over several rounds
	}
	for _, s := range all {
		last := 31
		for _, match := range regexp.MustCompile(`"stock":(\d+)`).FindAllStringSubmatch(s.await("SOLD_OUT"), -1) {
			stock := must(strconv.Atoi(match[1]))
			if stock >= last {
				t.Errorf("the stock went from %d to %d", last, stock)
			}
			last = stock
		}
	}
}

func TestSubscriptionsOutlastADatabaseOutage(t *testing.T) {
	t.Parallel()
	database := testenv.Postgres(t)
	link := testenv.Proxy(t, database)
	seller, watched := startReplica(t, database), startReplica(t, link.URL)
	seller.create("tea", service.NewVoucher{TotalStock: 2})
	all := watched.watchBoth(access.Caller{}, "tea").await(`"stock":2`)

	link.Cut()
	seller.buy("ann", "tea")
	watched.watchBoth(access.Caller{}, "other").await(`"code":"UNAVAILABLE"`)
	time.Sleep(time.Second) // for rounds to fail
	link.Heal()
	all.await(`"stock":1`)
}

func TestRehearsalLooksMissingToOtherSubscribers(t *testing.T) {
	t.Parallel()
	r := startReplica(t, sqlite(t))
	r.create("tea", service.NewVoucher{TotalStock: 1, Rehearsal: true})
	r.watchBoth(admin, "tea").await(`"stock":1`)
	r.watchBoth(access.Caller{ID: "d", Roles: access.Drill}, "tea").await(`"stock":1`)
	for _, caller := range []access.Caller{{}, {ID: "ann"}, {ID: "sam", Roles: access.Support}} {
		r.watchBoth(caller, "tea").await(`There is no voucher with the id \"tea\".`)
	}
	r.watchBoth(access.Caller{}, "none").await(`There is no voucher with the id \"none\".`)
}

func TestSubscribingSpendsTheBuyersRate(t *testing.T) {
	t.Parallel()
	r := startReplica(t, sqlite(t), "--user-rate=0.001")
	r.create("tea", service.NewVoucher{TotalStock: 1})
	r.watchSocket(access.Caller{ID: "ann"}, "tea").await(`"stock":1`)
	r.watchBoth(access.Caller{ID: "ann"}, "tea").await(`"limit":"user_rate"`)
}

func TestSubscribersLeaveHalfOfTheConnectionsToBuyers(t *testing.T) {
	t.Parallel()
	r := startReplica(t, sqlite(t), "--max-connections=4")
	r.create("tea", service.NewVoucher{TotalStock: 1})
	all := r.watchBoth(access.Caller{}, "tea").await(`"stock":1`)
	r.watchEvents(access.Caller{}, "tea").await(`"limit":"subscriptions"`)
	r.buy("ann", "tea")
	all.await("SOLD_OUT")
}

func TestShutdownTellsSubscribersToReconnect(t *testing.T) {
	t.Parallel()
	r := startReplica(t, sqlite(t))
	r.create("tea", service.NewVoucher{TotalStock: 1})
	all := r.watchBoth(access.Caller{}, "tea").await(`"stock":1`)
	r.stop() // fails if it has to give up on them
	if seen := all[0].await("ended with 1001") + all[1].await("ended"); strings.Contains(seen, "complete") {
		t.Errorf("a client would not reconnect after:\n%s", seen)
	}
}
