package drill

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net/url"
	"strings"
	"time"

	"github.com/voucherd/voucherd/service"
)

// The bounds on a crowd.
const (
	MaxBuyers      = 1_000_000
	MaxConnections = 10_000
	MaxTimeLimit   = time.Hour
)

// A Crowd is a number of buyers who each want one unit. Errors name its fields
// by the flags of `voucherd drill`.
type Crowd struct {
	// URLs are replicas of one deployment. No other address is ever contacted.
	URLs []string
	// Secret signs the buyers' tokens.
	Secret []byte
	Buyers int
	// Connections are shared by the buyers, and divided evenly among the URLs.
	Connections int
	// Ramp is the time over which the buyers arrive, at an even pace.
	Ramp time.Duration
	// DoubleTaps is the percentage of buyers who send their purchase twice at once.
	DoubleTaps float64
	// LostReplies is the percentage of buyers who miss their first reply.
	LostReplies float64
	// Patience is how long one call may go unanswered.
	Patience time.Duration
	// TimeLimit is when buyers who still have no final answer give up.
	TimeLimit time.Duration

	// Progress, if set, is told how many buyers have their final answer.
	Progress service.Progress
	// Watch, if set, sees each call as it ends. No call starts until it returns.
	Watch func(Call)
}

// Rush sends the crowd at an existing voucher, and really buys its units. If
// ctx ends, it returns what has happened so far.
func (c Crowd) Rush(ctx context.Context, voucherID string) (*History, error) {
	c, err := c.clean()
	if err != nil {
		return nil, err
	}
	return c.rush(ctx, voucherID), nil
}

func (c Crowd) rush(ctx context.Context, voucherID string) *History {
	// The random part keeps these users apart from real ones and from other drills.
	h := &History{VoucherID: voucherID, UserPrefix: "drill:" + rand.Text() + ":", Buyers: c.Buyers, Ramp: c.Ramp}
	taps := make([]tap, 0, c.Buyers)
	for buyer := range c.Buyers {
		first := tap{buyer: buyer, due: h.arrival(buyer), requestID: "drop"}
		if chance(c.DoubleTaps) {
			taps = append(taps, first)
		}
		if chance(c.LostReplies) {
			first.reception = replyLost
			if chance(50) {
				first.reception = signalLost
			}
		}
		taps = append(taps, first)
	}
	h.Start = time.Now()
	h.Calls = c.send(ctx, h, taps)
	return h
}

// winnersAskAgain has every winner repeat the purchase now that the rush is
// over, half of them as an app would that has forgotten its requestId.
func (c Crowd) winnersAskAgain(ctx context.Context, h *History) {
	var taps []tap
	asked := map[int]bool{}
	for _, call := range h.Calls {
		if call.Won() && !asked[call.Buyer] {
			asked[call.Buyer] = true
			again := tap{buyer: call.Buyer}
			if len(taps)%2 == 0 {
				again.requestID = "drop"
			}
			taps = append(taps, again)
		}
	}
	c.Progress = nil
	h.Repeats = c.send(ctx, h, taps)
}

func chance(percent float64) bool { return mathrand.Float64()*100 < percent }

// clean checks the crowd, and turns its URLs into those of the API.
func (c Crowd) clean() (Crowd, error) {
	var problems []error
	require := func(ok bool, format string, args ...any) {
		if !ok {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	fewest := max(1, len(c.URLs))
	require(len(c.URLs) > 0, "--url: name at least one server")
	require(len(c.Secret) >= 32, "--jwt-secret: must be at least 32 bytes")
	require(c.Buyers >= 1 && c.Buyers <= MaxBuyers, "--buyers: must be from 1 to %d, not %d", MaxBuyers, c.Buyers)
	require(c.Connections >= fewest && c.Connections <= MaxConnections,
		"--connections: must be from %d (one for each URL) to %d, not %d", fewest, MaxConnections, c.Connections)
	require(c.DoubleTaps >= 0 && c.DoubleTaps <= 100, "--double-taps: must be a percentage from 0 to 100")
	require(c.LostReplies >= 0 && c.LostReplies <= 100, "--lost-replies: must be a percentage from 0 to 100")
	require(c.Patience > 0, "--patience: must be more than 0")
	require(c.TimeLimit > 0 && c.TimeLimit <= MaxTimeLimit, "--time-limit: must be more than 0 and at most %s", MaxTimeLimit)
	require(c.Ramp >= 0 && c.Ramp < c.TimeLimit, "--ramp: must be 0 or more, and less than --time-limit")

	endpoints := make([]string, len(c.URLs))
	for i, address := range c.URLs {
		var ok bool
		endpoints[i], ok = endpoint(address)
		// The text is not quoted, since it may hold a password.
		require(ok, "--url: address %d must look like http://HOST:PORT or https://HOST, with no password or query", i+1)
	}
	c.URLs = endpoints
	return c, errors.Join(problems...)
}

func endpoint(address string) (string, bool) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" {
		return "", false
	}
	u.Fragment = ""
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/graphql") + "/graphql"
	return u.String(), true
}
