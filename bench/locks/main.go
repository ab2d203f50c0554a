// Command locks compares locker with other Go lock libraries, side by side on
// local Redis and etcd servers with stock settings.
//
// Contenders take turns within each round, so that a change in the machine's
// load touches all alike. Rates are medians over the rounds, and each ratio is
// the median of the rounds' own ratios.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime/pprof"
	"time"

	"github.com/voucherd/voucherd/internal/testenv"
	"github.com/voucherd/voucherd/locker/etcdlock"
	"github.com/voucherd/voucherd/locker/redislock"
)

type settings struct {
	rounds   int
	duration time.Duration
	only     string
	profile  string
}

func main() {
	var s settings
	flag.IntVar(&s.rounds, "rounds", 11, "turns for each contender")
	flag.DurationVar(&s.duration, "duration", 200*time.Millisecond, "length of one turn")
	flag.StringVar(&s.only, "only", "", "measure only redis or etcd")
	flag.StringVar(&s.profile, "cpuprofile", "", "write a CPU profile to this file")
	flag.Parse()
	if err := run(s); err != nil {
		fmt.Fprintln(os.Stderr, "locks:", err)
		os.Exit(1)
	}
}

// A service is a server and the libraries that lock on it, locker first.
type service struct {
	name      string
	start     func(args ...string) (*testenv.Server, error)
	open      opener
	libraries []library
}

var services = []service{
	{"redis", testenv.StartRedis, redislock.Open, []library{
		{name: "redislock", open: opener(redislock.Open).client},
		{name: "rueidislock", open: openRueidislock, target: 2},
		{name: "redsync", open: openRedsync, target: 5},
	}},
	{"etcd", testenv.StartEtcd, etcdlock.Open, []library{
		{name: "etcdlock", open: opener(etcdlock.Open).client},
		{name: "concurrency.Mutex", open: openEtcdMutex, target: 2.5},
	}},
}

func run(s settings) error {
	if s.rounds < 1 || s.duration <= 0 {
		return errors.New("-rounds and -duration must be above zero")
	}
	if s.only != "" && s.only != "redis" && s.only != "etcd" {
		return fmt.Errorf("-only is redis or etcd, not %q", s.only)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if s.profile != "" {
		file, err := os.Create(s.profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	for _, service := range services {
		if s.only == "" || s.only == service.name {
			if err := service.compare(ctx, s); err != nil {
				return fmt.Errorf("%s: %w", service.name, err)
			}
		}
	}
	return nil
}

func (v service) compare(ctx context.Context, s settings) error {
	server, err := v.start()
	if err != nil {
		return err
	}
	defer server.Stop()

	rows := make([]row, len(v.libraries))
	for i, library := range v.libraries {
		rows[i].library = library
		for j := range rows[i].clients {
			if rows[i].clients[j], err = library.open(ctx, server); err != nil {
				return fmt.Errorf("%s: %w", library.name, err)
			}
			defer rows[i].clients[j].close()
		}
	}
	// With one goroutine the rates are close, so the turns are many and short.
	if err := takeTurns(ctx, rows, s.rounds*8, s.duration/8, (*row).measureAlone); err != nil {
		return err
	}
	if err := takeTurns(ctx, rows, s.rounds, s.duration, (*row).measureCrowded); err != nil {
		return err
	}
	if err := takeTurns(ctx, rows, handOverRounds, settleTime, (*row).measureHandOver); err != nil {
		return err
	}
	held, err := measureHolding(ctx, v.open, server.URL)
	if err != nil {
		return err
	}
	return report(os.Stdout, v.name, rows, held)
}
