package drill

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/voucherd/voucherd/service"
	"github.com/voucherd/voucherd/service/access"
)

const purchaseMutation = `mutation Buy($id: ID!, $requestId: String) {
  purchaseVoucher(voucherId: $id, requestId: $requestId) { outcome retryAfterMs order { id } }
}`

type purchaseData struct {
	PurchaseVoucher struct {
		Outcome      service.Outcome
		RetryAfterMs int32
		Order        struct{ ID string }
	}
}

// signalLasts is about as long as a purchase takes, so that a lost signal can
// catch one at any step.
const signalLasts = 30 * time.Millisecond

// purchase makes one call for a tap. The caller sets its end and its connection.
func (c *client) purchase(ctx context.Context, h *History, t tap, patience time.Duration) Call {
	if t.reception == signalLost {
		patience = rand.N(signalLasts)
	}
	waiting, stop := context.WithTimeout(ctx, patience)
	defer stop()
	call := Call{Buyer: t.buyer, Sent: time.Now(), Lost: t.reception != goodSignal}
	data, err := c.post[purchaseData](waiting, access.Caller{ID: h.UserID(t.buyer), Roles: access.Drill},
		request{purchaseMutation, variables{ID: h.VoucherID, RequestID: t.requestID}})

	switch said, replied := errors.AsType[*replyError](err); {
	case err == nil:
		answer := data.PurchaseVoucher
		call.Outcome, call.OrderID = answer.Outcome, answer.Order.ID
		call.RetryAfter = time.Duration(answer.RetryAfterMs) * time.Millisecond
		if !call.Won() && !call.refused() && !call.deferred() {
			call.Outcome, call.Failure = Invalid, fmt.Sprintf("the outcome %.40q is unknown", answer.Outcome)
		}
	case replied && said.temporary():
		call.Outcome = service.Outcome(said.Extensions.Code)
		call.RetryAfter = time.Duration(said.Extensions.RetryAfterMs) * time.Millisecond
	case replied:
		call.Outcome, call.Failure = Invalid, err.Error()
	case waiting.Err() == nil:
		call.Outcome, call.Failure = ConnectionFailed, err.Error()
	case ctx.Err() != nil || t.reception == signalLost:
		call.Outcome = HungUp
	default:
		call.Outcome, call.Failure = TimedOut, "no reply in "+patience.String()
	}
	return call
}
