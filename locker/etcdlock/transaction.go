package etcdlock

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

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

// A transaction has one nested transaction for each op.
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
	if t.inDoubt {
		// A key that nobody holds may now be on the lease, or may yet land there.
		t.shared.retire()
	}
	if err != nil {
		for _, op := range t.ops {
			op.Err, op.Unsent = err, !t.inDoubt
		}
	}
}

// run sends the transaction, and again while a member or the leader is changing.
func (t *transaction) run(ctx context.Context) (err error) {
	if i := slices.IndexFunc(t.ops, usesSharedLease); i >= 0 {
		if t.lease, err = t.shared.fresh(ctx, t.ops[i].Lease); err != nil {
			return err
		}
	}
	steps := make([]clientv3.Op, len(t.ops))
	for i, op := range t.ops {
		steps[i] = t.step(op)
	}
	for {
		response, err := t.client.Txn(ctx).Then(steps...).Commit()
		if err == nil {
			for i, op := range t.ops {
				t.record(op, response.Responses[i].GetResponseTxn(), response.Header.Revision)
			}
			return nil
		}
		if errors.Is(err, rpctypes.ErrLeaseNotFound) {
			return err
		}
		t.inDoubt = true
		if !transient(err) || !pause(ctx) {
			return err
		}
	}
}

func usesSharedLease(op *locker.Op) bool {
	return !op.Fixed && (op.Kind == locker.OpAcquire || op.Kind == locker.OpRenew)
}

func transient(err error) bool {
	if etcdErr, ok := errors.AsType[rpctypes.EtcdError](err); ok {
		return etcdErr.Code() == codes.Unavailable
	}
	return status.Code(err) == codes.Unavailable
}

func (t *transaction) step(op *locker.Op) clientv3.Op {
	if op.Kind == locker.OpAcquire {
		id := t.lease.id
		if op.Fixed {
			id = t.fixed.of(op.Owner)
		}
		// The holder is read because it may be an earlier attempt of this very op.
		return clientv3.OpTxn(
			[]clientv3.Cmp{clientv3.Compare(clientv3.CreateRevision(op.Name), "=", 0)},
			[]clientv3.Op{clientv3.OpPut(op.Name, op.Owner, clientv3.WithLease(id))},
			[]clientv3.Op{clientv3.OpGet(op.Name)})
	}

	var ifOwned []clientv3.Op
	switch op.Kind {
	case locker.OpRelease:
		ifOwned = []clientv3.Op{clientv3.OpDelete(op.Name)}
	case locker.OpRenew:
		// The lease has been refreshed, so only a key on a retired one needs a write.
		ifOwned = []clientv3.Op{clientv3.OpTxn(
			[]clientv3.Cmp{clientv3.Compare(clientv3.LeaseValue(op.Name), "!=", t.lease.id)},
			[]clientv3.Op{clientv3.OpPut(op.Name, op.Owner, clientv3.WithLease(t.lease.id))},
			nil)}
	}
	return clientv3.OpTxn([]clientv3.Cmp{clientv3.Compare(clientv3.Value(op.Name), "=", op.Owner)}, ifOwned, nil)
}

func (t *transaction) record(op *locker.Op, response *etcdserverpb.TxnResponse, revision int64) {
	op.OK = response.Succeeded
	if usesSharedLease(op) {
		op.Age = max(0, t.began.Sub(t.lease.refreshed))
	}
	switch {
	case op.OK:
	case op.Kind == locker.OpRelease:
		op.OK = t.inDoubt // the earlier attempt may have freed it
	case op.Kind == locker.OpAcquire:
		holder := response.Responses[0].GetResponseRange().Kvs[0]
		op.OK, revision = string(holder.Value) == op.Owner, holder.CreateRevision
	}
	if op.OK && op.Fenced {
		op.Token = revision
	}
}
