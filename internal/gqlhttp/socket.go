package gqlhttp

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/time/rate"
)

// The close codes of graphql-transport-ws.
const (
	closeBadMessage  websocket.StatusCode = 4400
	closeNoInit      websocket.StatusCode = 4401
	closeBadToken    websocket.StatusCode = 4403
	closeBadProtocol websocket.StatusCode = 4406
	closeInitTimeout websocket.StatusCode = 4408
	closeRepeatedID  websocket.StatusCode = 4409
	closeSecondInit  websocket.StatusCode = 4429

	maxCloseReasonBytes = 123
)

// A socket speaks graphql-transport-ws with one client. gqlgen's own transport
// is not used because it bounds neither writes nor subscriptions, and loses
// track of a subscription whose id is used twice.
type socket struct {
	*handler
	conn     *websocket.Conn
	wire     net.Conn
	messages *rate.Limiter
	running  sync.WaitGroup

	// These are fixed by connection_init.
	initialised   bool
	authorization []string

	mu     sync.Mutex
	active map[string]*activeSubscription
}

type socketMessage struct {
	Type    string         `json:"type"`
	ID      string         `json:"id"`
	Payload jsontext.Value `json:"payload"`
}

func (s *socket) serve(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer s.running.Wait()
	defer cancel()
	defer s.drop()

	late := time.AfterFunc(initTimeout, func() { s.close(closeInitTimeout, "connection_init did not arrive in time") })
	defer late.Stop()
	for {
		_, text, err := s.conn.Read(ctx)
		if err != nil {
			return
		}
		s.AwaitTurn()
		if fault := s.receive(ctx, text); fault != nil {
			s.close(fault.Code, fault.Reason)
			return
		}
		if s.initialised {
			late.Stop()
		}
	}
}

// receive acts on one message, and returns the reason to close the socket, if there is one.
func (s *socket) receive(ctx context.Context, text []byte) *websocket.CloseError {
	if !s.messages.Allow() {
		return closing(websocket.StatusPolicyViolation, fmt.Sprintf("more than the limit of %d messages a second", messagesPerSecond))
	}
	var message socketMessage
	if json.Unmarshal(text, &message) != nil {
		return closing(closeBadMessage, "a message must be a JSON object in UTF-8, with strings for type and id")
	}
	switch message.Type {
	case "connection_init":
		return s.initialise(ctx, message.Payload)
	case "subscribe":
		return s.start(ctx, message)
	case "complete":
		s.stop(message.ID)
	case "ping":
		_ = s.send(`{"type":"pong"}`)
	case "pong":
	default:
		return closing(closeBadMessage, "a message's type must be connection_init, subscribe, complete, ping or pong")
	}
	return nil
}

func (s *socket) initialise(ctx context.Context, payload jsontext.Value) *websocket.CloseError {
	if s.initialised {
		return closing(closeSecondInit, "connection_init was sent twice")
	}
	// Libraries differ on the letter case, and on whether headers have an object of their own.
	var parameters struct {
		Authorization string
		Headers       struct{ Authorization string }
	}
	if len(payload) > 0 && json.Unmarshal(payload, &parameters, json.MatchCaseInsensitiveNames(true)) != nil {
		return closing(closeBadMessage, `connection_init's payload must be like {"Authorization": "Bearer <token>"}`)
	}
	for _, given := range []string{parameters.Headers.Authorization, parameters.Authorization} {
		if given != "" {
			s.authorization = []string{given}
		}
	}
	_, err := s.authenticate(s.authorization)
	if refusal, ok := errors.AsType[*Error](err); ok {
		if refusal.Code == Unavailable {
			return closing(websocket.StatusTryAgainLater, refusal.Message)
		}
		return closing(closeBadToken, refusal.Message)
	}
	s.initialised = true
	s.running.Go(func() {
		if refusal := s.keepAlive(ctx, s.authorization, s.ping); refusal != nil {
			s.close(closeBadToken, refusal.Message)
		}
	})
	_ = s.send(`{"type":"connection_ack"}`)
	return nil
}

// send drops a client that does not take the message in time.
func (s *socket) send(message string) error {
	return s.inTime(func(ctx context.Context) error { return s.conn.Write(ctx, websocket.MessageText, []byte(message)) })
}

// ping uses the WebSocket's own frames, which every client answers unprompted.
func (s *socket) ping() error { return s.inTime(s.conn.Ping) }

func (s *socket) inTime(step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	err := step(ctx)
	if ctx.Err() != nil {
		s.drop()
	}
	return err
}

func (s *socket) drop() { _ = s.conn.CloseNow() }

func (s *socket) close(code websocket.StatusCode, reason string) {
	defer time.AfterFunc(closeTimeout, func() { _ = s.wire.Close() }).Stop()
	_ = s.conn.Close(code, strings.ToValidUTF8(reason[:min(len(reason), maxCloseReasonBytes)], ""))
}

func closing(code websocket.StatusCode, reason string) *websocket.CloseError {
	return &websocket.CloseError{Code: code, Reason: reason}
}
