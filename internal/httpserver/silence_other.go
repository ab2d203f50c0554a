//go:build !linux

package httpserver

import "net"

// dropWhenSilent leaves a silent peer to the system's own time limit.
func dropWhenSilent(net.Conn) {}
