package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/redis/go-redis/v9/logging"

	"github.com/voucherd/voucherd/locker"
	"github.com/voucherd/voucherd/locker/etcdlock"
	"github.com/voucherd/voucherd/locker/memlock"
	"github.com/voucherd/voucherd/locker/redislock"
)

// go-redis would log each failed call, and the service already reports them.
func init() { logging.Disable() }

// OpenLocks connects to the lock service at address. This is the only place
// that names the back ends.
func OpenLocks(ctx context.Context, address string, config locker.Config) (locks locker.Locker, err error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(address), ":")
	switch scheme = strings.ToLower(scheme); {
	case scheme == "memory" && strings.Trim(rest, "/") == "":
		locks = memlock.New(config)
	case strings.HasPrefix(scheme, "redis"):
		locks, err = redislock.Open(ctx, scheme+":"+rest, config)
	case strings.HasPrefix(scheme, "etcd"):
		locks, err = etcdlock.Open(ctx, scheme+":"+rest, config)
	default:
		err = errors.New("not a lock address: use memory:, redis://HOST:PORT, rediss://, redis+sentinel://, redis+cluster:// or etcd://HOST:PORT")
	}
	if err != nil {
		return nil, fmt.Errorf("--lock: %w", err)
	}
	return locks, nil
}

// openLocks lets a replica that would sell through an outage start during one.
func (a *App) openLocks(ctx context.Context) (locker.Locker, error) {
	config := locker.Config{TTL: a.config.LockTTL, Hooks: lockHooks(a.metrics, a.log)}
	open := func(ctx context.Context) (locker.Locker, error) { return OpenLocks(ctx, a.config.Lock, config) }
	locks, err := open(ctx)
	if errors.Is(err, locker.ErrUnavailable) && a.config.sellsWithoutLock() {
		a.log.WarnContext(ctx, "starting without the lock service", "error", err)
		return openLater(open), nil
	}
	return locks, err
}

func lockHooks(registerer prometheus.Registerer, log *slog.Logger) locker.Hooks {
	with := promauto.With(registerer)
	waits := with.NewHistogramVec(prometheus.HistogramOpts{
		Name: "voucherd_lock_wait_seconds", Help: "Time taken to get, or not get, a buyer's lock.",
		Buckets: prometheus.ExponentialBuckets(0.00025, 2, 15),
	}, []string{"result"})
	acquired, busy, failed := waits.WithLabelValues("acquired"), waits.WithLabelValues("busy"), waits.WithLabelValues("failed")
	lost := with.NewCounter(prometheus.CounterOpts{Name: "voucherd_locks_lost_total", Help: "Locks that ended before they were released."})
	return locker.Hooks{
		Acquire: func(_ string, waited time.Duration, err error) {
			switch {
			case err == nil:
				acquired.Observe(waited.Seconds())
			case errors.Is(err, locker.ErrBusy):
				busy.Observe(waited.Seconds())
			default:
				failed.Observe(waited.Seconds())
			}
		},
		Lost: func(string) {
			lost.Inc()
			log.Warn("a buyer's lock was lost")
		},
	}
}
