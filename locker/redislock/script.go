package redislock

import (
	"context"
	_ "embed"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/voucherd/voucherd/locker"
)

var (
	//go:embed apply.lua
	scriptSource string
	scriptHash   = redis.NewScript(scriptSource).Hash()
)

// A scriptCall is one run of apply.lua over some ops.
type scriptCall struct {
	ops  []locker.Op
	plan plan
	cmd  *redis.IntSliceCmd
}

// plan is the script's first argument. It counts how often it is written to a
// connection, because go-redis resends a command without telling. It refuses to
// be written once ctx has ended, which go-redis does not check after connecting.
type plan struct {
	ctx     context.Context
	letters []byte
	sends   int
}

// MarshalBinary implements encoding.BinaryMarshaler.
func (p *plan) MarshalBinary() ([]byte, error) {
	if err := p.ctx.Err(); err != nil {
		return nil, err
	}
	p.sends++
	return p.letters, nil
}

// newScriptCall prepares a call. On a cluster, all ops must share a slot.
func newScriptCall(ctx context.Context, ops []locker.Op, cluster, withSource bool) *scriptCall {
	c := &scriptCall{ops: ops, plan: plan{ctx: ctx, letters: make([]byte, len(ops))}}
	args := append(make([]any, 0, 6+3*len(ops)), "evalsha", &scriptHash, nil)
	if withSource {
		args[0], args[1] = "eval", &scriptSource
	}

	// Pointers to strings go into an interface without an allocation.
	fenced := false
	for i := range ops {
		c.plan.letters[i] = letter(&ops[i])
		fenced = fenced || c.plan.letters[i] == 'F'
		args = append(args, &ops[i].Name)
	}
	if fenced {
		args = append(args, fenceKey(ops[0].Name, cluster))
	}
	args[2] = len(args) - 3

	args = append(args, &c.plan, cluster)
	var lease time.Duration
	var milliseconds any
	for i := range ops {
		op := &ops[i]
		args = append(args, &op.Owner)
		if op.Kind == locker.OpAcquire || op.Kind == locker.OpRenew {
			if op.Lease != lease {
				lease, milliseconds = op.Lease, strconv.FormatInt((op.Lease+time.Millisecond-1).Milliseconds(), 10)
			}
			args = append(args, milliseconds)
		}
	}
	c.cmd = redis.NewIntSliceCmd(ctx, args...)
	return c
}

func letter(op *locker.Op) byte {
	switch {
	case op.Kind == locker.OpRelease:
		return 'R'
	case op.Kind == locker.OpRenew:
		return 'N'
	case op.Kind == locker.OpCheck:
		return 'C'
	case op.Fenced:
		return 'F'
	}
	return 'A'
}

// record sets the result of each op from the reply.
func (c *scriptCall) record() {
	reply, err := c.cmd.Result()
	// Redis checks a user's rights to the keys before it runs the script.
	unsent := c.plan.sends == 0 || c.plan.sends == 1 && err != nil && redis.IsPermissionError(err)
	for i := range c.ops {
		c.ops[i].Result = locker.Result{OK: err == nil, Err: err, Unsent: unsent}
	}
	if err != nil {
		return
	}
	for ; len(reply) >= 2; reply = reply[2:] {
		op, value := &c.ops[reply[0]], reply[1]
		switch {
		case value > 0:
			op.Token = value
		case op.Kind == locker.OpRelease && c.plan.sends > 1:
			// The first send may have freed it, so this is no sign of a loss.
		default:
			op.OK, op.Remaining = false, time.Duration(-value)*time.Millisecond
		}
	}
}
