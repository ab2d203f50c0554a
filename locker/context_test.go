package locker_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/voucherd/voucherd/locker"
)

type traceKey struct{}

var errHungUp = errors.New("the caller hung up")

// Some of these make a lock's context waitable, and some do not.
var looks = map[string]func(context.Context) string{
	"error": func(ctx context.Context) string { return fmt.Sprint(ctx.Err()) },
	"cause": func(ctx context.Context) string { return fmt.Sprint(context.Cause(ctx)) },
	"value": func(ctx context.Context) string { return fmt.Sprint(ctx.Value(traceKey{})) },
	"deadline": func(ctx context.Context) string {
		deadline, _ := ctx.Deadline()
		return deadline.String()
	},
	"done": func(ctx context.Context) string {
		select {
		case <-ctx.Done():
			return "closed"
		default:
			return "open"
		}
	},
}

func TestLockContextActsAsAStandardOneWheneverItIsLookedAt(t *testing.T) {
	steps := []string{"error", "cause", "value", "done", "derive", "hang up", "time out", "lose", "release"}
	for _, first := range steps {
		for _, second := range steps {
			for _, third := range steps {
				plan := []string{first, second, third, "error", "deadline", "cause", "done"}
				compareContexts(t, plan, false)
				compareContexts(t, plan, true)
			}
		}
	}
}

// compareContexts takes a lock's context and a standard one through the same steps.
func compareContexts(t *testing.T, plan []string, reentered bool) {
	simulate(t, locker.Config{}, func(t *testing.T, p, _ *process) {
		root := t.Context()
		if reentered {
			root = context.WithoutCancel(p.take("name").Context())
		}
		timed, stop := context.WithTimeout(context.WithValue(root, traceKey{}, "trace"), 10*time.Minute)
		defer stop()
		parent, hangUp := context.WithCancelCause(timed)
		defer hangUp(nil)
		lock, err := p.Acquire(parent, "name")
		expect(t, err, nil)
		got := lock.Context()
		want, end := context.WithCancelCause(parent)
		defer end(nil)

		for _, step := range plan {
			switch step {
			case "derive":
				got, want = child(got, t), child(want, t)
			case "hang up":
				hangUp(errHungUp)
			case "time out":
				time.Sleep(10 * time.Minute)
			case "lose":
				p.suffer(refuse)
				time.Sleep(time.Minute)
				end(locker.ErrLost)
			case "release":
				lock.ReleaseAsync()
				end(nil)
			default:
				if saw, wanted := looks[step](got), looks[step](want); saw != wanted {
					t.Fatalf("in %q, re-entered %v: %s is %s, want %s", plan, reentered, step, saw, wanted)
				}
			}
			synctest.Wait()
		}
	})
}

func child(parent context.Context, t *testing.T) context.Context {
	ctx, cancel := context.WithCancel(parent)
	t.Cleanup(cancel)
	return ctx
}
