package outagetest

import (
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// dieWithTest ends a replica, even a frozen one, if the test binary is killed.
var dieWithTest = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}

// disk returns a switch that makes every write to a file fail in the replica.
// It moves only the soft limit on file size, which needs no privilege.
func (r *replica) disk(t *testing.T) (setFull func(bool) error) {
	var roomy unix.Rlimit
	must(t, unix.Prlimit(r.process.Pid, unix.RLIMIT_FSIZE, nil, &roomy))
	return func(full bool) error {
		limit := roomy
		if full {
			limit.Cur = 0
		}
		return unix.Prlimit(r.process.Pid, unix.RLIMIT_FSIZE, &limit, nil)
	}
}
