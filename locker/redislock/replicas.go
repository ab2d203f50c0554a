package redislock

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/voucherd/voucherd/locker"
)

// awaitReplicas fails the grants and renewals that too few replicas confirm.
func (d *driver) awaitReplicas(ctx context.Context, ops []locker.Op) {
	byPrimary := map[*redis.Client][]*locker.Op{}
	for i := range ops {
		if op := &ops[i]; op.OK && (op.Kind == locker.OpAcquire || op.Kind == locker.OpRenew) {
			var primary *redis.Client
			if primary, op.Err = d.primary(ctx, op.Name); op.Err == nil {
				byPrimary[primary] = append(byPrimary[primary], op)
			}
		}
	}
	for primary, ops := range byPrimary {
		d.confirm(ctx, primary, ops)
	}
}

// confirm renews each lock and sends WAIT behind it, because WAIT covers only
// the writes of its own connection.
func (d *driver) confirm(ctx context.Context, primary *redis.Client, ops []*locker.Op) {
	renewals := make([]locker.Op, len(ops))
	calls := make([]*scriptCall, len(ops))
	pipeline := primary.Pipeline()
	for i, op := range ops {
		renewals[i] = locker.Op{Kind: locker.OpRenew, Name: op.Name, Owner: op.Owner, Lease: op.Lease}
		calls[i] = newScriptCall(ctx, renewals[i:i+1], d.cluster != nil, false)
		_ = pipeline.Process(ctx, calls[i].cmd)
	}
	// Half the time is kept for the reply, which says how many replicas did answer.
	deadline, _ := ctx.Deadline()
	wait := redis.NewIntCmd(ctx, "wait", d.replicas, max(1, time.Until(deadline).Milliseconds()/2))
	_ = pipeline.Process(ctx, wait)
	_, _ = pipeline.Exec(ctx)

	confirmed, err := wait.Result()
	if err == nil && confirmed < int64(d.replicas) {
		err = fmt.Errorf("%d of %d replicas confirmed the lock", confirmed, d.replicas)
	}
	for i, op := range ops {
		calls[i].record()
		op.OK, op.Err = renewals[i].OK, renewals[i].Err
		if op.OK {
			op.Err = err
		}
	}
}
