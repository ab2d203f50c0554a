package memlock_test

import (
	"testing"

	"github.com/voucherd/voucherd/locker"
	"github.com/voucherd/voucherd/locker/lockertest"
	"github.com/voucherd/voucherd/locker/memlock"
)

func TestMain(m *testing.M) { lockertest.Main(nil, func() { m.Run() }) }

func TestSuite(t *testing.T) {
	store := new(memlock.Store)
	lockertest.Run(t, lockertest.Backend{Connect: func(*testing.T) locker.Driver { return store }})
}
