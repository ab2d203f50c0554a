package etcdlock

import (
	"context"
	"errors"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// retryPause separates attempts at a request or a watch.
const retryPause = 50 * time.Millisecond

// persist makes a request, and again while a member or the leader is changing.
//
// Members take requests in rotation, and a silent one stays in it for seconds.
// So the first attempt gets a third of the time, and the next member the rest.
func persist(ctx context.Context, client *clientv3.Client, request func(context.Context) error) error {
	attempt := ctx
	if deadline, ok := ctx.Deadline(); ok && len(client.Endpoints()) > 1 {
		var cancel context.CancelFunc
		attempt, cancel = context.WithTimeout(ctx, time.Until(deadline)/3)
		defer cancel()
	}
	for {
		err := clientv3.ContextError(attempt, request(attempt))
		if !transient(err) || !pause(ctx) {
			return err
		}
		attempt = ctx
	}
}

func transient(err error) bool {
	code := status.Code(err)
	if etcdErr, ok := errors.AsType[rpctypes.EtcdError](err); ok {
		code = etcdErr.Code()
	}
	return code == codes.Unavailable || code == codes.DeadlineExceeded || errors.Is(err, context.DeadlineExceeded)
}

// pause waits before a retry, and reports whether ctx still allows one.
func pause(ctx context.Context) bool {
	select {
	case <-time.After(retryPause):
		return true
	case <-ctx.Done():
		return false
	}
}
