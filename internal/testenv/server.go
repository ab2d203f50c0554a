package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// patience bounds every wait for a server. It is generous because tests share
// a few cores with compilers and with each other.
const patience = 2 * time.Minute

// Server is a server process on the loopback address, with a temporary
// directory of its own. It keeps no goroutine running, so leak checks need no
// exception for it.
type Server struct {
	// Addr is the host:port on which clients connect.
	Addr string
	// URL is the server's address in the form that voucherd's flags take.
	URL string

	program string
	args    []string
	ready   func(context.Context) error
	crash   syscall.Signal      // ends the server with no chance to save anything
	owner   *syscall.Credential // nil runs it as the current user

	dir     string
	ports   []*port // the first is the one in Addr
	process *os.Process
}

// newServer sets aside a directory and ports. From then on the caller must Stop
// the server, whether or not it starts.
func newServer(program string, ports int) (*Server, error) {
	dir, err := os.MkdirTemp("", "testenv-"+filepath.Base(program)+"-")
	if err != nil {
		return nil, err
	}
	s := &Server{program: program, dir: dir, crash: syscall.SIGKILL}
	s.ready = func(ctx context.Context) error { return accepts(ctx, s.Addr) }
	for range ports {
		p, err := reservePort()
		if err != nil {
			s.Stop()
			return nil, err
		}
		s.ports = append(s.ports, p)
	}
	s.Addr = s.ports[0].addr()
	return s, nil
}

// Stop ends the server and removes its data.
func (s *Server) Stop() {
	s.kill()
	for _, p := range s.ports {
		p.release()
	}
	_ = os.RemoveAll(s.dir)
}

// Log returns what the server has printed, across restarts.
func (s *Server) Log() string {
	text, err := os.ReadFile(s.path("log"))
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func (s *Server) path(name string) string { return filepath.Join(s.dir, name) }

// leaveRoot has the server run as nobody if we are root, which PostgreSQL and
// PgBouncer refuse to be.
func (s *Server) leaveRoot() error {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	uid, uidErr := strconv.Atoi(nobody.Uid)
	gid, gidErr := strconv.Atoi(nobody.Gid)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return err
	}
	s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return os.Chown(s.dir, uid, gid)
}

// command prepares a program to run in the server's directory, as its user.
func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Dir = s.dir
	// The developer's own PG* and ETCD_* variables must not reach the server.
	cmd.Env = []string{"LC_ALL=C", "PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.owner}
	dieWithParent(cmd.SysProcAttr, s.crash)
	return cmd
}

// launch runs the steps that prepare the server's directory and then starts it.
// If any of that fails, it leaves nothing behind.
func (s *Server) launch(prepare ...func() error) (*Server, error) {
	for _, step := range append(prepare, s.start) {
		if err := step(); err != nil {
			s.Stop()
			return nil, err
		}
	}
	return s, nil
}

// start runs the server and waits until it is ready.
func (s *Server) start() error {
	log, err := os.OpenFile(s.path("log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := s.command(s.program, s.args...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	s.process = cmd.Process

	ctx, giveUp := context.WithCancelCause(context.Background())
	defer giveUp(nil)
	err = poll(ctx, func(ctx context.Context) error {
		if s.exited() {
			giveUp(errors.New("it exited"))
		}
		return s.ready(ctx)
	})
	if err != nil {
		return fmt.Errorf("start %s: %w\n%s", s.program, err, s.Log())
	}
	return nil
}

// exited collects the process if it has ended.
func (s *Server) exited() bool {
	if pid, _ := syscall.Wait4(s.process.Pid, nil, syscall.WNOHANG, nil); pid <= 0 {
		return false
	}
	_ = s.process.Release()
	s.process = nil
	return true
}

func (s *Server) kill() {
	if s.process == nil {
		return
	}
	_ = s.process.Signal(s.crash)
	_, _ = s.process.Wait()
	s.process = nil
}

// poll calls check until it succeeds, ctx ends or patience runs out.
func poll(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		attempt, cancelAttempt := context.WithTimeout(ctx, 5*time.Second)
		err := check(attempt)
		cancelAttempt()
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return fmt.Errorf("%w (last check: %w)", context.Cause(ctx), err)
		}
		time.Sleep(25 * time.Millisecond)
	}
}

// findProgram looks for a program on PATH, and then in the directories that
// match the patterns, taking the last match: the highest version.
func findProgram(name string, dirPatterns ...string) (string, error) {
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	for _, pattern := range dirPatterns {
		if matches, _ := filepath.Glob(filepath.Join(pattern, name)); len(matches) > 0 {
			return matches[len(matches)-1], nil
		}
	}
	return "", &missingError{name}
}
