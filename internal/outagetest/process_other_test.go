//go:build !linux

package outagetest

import (
	"syscall"
	"testing"
)

var dieWithTest *syscall.SysProcAttr

func (*replica) disk(t *testing.T) (setFull func(bool) error) {
	t.Skip("only Linux can change the file size limit of a running process")
	return nil
}
