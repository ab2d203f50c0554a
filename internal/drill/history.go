package drill

import (
	"strconv"
	"time"

	"github.com/voucherd/voucherd/service"
)

// The ways in which a call can end without an outcome from the server.
const (
	// ConnectionFailed is a refused or broken connection, or a gateway's error.
	ConnectionFailed service.Outcome = "CONNECTION_FAILED"
	// HungUp is a call that the buyer left, on purpose or at the time limit.
	HungUp service.Outcome = "HUNG_UP"
	// TimedOut is a call that the server left hanging.
	TimedOut service.Outcome = "TIMED_OUT"
	// Invalid is a reply that is no answer to a purchase, such as an internal error.
	Invalid service.Outcome = "INVALID_REPLY"
)

// A Call is one request and what came of it.
type Call struct {
	// Buyer and Connection count from 0.
	Buyer, Connection int
	Sent, Ended       time.Time
	Outcome           service.Outcome
	OrderID           string
	RetryAfter        time.Duration
	// Lost is set if the buyer acted as if no reply had come. What the server
	// said must be true all the same.
	Lost bool
	// Failure says why there is no outcome from the server.
	Failure string
}

// Won reports whether the server said that the buyer has an order.
func (c Call) Won() bool {
	return c.Outcome == service.Purchased || c.Outcome == service.AlreadyPurchased
}

// refused reports whether the server said no for good.
func (c Call) refused() bool {
	switch c.Outcome {
	case service.SoldOut, service.LimitReached, service.NotFound, service.Ended, service.Paused:
		return true
	default:
		return false
	}
}

// deferred reports whether the server said to ask again.
func (c Call) deferred() bool {
	switch c.Outcome {
	case service.NotStarted, service.InProgress, service.RateLimited, service.Unavailable:
		return true
	default:
		return false
	}
}

// final reports whether the buyer now knows how the purchase went.
func (c Call) final() bool { return !c.Lost && (c.Won() || c.refused()) }

// History is everything that a crowd was told.
type History struct {
	VoucherID string
	// UserPrefix and a buyer's number make the buyer's user id.
	UserPrefix string
	Buyers     int
	Start      time.Time
	Ramp       time.Duration
	// Calls are those of the rush, in the order in which they ended.
	Calls []Call
	// Repeats are the calls of winners who asked again after the rush.
	Repeats []Call
}

// UserID is the subject of a buyer's token.
func (h *History) UserID(buyer int) string { return h.UserPrefix + strconv.Itoa(buyer) }

// arrival is when a buyer means to press the button, whether or not a connection is free.
func (h *History) arrival(buyer int) time.Duration {
	return h.Ramp * time.Duration(buyer) / time.Duration(h.Buyers)
}

// Books are what the server holds for a voucher.
type Books struct {
	TotalStock, Stock int
	Orders            []Order
}

// An Order is a row of the Books.
type Order struct{ ID, UserID, Status string }

func (o Order) live() bool { return o.Status != "CANCELLED" && o.Status != "EXPIRED" }
