package testenv

import "syscall"

// dieWithParent has the kernel end the child even if the test binary is killed.
func dieWithParent(attr *syscall.SysProcAttr, signal syscall.Signal) {
	attr.Pdeathsig = signal
}
