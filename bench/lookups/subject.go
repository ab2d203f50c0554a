package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/voucherd/voucherd/bench/internal/rig"
	"github.com/voucherd/voucherd/internal/cli"
	"github.com/voucherd/voucherd/service/access"
)

// repeats is how often each operation is timed, each time on another order.
const repeats = 31

// A subject is a server on a database of some size, with what operations need to know of it.
type subject struct {
	*rig.Server
	database string
	orders   int

	// unpaid and codes belong to the oldest sales, the furthest from a list's start.
	unpaid, codes   []string
	redemptions     [repeats]string
	oldCursor, feed string
}

func buyer(i int) access.Caller { return access.Caller{ID: rig.BuyerID(i)} }

// ask returns the value of the first field with the given name in the answer.
func (s *subject) ask(caller access.Caller, field, query string, args ...any) (string, error) {
	data, err := s.Call(caller, fmt.Sprintf(query, args...))
	if err != nil {
		return "", err
	}
	found := regexp.MustCompile(`"` + field + `":"([^"]*)"`).FindSubmatch(data)
	if found == nil {
		return "", fmt.Errorf("the answer has no %s: %s", field, data)
	}
	return string(found[1]), nil
}

func (s *subject) prepare() (err error) {
	const mine = `{ myOrders(voucherId: %q) { nodes { id code } } }`
	for i := range repeats {
		code, codeErr := s.ask(buyer(i), "code", mine, rig.SeededVoucher(0))
		id, idErr := s.ask(buyer(i), "id", mine, rig.SeededVoucher(1))
		if err := errors.Join(codeErr, idErr); err != nil {
			return err
		}
		s.codes, s.unpaid = append(s.codes, code), append(s.unpaid, id)
	}
	s.oldCursor, err = s.ask(rig.Admin, "endCursor", `{ orders(voucherId: %q) { pageInfo { endCursor } } }`, rig.SeededVoucher(2))
	return errors.Join(err, s.CreateVoucher("new", 1000))
}

func (s *subject) command(ctx context.Context, name string) error {
	var complaints bytes.Buffer
	if cli.Run(ctx, []string{name, "--database", s.database}, io.Discard, &complaints) != 0 {
		return errors.New(complaints.String())
	}
	return nil
}
