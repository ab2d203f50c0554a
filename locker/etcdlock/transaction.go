package etcdlock

import (
	"context"
	"errors"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/voucherd/voucherd/locker"
)

// maxOpsPerTransaction stays under etcd's default of 128, which every level of
// nesting counts towards.
const maxOpsPerTransaction = 125

// split deals the ops that have not failed into transactions. Each names a key
// at most once, since etcd refuses one that writes a key twice.
func split(ops []locker.Op) [][]*locker.Op {
	seen := make(map[string]int, len(ops))
	var rounds [][]*locker.Op
	for i := range ops {
		op := &ops[i]
		if op.Err != nil {
			continue
		}
		round := seen[op.Name]
		seen[op.Name]++
		if round == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[round] = append(rounds[round], op)
	}
	var parts [][]*locker.Op
	for _, round := range rounds {
		parts = slices.AppendSeq(parts, slices.Chunk(round, maxOpsPerTransaction))
	}
	return parts
}

// A transaction carries out ops on distinct keys in one request.
type transaction struct {
	*driver
	ops   []*locker.Op
	began time.Time
	lease lease
	// inDoubt tells that an attempt failed and may have been applied all the same.
	inDoubt bool
}

// commit carries out the ops, and records any error with them.
func (t *transaction) commit(ctx context.Context) {
	err := t.run(ctx)
	if errors.Is(err, rpctypes.ErrLeaseNotFound) {
		t.shared.retire()
		err = t.run(ctx)
	}
	if t.inDoubt || err != nil {
		// A key that nobody holds may now be on the lease, or may yet land there.
		t.shared.retire()
	}
	if errors.Is(err, rpctypes.ErrPermissionDenied) && len(t.ops) > 1 {
		// One forbidden name refuses the whole request, so it is searched out.
		for half := range slices.Chunk(t.ops, (len(t.ops)+1)/2) {
			(&transaction{driver: t.driver, ops: half, began: t.began, inDoubt: t.inDoubt}).commit(ctx)
		}
	} else if err != nil {
		for _, op := range t.ops {
			op.Err, op.Unsent = err, !t.inDoubt
		}
	}
}

func (t *transaction) run(ctx context.Context) (err error) {
	if i := slices.IndexFunc(t.ops, usesSharedLease); i >= 0 {
		if t.lease, err = t.shared.fresh(ctx, t.ops[i].Lease); err != nil {
			return err
		}
	}
	return persist(ctx, t.client, func(ctx context.Context) error {
		err := t.attempt(ctx)
		if err := rpctypes.Error(err); err != nil && !errors.Is(err, rpctypes.ErrLeaseNotFound) && !errors.Is(err, rpctypes.ErrPermissionDenied) {
			t.inDoubt = true
		}
		return err
	})
}

// attempt first stakes everything on every condition holding, as it usually
// does, which spares etcd a fifth of its work. After a refusal anywhere, each op
// is decided by itself for a while.
func (t *transaction) attempt(ctx context.Context) error {
	steps := make([]*pb.RequestOp, len(t.ops))
	for i, op := range t.ops {
		steps[i] = t.step(op)
	}
	if refused := t.lastRefusal.Load(); len(steps) > 1 && (refused == nil || time.Since(*refused) > time.Second) {
		response, err := t.kv.Txn(ctx, allOrNothing(steps))
		if err != nil {
			return err
		}
		if response.Succeeded {
			for _, op := range t.ops {
				t.record(op, response, response.Header.Revision)
			}
			return nil
		}
	}

	response, err := t.kv.Txn(ctx, &pb.TxnRequest{Success: steps})
	if err != nil {
		return err
	}
	for i, op := range t.ops {
		outcome := response.Responses[i].GetResponseTxn()
		t.record(op, outcome, response.Header.Revision)
		if !outcome.Succeeded {
			t.lastRefusal.Store(new(time.Now()))
		}
	}
	return nil
}

func usesSharedLease(op *locker.Op) bool {
	return !op.Fixed && (op.Kind == locker.OpAcquire || op.Kind == locker.OpRenew)
}

func (t *transaction) step(op *locker.Op) *pb.RequestOp {
	key, owner := []byte(op.Name), []byte(op.Owner)
	switch op.Kind {
	case locker.OpAcquire:
		id := t.lease.id
		if op.Fixed {
			id = t.fixed.of(op.Owner)
		}
		step := when(isAbsent(key), put(key, owner, id))
		if t.inDoubt { // the holder may be an earlier attempt of this very op
			step.GetRequestTxn().Failure = []*pb.RequestOp{get(key)}
		}
		return step
	case locker.OpRelease:
		return when(hasValue(key, owner), remove(key))
	case locker.OpRenew:
		// The lease has been refreshed, so only a key on a retired one needs a write.
		// A renewal that lands late must not move it back.
		return when(hasValue(key, owner), when(isOnLeaseBefore(key, t.lease.id), put(key, owner, t.lease.id)))
	default:
		return when(hasValue(key, owner))
	}
}

func (t *transaction) record(op *locker.Op, response *pb.TxnResponse, revision int64) {
	op.OK = response.Succeeded
	if usesSharedLease(op) {
		op.Age = max(0, t.began.Sub(t.lease.refreshed))
	}
	switch {
	case op.OK || !t.inDoubt:
	case op.Kind == locker.OpRelease:
		op.OK = true // the earlier attempt may have freed it
	case op.Kind == locker.OpAcquire:
		holder := response.Responses[0].GetResponseRange().Kvs[0]
		op.OK, revision = string(holder.Value) == op.Owner, holder.CreateRevision
	}
	if op.OK && op.Fenced {
		op.Token = revision
	}
}
