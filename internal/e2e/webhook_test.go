package e2e

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/voucherd/voucherd/internal/testenv"
)

func (w *world) feed() []event {
	w.Helper()
	return (&follower{client: w.payments}).catchUp(100)
}

func TestTwoReplicasDeliverTheFeedInOrderOneAtATime(t *testing.T) {
	private(t, bothDatabases, func(w *world) {
		hook := w.newReceiver()
		var inside atomic.Int32
		hook.answerWith(func(*http.Request, []deliveredEvent) int {
			defer inside.Add(-1)
			if inside.Add(1) > 1 {
				w.Error("two deliveries overlap")
			}
			time.Sleep(300 * time.Millisecond) // long enough for the other replica to have a go
			return http.StatusOK
		})
		w.launch(hook.flags()...)
		w.trade(12)
		equal(w, "events", deliveredIDs(hook.waitFor(60)), eventIDs(w.feed()))
	})
}

func TestDeliveredEventSaysWhoPaidWhatForWhich(t *testing.T) {
	private(t, bothDatabases, func(w *world) {
		hook := w.newReceiver()
		w.launch(hook.flags()...)
		v, buyer := w.newVoucher(1, object{"shopId": "north"}), w.newBuyer()
		id := buyer.win(v).ID
		reference := w.report(id, money{5, "JPY"}, "REFUND_DUE", "AWAITING_PAYMENT")

		stored := buyer.order(id).Events
		equal(w, "events", hook.waitFor(2), []deliveredEvent{
			{ID: id, Kind: "PURCHASED", At: stored[0].At, OrderID: id, VoucherID: v, ShopID: "north", UserID: buyer.id, Amount: price},
			{
				ID: stored[1].ID, Kind: "REFUND_DUE", At: stored[1].At, OrderID: id, VoucherID: v, ShopID: "north", UserID: buyer.id,
				Amount: money{5, "JPY"}, PaymentReference: reference,
			},
		})
	})
}

func TestEventsAreOfferedUntilTheyAreAccepted(t *testing.T) {
	private(t, onePostgres, func(w *world) {
		hook := w.newReceiver()
		hook.answerWith(func(*http.Request, []deliveredEvent) int { return http.StatusInternalServerError })
		link := testenv.Proxy(w, hook.url)
		link.Cut()
		w.launch(append(hook.flags(), "--webhook-url="+link.URL)...)
		w.sell(w.newVoucher(30), 30)
		eventually(w, "a delivery finds nobody there", func() bool { return w.logged("cannot deliver order events") })

		link.Heal()
		hook.waitForOffers(1)
		hook.accept()
		equal(w, "events", deliveredIDs(hook.waitFor(30)), eventIDs(w.feed()))
		lacks(w, w.logs.String(), webhookPath, webhookSecret)
	})
}

func TestDeliveriesShrinkToWhatTheReceiverTakes(t *testing.T) {
	private(t, onePostgres, func(w *world) {
		w.launch()
		w.sell(w.newVoucher(40), 40)
		must(w, w.stop())

		hook := w.newReceiver()
		var offered []int
		hook.answerWith(func(_ *http.Request, events []deliveredEvent) int {
			if offered = append(offered, len(events)); len(events) > 12 {
				return http.StatusRequestEntityTooLarge
			}
			return http.StatusOK
		})
		w.launch(hook.flags()...)
		equal(w, "events", deliveredIDs(hook.waitFor(40)), eventIDs(w.feed()))
		equal(w, "the first sizes offered", offered[:3], []int{40, 20, 10})
	})
}

func TestStuckReceiverHoldsUpNeitherSaleNorShutdown(t *testing.T) {
	private(t, bothDatabases, func(w *world) {
		hook := w.newReceiver()
		hook.answerWith(func(request *http.Request, _ []deliveredEvent) int {
			<-request.Context().Done()
			return http.StatusGatewayTimeout
		})
		// One connection for reading and one for writing leave none to waste.
		w.launch(append(hook.flags(), "--database-pool=2")...)
		v := w.newVoucher(20)
		w.sell(v, 1)
		hook.waitForOffers(1)
		w.sell(v, 19)
		w.wantStock(v, 0)
		must(w, w.stop())

		hook.accept()
		w.launch(hook.flags()...)
		equal(w, "events", deliveredIDs(hook.waitFor(20)), eventIDs(w.feed()))
	})
}

func TestDeliveryCarriesOnFromItsPositionOnAnotherReplica(t *testing.T) {
	private(t, bothDatabases, func(w *world) {
		hook := w.newReceiver()
		w.launch(hook.flags()...)
		v := w.newVoucher(10)
		w.sell(v, 1)
		eventually(w, "the position is stored", func() bool { return w.count(`feed_readers WHERE position <> ''`) == 1 })
		must(w, w.stop())
		_, before := hook.state()

		// A replica that is killed keeps its turn until that runs out.
		w.exec(`UPDATE feed_readers SET holder = 'killed', held_until = (SELECT starts_at FROM vouchers)`)
		w.launch(hook.flags()...)
		later := w.newBuyer().win(v)
		hook.waitFor(2)
		_, all := hook.state()
		equal(w, "the next event", all[len(before)].ID, later.ID)
	})
}
