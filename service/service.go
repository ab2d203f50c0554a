// Package service holds voucherd's business rules, one file for each use case.
// It knows nothing of HTTP, GraphQL or any particular lock server.
//
// Rules are pure functions (purchase_rules.go, lifecycle.go). They are applied
// to batches of requests, in a transaction that holds the voucher's row.
package service

import (
	"cmp"
	"log/slog"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/voucherd/voucherd/internal/batch"
	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/internal/ratelimit"
	"github.com/voucherd/voucherd/locker"
)

const (
	// DefaultQueue is the number of requests that may wait for the database.
	DefaultQueue = 16384
	// batchSize keeps a transaction to some tens of milliseconds, and its
	// statements inside SQLite's limit on parameters.
	batchSize = 512
	// evenBatch is large enough to repay a transaction.
	evenBatch = 128
	// batchWait is how long a caller waits for its batch.
	batchWait = 4 * time.Second
)

// Config is what a Service is built from. Only DB is required, except that
// purchases need Locks.
type Config struct {
	DB    *database.DB
	Locks locker.Locker
	// LockWait is how long a purchase waits for the buyer's previous one.
	LockWait time.Duration
	// SellWithoutLock keeps selling, on the database's guards alone, while the
	// lock service is down.
	SellWithoutLock bool
	// Queue bounds the requests waiting for the database. Zero is DefaultQueue.
	Queue   int
	Log     *slog.Logger
	Metrics prometheus.Registerer
	// Tracer gets a span for each batch. Nil turns tracing off.
	Tracer trace.Tracer
}

// Service sells vouchers and carries orders through their life. Any number of
// them may share one database.
type Service struct {
	db      *database.DB
	log     *slog.Logger
	metrics *metrics

	locks           locker.Locker
	lockWait        time.Duration
	sellWithoutLock bool
	lockDown        atomic.Bool
	lockProbing     atomic.Bool

	purchases *batch.Queue[string, claim, Purchase]
	shared    *batch.Queue[uint64, *lot, bool]
	lookups   *batch.Queue[string, claim, lookup]
	changes   *batch.Queue[string, change, changed]
	closed    *lru.Cache[string, note]

	catalogue   *catalogue
	watches     *watches
	codeLookups *batch.Queue[string, codeLookup, *Order]
	codeGuesses *ratelimit.Limiter
}

// New returns a Service. Run ExpireOrders beside it.
func New(config Config) *Service {
	s := &Service{
		db:              config.DB,
		log:             cmp.Or(config.Log, slog.Default()),
		locks:           config.Locks,
		lockWait:        config.LockWait,
		sellWithoutLock: config.SellWithoutLock,
		closed:          newLRU[string, note](maxClosedNotes),
		catalogue:       newCatalogue(config.DB),
		codeGuesses:     ratelimit.New(codeGuessRate),
	}
	limits := batch.Limits{Size: batchSize, Waiting: cmp.Or(config.Queue, DefaultQueue), Time: batchWait}
	evenly := limits
	evenly.Even = evenBatch
	s.purchases = batch.NewQueue(evenly, isolateRejected(s.sell))
	s.shared = batch.NewQueue(batch.Limits{Size: sharedLots, Time: batchWait}, s.sellTogether)
	s.lookups = batch.NewQueue(limits, s.lookUp)
	s.changes = batch.NewQueue(limits, isolateRejected(s.applyChanges))
	s.codeLookups = batch.NewQueue(batch.Limits{Size: 1, Waiting: limits.Waiting, Time: batchWait}, s.lookUpCode)
	s.watches = newWatches(s.readWatched, s.log)
	s.metrics = newMetrics(config.Metrics, cmp.Or[trace.Tracer](config.Tracer, noop.Tracer{}), s)
	return s
}

// Drain returns once no batch that could write is left, so that the database can be closed.
func (s *Service) Drain() {
	s.purchases.Drain()
	s.shared.Drain()
	s.changes.Drain()
}

func newLRU[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, err := lru.New[K, V](size)
	if err != nil {
		panic(err) // only a size below 1 is refused, and the sizes are constants
	}
	return cache
}
