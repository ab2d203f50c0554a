package outagetest

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/voucherd/voucherd/internal/auth"
	"github.com/voucherd/voucherd/service/access"
)

// Neither may ever be logged. The password is PostgreSQL's and Redis's.
const (
	secret   = "the-key-that-signs-the-tests-tokens"
	password = "the-servers-password"
)

// A replica is a process of `voucherd serve`. Unless the test ends it, and so
// marks it gone, it must last to the end and then stop cleanly.
type replica struct {
	t       *testing.T
	flags   []string
	url     string // empty until it serves
	process *os.Process
	started time.Time
	gone    bool

	exited chan struct{}
	status error // set once exited is closed

	mu     sync.Mutex
	output bytes.Buffer
}

// launch starts a replica and does not wait for it.
func launch(t *testing.T, flags ...string) *replica {
	t.Helper()
	program, err := buildProgram()
	must(t, err)
	r := &replica{t: t, flags: flags, started: time.Now(), exited: make(chan struct{})}
	cmd := exec.CommandContext(context.Background(), program, append([]string{"serve", "--listen=127.0.0.1:0", "--log-format=json"}, flags...)...)
	cmd.Env = []string{"VOUCHERD_JWT_SECRET=" + secret, "GORACE=atexit_sleep_ms=0"}
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = r, r, dieWithTest
	must(t, cmd.Start())
	r.process = cmd.Process
	go func() {
		r.status = cmd.Wait()
		close(r.exited)
	}()
	t.Cleanup(func() {
		r.kill()
		r.checkLog()
		if t.Failed() {
			t.Logf("log of the replica at %s:\n%s", r.url, r.log())
		}
	})
	return r
}

func (r *replica) Write(text []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.output.Write(text)
}

func (r *replica) log() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.output.String()
}

func (r *replica) logged(text string) bool { return strings.Contains(r.log(), text) }

var servingLine = regexp.MustCompile(`"msg":"serving","url":"(.*?)"`)

// serving waits for the replica to start, and returns it or its replacement.
// A machine can be so slow that a first connection times out, and then the
// replica is started again, as a supervisor would do.
func (r *replica) serving() *replica {
	r.t.Helper()
	for attempt := 1; ; attempt++ {
		await(r.t, "a replica to serve", func() bool { return r.hasExited() || servingLine.MatchString(r.log()) })
		if !r.hasExited() {
			r.url = servingLine.FindStringSubmatch(r.log())[1]
			return r
		}
		if attempt == 5 || !r.logged("timeout") && !r.logged("deadline exceeded") {
			r.t.Fatalf("a replica did not start: %v", r.status)
		}
		r = launch(r.t, r.flags...)
	}
}

func (r *replica) hasExited() bool {
	select {
	case <-r.exited:
		return true
	default:
		return false
	}
}

func (r *replica) signal(signal syscall.Signal) {
	r.t.Helper()
	must(r.t, r.process.Signal(signal))
}

func (r *replica) kill() {
	r.gone = true
	_ = r.process.Kill()
	<-r.exited
}

// freeze returns once every thread has stopped.
func (r *replica) freeze() {
	r.t.Helper()
	r.signal(syscall.SIGSTOP)
	await(r.t, "the replica to freeze", func() bool {
		pid, _ := syscall.Wait4(r.process.Pid, nil, syscall.WUNTRACED|syscall.WNOHANG, nil)
		return pid > 0
	})
}

func (r *replica) awaitCleanExit() {
	r.t.Helper()
	await(r.t, "a replica to exit", r.hasExited)
	if r.status != nil {
		r.t.Errorf("a replica ended with %v", r.status)
	}
}

func (r *replica) checkLog() {
	log := r.log()
	for _, unwanted := range []string{secret, password, "eyJ" /* how a token starts */, "DATA RACE"} {
		if strings.Contains(log, unwanted) {
			r.t.Errorf("the log contains %q", unwanted)
		}
	}
	// A line for each request would be at least one for each of the crowd's connections.
	few := 6 + int(time.Since(r.started)/(10*time.Second))
	repeats := map[string]int{}
	for line := range strings.Lines(log) {
		var entry struct{ Msg string }
		if err := json.Unmarshal([]byte(line), &entry); err != nil && r.url != "" {
			r.t.Errorf("a line of the log is not JSON: %s", line)
		}
		if repeats[entry.Msg]++; repeats[entry.Msg] == few+1 {
			r.t.Errorf("%q was logged more than %d times", entry.Msg, few)
		}
	}
}

// readiness returns the status of /readyz, or 0 if the port is closed.
func (r *replica) readiness() int {
	status, _ := r.call(http.MethodGet, "/readyz", "", nil)
	return status
}

// ask returns the reply to an operation by one of the drill's buyers.
func (r *replica) ask(user, query string) string {
	token, err := auth.Sign([]byte(secret), access.Caller{ID: user, Roles: access.Drill}, time.Hour)
	must(r.t, err)
	body, err := json.Marshal(map[string]string{"query": query})
	must(r.t, err)
	_, reply := r.call(http.MethodPost, "/graphql", string(body),
		http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + token}})
	return reply
}

func (r *replica) call(method, path, body string, header http.Header) (status int, reply string) {
	ctx, stop := context.WithTimeout(r.t.Context(), patience)
	defer stop()
	request, err := http.NewRequestWithContext(ctx, method, r.url+path, strings.NewReader(body))
	must(r.t, err)
	request.Header, request.Close = header, true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}
