package testenv

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/shirou/gopsutil/v4/process"
)

// Private is a server that belongs to one test and stops when that test ends.
// Its methods fail the test if they cannot do their job.
type Private struct {
	*Server

	t    testing.TB
	thaw func() // not nil while frozen
}

// own hands a server that has just been started to the test.
func own(t testing.TB, server *Server, err error) *Private {
	t.Helper()
	must(t, err)
	p := &Private{Server: server, t: t}
	t.Cleanup(func() {
		if t.Failed() {
			lines := strings.Split(p.Log(), "\n")
			t.Logf("end of the log of %s:\n%s", p.URL, strings.Join(lines[max(0, len(lines)-15):], "\n"))
		}
		p.Kill()
		p.Stop()
	})
	return p
}

// Kill crashes the server and waits until it has gone. Its port and its files
// are kept for Restart.
func (p *Private) Kill() {
	if p.thaw != nil {
		// Signal first, so that a frozen server does no more work as it thaws.
		_ = p.process.Signal(p.crash)
		p.Thaw()
	}
	p.kill()
}

// Restart kills the server if it is running, starts it on the same port and
// files, and waits until it is ready.
func (p *Private) Restart() {
	p.t.Helper()
	p.Kill()
	must(p.t, p.start())
}

// Freeze suspends the server and its children until Thaw. Connections stay
// open and new ones are accepted, but nothing is answered.
func (p *Private) Freeze() {
	p.t.Helper()
	if p.process == nil || p.thaw != nil {
		p.t.Fatalf("testenv: cannot freeze %s: it is not running", p.URL)
	}
	must(p.t, p.freeze())
}

// Thaw lets a frozen server carry on.
func (p *Private) Thaw() {
	if p.thaw != nil {
		p.thaw()
		p.thaw = nil
	}
}

func (p *Private) freeze() error {
	// A shell resumes the processes when its input closes, so they are not left
	// suspended for ever if the test binary is killed.
	waker := exec.CommandContext(context.Background(), "sh", "-c", `kill -CONT $(cat)`)
	waker.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of reach of Ctrl-C
	pids, err := waker.StdinPipe()
	if err != nil {
		return err
	}
	if err := waker.Start(); err != nil {
		return err
	}
	p.thaw = func() {
		_ = pids.Close()
		_ = waker.Wait()
	}
	suspend := func(proc *process.Process) error {
		fmt.Fprintln(pids, proc.Pid)
		_ = proc.Suspend()
		return poll(context.Background(), func(ctx context.Context) error { return halted(ctx, proc) })
	}

	// The parent goes first, so that it starts no child after we have listed them.
	parent := &process.Process{Pid: int32(p.process.Pid)}
	if err := suspend(parent); err != nil {
		return err
	}
	children, err := parent.Children()
	for _, child := range children {
		err = errors.Join(err, suspend(child))
	}
	return err
}

// halted returns nil if the process is suspended or has ended.
func halted(ctx context.Context, proc *process.Process) error {
	status, err := proc.StatusWithContext(ctx)
	if err != nil || slices.Contains(status, process.Stop) || slices.Contains(status, process.Zombie) {
		return nil //nolint:nilerr // A process with no status has ended.
	}
	return fmt.Errorf("process %d is still in state %v", proc.Pid, status)
}

// joinAddrs lists the servers' addresses with commas between them.
func joinAddrs(servers []*Private) string {
	return strings.Join(Addrs(servers), ",")
}

// Addrs returns the host:port of each server.
func Addrs(servers []*Private) []string {
	addrs := make([]string, len(servers))
	for i, s := range servers {
		addrs[i] = s.Addr
	}
	return addrs
}
