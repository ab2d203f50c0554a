package cli

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// TestMain lets the test binary stand in for the program, under the program's name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "voucherd" {
		Main()
	}
	m.Run()
}

func TestReadmeSaleWorksAsWritten(t *testing.T) {
	readme, readErr := os.ReadFile("../../README.md")
	self, selfErr := os.Executable()
	// A port of its own, since 8081 may be in use.
	listener, listenErr := net.Listen("tcp", "127.0.0.1:0")
	folder := t.TempDir()
	if err := errors.Join(readErr, selfErr, listenErr); err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(listener.Close(), os.Symlink(self, filepath.Join(folder, "voucherd"))); err != nil {
		t.Fatal(err)
	}
	_, script, _ := strings.Cut(string(readme), "go build -o voucherd .\n")
	script, _, _ = strings.Cut(strings.ReplaceAll(script, "127.0.0.1:8081", listener.Addr().String()), "```")

	ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
	defer stop()
	shell := exec.CommandContext(ctx, "sh", "-ec", "trap 'kill $!; wait' EXIT\n"+script)
	shell.Dir, shell.Env = folder, []string{"PATH=" + os.Getenv("PATH"), "VOUCHERD_LISTEN=" + listener.Addr().String()}
	output, err := shell.CombinedOutput()
	if want := regexp.MustCompile(`(?s)"userErrors":\[\].*"PURCHASED","order":\{"code":"[-\w]{14}".*events agree`); err != nil || !want.Match(output) {
		t.Errorf("the README's commands ended with %v and printed:\n%s", err, output)
	}
}
