package service

import (
	"math/rand/v2"
	"time"
)

// Outcome is the answer to a purchase.
type Outcome string

// The outcomes. A voucher's closed statuses are outcomes of the same name.
const (
	Purchased        Outcome = "PURCHASED"
	AlreadyPurchased Outcome = "ALREADY_PURCHASED"
	LimitReached     Outcome = "LIMIT_REACHED"
	NotFound         Outcome = "NOT_FOUND"
	NotStarted               = Outcome(VoucherNotStarted)
	Ended                    = Outcome(VoucherEnded)
	Paused                   = Outcome(VoucherPaused)
	SoldOut                  = Outcome(VoucherSoldOut)
	InProgress       Outcome = "IN_PROGRESS"
	RateLimited      Outcome = "RATE_LIMITED"
	Unavailable      Outcome = "UNAVAILABLE"
)

var outcomeMessages = map[Outcome]string{
	Purchased:        "You got it.",
	AlreadyPurchased: "You already have an order for this voucher.",
	LimitReached:     "You have as many of this voucher as one person may buy.",
	NotFound:         "There is no such voucher.",
	NotStarted:       "This sale has not started yet.",
	Ended:            "This sale has ended.",
	Paused:           "This sale is paused.",
	SoldOut:          "This voucher is sold out.",
	InProgress:       "Your previous purchase is still in progress.",
	RateLimited:      "You have reached the limit on requests, so wait a moment.",
	Unavailable:      "We could not confirm your purchase, so please try again.",
}

// maxRetryAfter makes an app ask again in time to notice that a start has moved.
const maxRetryAfter = time.Minute

// Purchase is what a buyer is told.
type Purchase struct {
	Outcome Outcome
	// Message is one sentence that an app can show.
	Message string
	// Order is set for Purchased and AlreadyPurchased.
	Order *Order
	// RetryAfter is set when the same call is worth repeating.
	RetryAfter time.Duration
}

// RetryAfterMs is RetryAfter in whole milliseconds, or nil if it is not set.
func (p *Purchase) RetryAfterMs() *int {
	if p.RetryAfter == 0 {
		return nil
	}
	return new(int((p.RetryAfter + time.Millisecond - 1) / time.Millisecond))
}

func final(outcome Outcome, order *Order) Purchase {
	return Purchase{Outcome: outcome, Message: outcomeMessages[outcome], Order: order}
}

func retryable(outcome Outcome, after time.Duration) Purchase {
	return Purchase{Outcome: outcome, Message: outcomeMessages[outcome], RetryAfter: min(after, maxRetryAfter)}
}

func overloaded() Purchase {
	result := retryable(Unavailable, soon())
	result.Message = "The queue is full, so please try again."
	return result
}

// notStarted sends the buyer back just after the start. Until the last minute
// it spreads buyers widely, and never so that one of them sleeps through it.
func notStarted(untilStart time.Duration) Purchase {
	if untilStart > maxRetryAfter-time.Second {
		return retryable(NotStarted, maxRetryAfter/2+rand.N(maxRetryAfter/2-time.Second))
	}
	return retryable(NotStarted, untilStart+rand.N(250*time.Millisecond))
}

// RefuseTooFast answers a buyer who may not ask again until wait has passed.
func (s *Service) RefuseTooFast(wait time.Duration) Purchase {
	s.metrics.outcomes[RateLimited].Inc()
	return retryable(RateLimited, wait+rand.N(250*time.Millisecond))
}
