package outagetest

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/voucherd/voucherd/internal/testenv"
)

// patience bounds every wait. Reaching it means a hang, not a slow machine.
const patience = 90 * time.Second

var buildFolder string

func TestMain(m *testing.M) {
	// The tests mostly wait for timeouts and leases, so more can run than there
	// are cores. A -parallel on the command line is parsed later, and wins.
	err := flag.Set("test.parallel", "6")
	if err == nil {
		buildFolder, err = os.MkdirTemp("", "voucherd-outagetest-")
	}
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(buildFolder)
	testenv.Main(m)
}

// buildProgram uses the race detector only if the tests do, so that the two
// share their compiled packages.
var buildProgram = sync.OnceValues(func() (string, error) {
	program := filepath.Join(buildFolder, "voucherd")
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	output, err := exec.CommandContext(context.Background(), "go", "build", fmt.Sprint("-race=", race),
		"-buildvcs=false", "-ldflags=-w", "-o", program, "../..").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("build voucherd: %w\n%s", err, output)
	}
	return program, nil
})

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for start := time.Now(); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("waited %s in vain for %s", patience, what)
		}
	}
}
