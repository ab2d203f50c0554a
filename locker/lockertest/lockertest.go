// Package lockertest is the suite that every [locker.Driver] must pass.
//
// Call [Main] from TestMain, and [Run] from a test. The suite waits on signals
// and polls with generous limits, so it also passes on a busy machine.
package lockertest

import (
	"context"
	"flag"
	"fmt"
	"os"
	"testing"

	"go.uber.org/goleak"

	"github.com/voucherd/voucherd/locker"
)

// A Backend is one lock service under test. Other tests may be using it too.
type Backend struct {
	// Connect returns a new driver, as another process would have. The suite closes it.
	Connect func(t *testing.T) locker.Driver
	// ConnectThrough is like Connect, but over a link of the driver's own. If it
	// is nil, the tests of network faults are left out.
	ConnectThrough func(t *testing.T) (locker.Driver, Link)
	// URL leads a child process to the service, through the function given to
	// [Main]. If it is empty, the test that kills a holder is left out.
	URL string
}

// A Link is a network path that a test can break.
type Link interface {
	// DropReplies lets requests through and discards the answers.
	DropReplies()
	// Silence discards everything and closes nothing.
	Silence()
	// Cut closes every connection and refuses new ones.
	Cut()
	// Heal ends every fault, and closes the connections that lost data.
	Heal()
}

// Links is a [Link] to several servers, whose paths break together.
type Links []Link

// DropReplies implements [Link].
func (l Links) DropReplies() { l.each(Link.DropReplies) }

// Silence implements [Link].
func (l Links) Silence() { l.each(Link.Silence) }

// Cut implements [Link].
func (l Links) Cut() { l.each(Link.Cut) }

// Heal implements [Link].
func (l Links) Heal() { l.each(Link.Heal) }

func (l Links) each(act func(Link)) {
	for _, link := range l {
		act(link)
	}
}

// Main calls runTests, and then fails the test binary if a goroutine is left.
// In the child process that the suite starts and kills, it holds a lock through
// open instead.
func Main(open func(ctx context.Context, url string) (locker.Driver, error), runTests func()) {
	if url := os.Getenv(childURLVariable); url != "" {
		fmt.Fprintln(os.Stderr, holdUntilKilled(open, url))
		os.Exit(1)
	}
	// These tests mostly wait for leases, so many more than one per core can
	// run at once. A -parallel flag is parsed later, and wins.
	_ = flag.Set("test.parallel", "64")
	runTests()
	err := goleak.Find(
		// toxiproxy, the usual Link, strands goroutines when a broken connection closes.
		goleak.IgnoreAnyFunction("github.com/Shopify/toxiproxy/v2/toxics.(*ToxicStub).Run"),
		goleak.IgnoreAnyFunction("github.com/Shopify/toxiproxy/v2.(*ToxicLink).read"),
		goleak.IgnoreAnyFunction("github.com/Shopify/toxiproxy/v2.(*ToxicLink).write"),
	)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// Run runs the suite as parallel subtests of t.
func Run(t *testing.T, backend Backend) {
	run := func(tests map[string]func(*fixture)) {
		for name, test := range tests {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(newFixture(t, backend))
			})
		}
	}
	run(holdingTests)
	run(waitingTests)
	run(map[string]func(*fixture){"HistoryIsLinearizable": historyIsLinearizable})
	if backend.ConnectThrough != nil {
		run(faultTests)
	}
	if backend.URL != "" {
		run(map[string]func(*fixture){"KilledHoldersLockIsFreedByItsLease": killedHoldersLockIsFreedByItsLease})
	}
}
