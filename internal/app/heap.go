package app

import "sync"

// headroom spaces out garbage collections. The live heap is a few megabytes and
// a sale allocates hundreds a second, so the collector would run without pause.
// Counting as live, this block lets as much again of garbage gather first.
// It is never touched, so it takes no memory itself, and unlike a high GOGC it
// does not multiply the memory of thousands of connections.
var headroom []byte

var reserveHeadroom = sync.OnceFunc(func() { headroom = make([]byte, 64<<20) })
