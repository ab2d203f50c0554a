package main

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/sync/errgroup"

	"github.com/voucherd/voucherd/bench/internal/rig"
)

type crowd struct {
	members   []subscriber
	updates   atomic.Int64
	listening sync.WaitGroup
}

type subscriber struct {
	conn   *websocket.Conn
	stock  atomic.Int64
	delays []time.Duration
}

// subscribe returns when all have their first value. Call leave even after an error.
func subscribe(ctx context.Context, server *rig.Server, voucherID string, n int) (*crowd, error) {
	c := &crowd{members: make([]subscriber, n)}
	var joining errgroup.Group
	joining.SetLimit(64)
	for i := range c.members {
		joining.Go(func() error {
			s := &c.members[i]
			err := s.join(ctx, server.URL+"/graphql", voucherID)
			if err == nil {
				c.listening.Go(func() { s.listen(&c.updates) })
			}
			return err
		})
	}
	return c, joining.Wait()
}

func (s *subscriber) join(ctx context.Context, url, voucherID string) (err error) {
	s.conn, _, err = websocket.Dial(ctx, url, &websocket.DialOptions{Subprotocols: []string{"graphql-transport-ws"}})
	if err != nil {
		return err
	}
	var reply []byte
	for _, message := range []string{
		`{"type":"connection_init"}`,
		`{"type":"subscribe","id":"1","payload":{"query":"subscription { voucherChanged(id: \"` + voucherID + `\") { stock status title } }"}}`,
	} {
		if err := s.conn.Write(ctx, websocket.MessageText, []byte(message)); err != nil {
			return err
		}
		if _, reply, err = s.conn.Read(ctx); err != nil {
			return err
		}
	}
	if numberAfter(reply, `"stock":`) != stock {
		return fmt.Errorf("a subscription began with %s", reply)
	}
	return nil
}

// listen does not decode JSON, to leave the machine to the server.
func (s *subscriber) listen(updates *atomic.Int64) {
	var message bytes.Buffer
	var lastStamp int64
	for {
		_, reader, err := s.conn.Reader(context.Background())
		if err != nil {
			return
		}
		message.Reset()
		if _, err := message.ReadFrom(reader); err != nil {
			return
		}
		updates.Add(1)
		if stamp := numberAfter(message.Bytes(), `"title":"`); stamp != lastStamp {
			s.delays, lastStamp = append(s.delays, time.Since(time.Unix(0, stamp))), stamp
		}
		s.stock.Store(numberAfter(message.Bytes(), `"stock":`))
	}
}

// numberAfter returns zero if there is none.
func numberAfter(message []byte, label string) int64 {
	_, rest, _ := bytes.Cut(message, []byte(label))
	n, _ := strconv.ParseInt(string(rest[:max(0, bytes.IndexAny(rest, `,"`))]), 10, 64)
	return n
}

// await has the crowd leave once all have the stock, and returns their delays.
func (c *crowd) await(finalStock int) (delays []time.Duration, err error) {
	deadline := time.Now().Add(10 * time.Second)
	for i := range c.members {
		for got := &c.members[i].stock; got.Load() != int64(finalStock); time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				return nil, fmt.Errorf("a subscriber was left with the stock %d, not %d", got.Load(), finalStock)
			}
		}
	}
	c.leave()
	for i := range c.members {
		delays = append(delays, c.members[i].delays...)
	}
	return delays, nil
}

func (c *crowd) leave() {
	for i := range c.members {
		if conn := c.members[i].conn; conn != nil {
			_ = conn.CloseNow()
		}
	}
	c.listening.Wait()
}
