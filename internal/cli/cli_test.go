package cli

import (
	"context"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

// invoke runs a command that should end by itself.
func invoke(t *testing.T, args ...string) (stdout, stderr string, status int) {
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	var out, errs strings.Builder
	status = Run(ctx, args, &out, &errs)
	return out.String(), errs.String(), status
}

func succeed(t *testing.T, want string, args ...string) string {
	t.Helper()
	stdout, stderr, status := invoke(t, args...)
	if status != 0 || !regexp.MustCompile(want).MatchString(stdout) {
		t.Fatalf("%v: want %s, got status %d and:\n%s%s", args, want, status, stdout, stderr)
	}
	return strings.TrimSpace(stdout)
}

// A transcript is all that a running command has written.
type transcript struct {
	mu   sync.Mutex
	text []byte
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text = append(s.text, p...)
	return len(p), nil
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return string(s.text)
}

// keepRunning starts a server, and returns the first text of a pattern that it
// writes. It must stop cleanly when the test ends.
func keepRunning(t *testing.T, pattern string, args ...string) string {
	t.Helper()
	var output transcript
	status := make(chan int, 1)
	go func() { status <- Run(t.Context(), args, &output, &output) }()
	t.Cleanup(func() {
		if code := <-status; code != 0 {
			t.Errorf("%v ended with status %d:\n%s", args, code, &output)
		}
	})
	wanted := regexp.MustCompile(pattern)
	for start := time.Now(); time.Since(start) < time.Minute && len(status) == 0; time.Sleep(10 * time.Millisecond) {
		if found := wanted.FindString(output.String()); found != "" {
			return found
		}
	}
	t.Fatalf("%v never wrote %s:\n%s", args, pattern, &output)
	return ""
}

func newDatabase(t *testing.T) string {
	return "--database=sqlite:" + filepath.Join(t.TempDir(), "test.db")
}

func TestDemosCurlLineBuysAVoucher(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("curl is not installed")
	}
	line := keepRunning(t, `curl .*\n`, "demo", "--port=0")
	for _, outcome := range []string{`"PURCHASED"`, `"ALREADY_PURCHASED"`} {
		shell := exec.CommandContext(t.Context(), "sh", "-c", line)
		shell.Env = append(shell.Environ(), "no_proxy=127.0.0.1")
		if answer, err := shell.Output(); err != nil || !strings.Contains(string(answer), outcome) {
			t.Fatalf("got %s and %v, want %s", answer, err, outcome)
		}
	}
}

func TestServerTakesTheTokenMadeBesideItsDatabase(t *testing.T) {
	t.Parallel()
	database := newDatabase(t)
	url := keepRunning(t, `http://127\.0\.0\.1:\d+`, "--listen=127.0.0.1:0", "--lock-outage=Continue", database)
	for want, flag := range map[int]string{http.StatusOK: database, http.StatusUnauthorized: newDatabase(t)} {
		token := succeed(t, `^[\w-]+\.[\w-]+\.[\w-]+\n$`, "token", "--user=ann", "--role=Support", "--role=cashier", "--shop=north", flag)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/graphql?query={now}", nil)
		if err != nil {
			t.Fatal(err)
		}
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("status %d, want %d", response.StatusCode, want)
		}
	}
}

func TestCommandsWorkOnANewDatabase(t *testing.T) {
	t.Parallel()
	database := newDatabase(t)
	succeed(t, `applied now: [1-9]`, "migrate", database)
	succeed(t, `applied now: 0`, "migrate", database)
	succeed(t, `events agree`, "audit", database)
	succeed(t, `^\x{FEFF}time,[a-z_,]+\r\n$`, "export", database)
	succeed(t, `^voucherd \S+\n$`, "version")
	succeed(t, `(?s)demo.*serve.*migrate.*token.*audit.*export`, "--help")
}

func TestFlagsCanComeFromTheEnvironment(t *testing.T) {
	database := newDatabase(t)
	t.Setenv("VOUCHERD_DATABASE", strings.TrimPrefix(database, "--database="))
	succeed(t, `up to date`, "migrate")
	succeed(t, `events agree`, "audit", database)
}

func TestWrongFlagIsNamedWithItsCauseAndNoPassword(t *testing.T) {
	t.Parallel()
	// This port is taken, and hangs up on whoever connects.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	host := listener.Addr().String()
	_, port, _ := net.SplitHostPort(host)

	for args, want := range map[string]string{
		"serve --lock=zookeeper://ann:hunter2@HOST":                    `--lock: not a lock address`,
		"serve --lock=redis://ann:hunter2@HOST":                        `--lock: .*Redis at HOST`,
		"serve --lock=redis://ann:hunter2/x@HOST":                      `--lock: .*URL`,
		"serve --lock=etcd://ann:hunter2%zz@HOST":                      `--lock: `,
		"serve --database=mysql://ann:hunter2@HOST/shop":               `--database: not a database address`,
		"serve --database=postgres://ann:hunter2@HOST/shop":            `--database: cannot reach PostgreSQL at HOST`,
		"serve --database=postgres://ann:hunter2#x@HOST/shop":          `--database: .*percent-encode`,
		"serve --database=sqlite:":                                     `--database: .*path of a file`,
		"audit postgres://HOST/shop?password=hunter2":                  `unexpected argument`,
		"serve --listen=":                                              `--listen: must be an address`,
		"serve postgres://ann:hunter2@HOST/shop":                       `unexpected argument`,
		"serve --migrate=false":                                        `--database: .*no such file`,
		"serve --listen=HOST":                                          `--listen: .*in use`,
		"serve --jwt-secret=hunter2":                                   `--jwt-secret: must be at least 32 bytes`,
		"serve --jwt-issuer=me":                                        `--jwks-url.*all three`,
		"serve --lock-wait=2":                                          `--lock-wait: .*duration`,
		"serve --lock-ttl=1ms --queue=0":                               `(?s)--lock-ttl: must be at least 1s.*--queue: `,
		"serve --lock-outage=panic":                                    `--lock-outage must be one of`,
		"serve --webhook-secret=hunter2":                               `--webhook-url .*both`,
		"serve --webhook-url=http://HOST --webhook-secret=hunter2":     `--webhook-secret: .*base64`,
		"demo --port=" + port:                                          `--port: .*in use`,
		"token":                                                        `--user`,
		"token --user=":                                                `--user.*empty`,
		"token --user=ann --role=boss":                                 `--role: unknown role "boss"`,
		"token --user=ann --ttl=0":                                     `--ttl: must be more than 0`,
		"token --user=ann --database=postgres://ann:hunter2@HOST/shop": `set --jwt-secret`,
		"audit":                                    `--database: .*no such file`,
		"export --from=01/02/2030":                 `--from: .*year first`,
		"export --to=2030-02-30":                   `--to: .*not a day`,
		"export --to=2030-01-01T10:00:00":          `--to: .*no offset`,
		"export --from=2030-01-02 --to=2030-01-01": `--to: must be after --from`,
		"export --time-zone=CST":                   `--time-zone: .*Asia/Shanghai`,
	} {
		command, flags, _ := strings.Cut(strings.ReplaceAll(args, "HOST", host), " ")
		usual := map[string][]string{"serve": {command, "--listen=127.0.0.1:0", newDatabase(t)}, "demo": {command}}[command]
		if usual == nil {
			usual = []string{command, newDatabase(t)}
		}
		stdout, stderr, status := invoke(t, append(usual, strings.Fields(flags)...)...)
		if status == 0 || stdout != "" || strings.Contains(stderr, "hunter2") || !regexp.MustCompile(strings.ReplaceAll(want, "HOST", host)).MatchString(stderr) {
			t.Errorf("%s: want %s, got status %d and:\n%s%s", args, want, status, stdout, stderr)
		}
	}
}
