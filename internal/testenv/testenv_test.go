package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

// rerun prepares this test binary to run one test, away from any terminal.
func rerun(t *testing.T, test string, env ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), self, "-test.run=^"+test+"$")
	cmd.Env = append(os.Environ(), env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func TestMissingServerIsAReportedSkipButFailsInCI(t *testing.T) {
	t.Parallel()
	for ci, want := range map[string]string{"": "SKIPPED 1 test(s)", "true": "--- FAIL"} {
		output, err := rerun(t, "TestSharedRedisIsOneServer", "PATH=", "TESTENV_MODE=local", "CI="+ci).CombinedOutput()
		if failed := err != nil; failed != (ci == "true") {
			t.Errorf("CI=%s: exit error = %v", ci, err)
		}
		if !strings.Contains(string(output), want) || !strings.Contains(string(output), "redis-server is not installed") {
			t.Errorf("CI=%s: want %q and the program's name in:\n%s", ci, want, output)
		}
	}
}

func TestFrozenServerDiesWithTheTestBinary(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux ties a child's life to its parent's")
	}
	if os.Getenv("TESTENV_VICTIM") != "" {
		server := PrivatePostgres(t)
		server.Freeze()
		fmt.Println(server.dir)
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	}
	_, err := findPostgres()
	must(t, err)

	output, _ := rerun(t, t.Name(), "TESTENV_VICTIM=1").Output()
	dir := strings.TrimSpace(string(output))
	if !strings.HasPrefix(filepath.Base(dir), "testenv-postgres-") {
		t.Fatalf("the child started no server:\n%s", output)
	}
	defer os.RemoveAll(dir)
	must(t, poll(t.Context(), func(context.Context) error {
		// PostgreSQL removes this file as its last act.
		if _, err := os.Stat(filepath.Join(dir, "data", "postmaster.pid")); err == nil {
			return errors.New("the server still runs")
		}
		return nil
	}))
}

func TestReservedPortCannotBeReservedAgain(t *testing.T) {
	t.Parallel()
	held, err := reservePort()
	must(t, err)
	defer held.release()
	if rival := (&port{number: held.number}); rival.reserve() == nil {
		t.Errorf("port %s was reserved twice", held)
	}
}
