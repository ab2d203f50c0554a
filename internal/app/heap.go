package app

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// The live heap is a few megabytes and a sale allocates hundreds a second, so
// with Go's default the collector would run without pause. A high GOGC would
// cure that, and then multiply the memory of thousands of connections. So the
// percentage is set anew after each collection, to allow about this much garbage.
const (
	heapHeadroom   = 64 << 20
	leastGCPercent = 50
)

// paceCollector leaves an operator's own GOGC alone.
var paceCollector = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		setGCPercent(struct{}{})
	}
})

func setGCPercent(struct{}) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	metrics.Read(samples)
	live := max(samples[0].Value.Uint64()+samples[1].Value.Uint64(), 4<<20)
	debug.SetGCPercent(max(int(100*heapHeadroom/live), leastGCPercent))

	// The next collection finds this object unreachable, and calls back.
	runtime.AddCleanup(new([64]byte), setGCPercent, struct{}{})
}
