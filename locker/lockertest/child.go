package lockertest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/voucherd/voucherd/locker"
)

const (
	childURLVariable  = "LOCKERTEST_CHILD_URL"
	childNameVariable = "LOCKERTEST_CHILD_NAME"
)

// holdUntilKilled is the life of the child process.
func holdUntilKilled(open func(context.Context, string) (locker.Driver, error), url string) error {
	ctx := context.Background()
	driver, err := open(ctx, url)
	if err != nil {
		return err
	}
	if _, err := locker.New(driver, brief).Acquire(ctx, os.Getenv(childNameVariable)); err != nil {
		return err
	}
	fmt.Println("held")
	_, _ = io.Copy(io.Discard, os.Stdin)
	return errors.New("the test that started this process has gone")
}

func killedHoldersLockIsFreedByItsLease(f *fixture) {
	program, err := os.Executable()
	f.expect("find the test binary", err, nil)
	// With no test to run, a binary that does not call Main simply exits.
	child := exec.CommandContext(f.Context(), program, "-test.run=^$")
	child.Env = append(os.Environ(), childURLVariable+"="+f.backend.URL, childNameVariable+"="+f.name)
	child.Stderr = os.Stderr
	_, err = child.StdinPipe()
	f.expect("open the child's input", err, nil)
	output, err := child.StdoutPipe()
	f.expect("open the child's output", err, nil)
	f.expect("start the child", child.Start(), nil)
	f.Cleanup(func() { _ = child.Wait() })
	if line, err := bufio.NewReader(output).ReadString('\n'); line != "held\n" {
		f.Fatalf("the child said %q, %v; does TestMain call lockertest.Main?", line, err)
	}

	rival := f.process(steady)
	rival.findsBusy()
	f.expect("kill the child", child.Process.Kill(), nil)
	// A slow machine only makes the try later. The extra time is for a server
	// that looks for expired leases only now and then.
	time.Sleep(2 * shortLease)
	rival.take()
}
