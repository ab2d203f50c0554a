// Package testenv starts the real PostgreSQL, Redis and etcd servers that tests
// and benchmarks run against.
//
// There are three kinds of server:
//
//   - Shared: [Postgres], [Redis] and [Etcd] start one server per test binary, in
//     a container if Docker answers and as a local process otherwise.
//   - Private: [PrivatePostgres], [RedisCluster] and the like belong to one test,
//     which may kill or freeze them. They are always local processes.
//   - Stock: [StartPostgres], [StartRedis] and [StartEtcd] are for benchmarks.
//     They are local processes with default settings, so they write durably.
//
// The package installs nothing. A test whose server is not installed is skipped,
// or fails if the CI variable is true.
package testenv

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

var (
	inMain atomic.Bool

	skipsMu sync.Mutex
	skips   = map[string]int{} // skipped tests by missing program
)

// Main runs a package's tests, stops the shared servers, and says which tests
// were skipped for want of a server. Call it from TestMain and then return: the
// testing package takes the exit status from the run.
func Main(m *testing.M) {
	inMain.Store(true)
	m.Run()
	for _, s := range []*sharedServer{sharedPostgres, sharedRedis, sharedEtcd} {
		if s.stop != nil {
			s.stop()
		}
	}
	reportSkips()
}

// missingError reports a program that is not installed.
type missingError struct{ program string }

func (e *missingError) Error() string {
	return e.program + " is not installed; `make test` installs it"
}

// must ends the test if err is not nil.
func must(t testing.TB, err error) {
	t.Helper()
	if err == nil {
		return
	}
	ci, _ := strconv.ParseBool(os.Getenv("CI"))
	if missing, ok := errors.AsType[*missingError](err); ok && !ci {
		skipsMu.Lock()
		skips[missing.program]++
		skipsMu.Unlock()
		t.Skipf("testenv: %v", missing)
	}
	t.Fatalf("testenv: %v", err)
}

func reportSkips() {
	var report strings.Builder
	dir, _ := os.Getwd()
	for _, program := range slices.Sorted(maps.Keys(skips)) {
		fmt.Fprintf(&report, "SKIPPED %d test(s) in %s: %v\n", skips[program], dir, &missingError{program})
	}
	// `go test ./...` hides what a passing package prints, so prefer the terminal.
	out := os.Stderr
	if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
		defer terminal.Close()
		out = terminal
	}
	fmt.Fprint(out, report.String())
}
