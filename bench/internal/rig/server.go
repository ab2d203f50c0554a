// Package rig is what the benchmarks share: servers in processes of their own,
// a lean load generator, and medians.
package rig

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/voucherd/voucherd/internal/app"
)

// Secret signs the benchmarks' tokens.
const Secret = "a secret for servers on the loopback address"

const childFlag = "-serve-as"

// A Design alters the product's settings before a server starts.
type Design func(ctx context.Context, config *app.Config) error

// ServeIfChild turns the process into a server if Start launched it, and then
// never returns. Call it first in main. The design "" is the product itself.
func ServeIfChild(designs map[string]Design) {
	if len(os.Args) < 3 || os.Args[1] != childFlag {
		return
	}
	if err := serve(designs[os.Args[2]], os.Args[3:]); err != nil {
		fmt.Fprintln(os.Stderr, "server:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serve(design Design, flags []string) error {
	// Standard input closes even if the parent is killed.
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	config, err := app.ParseConfig(flags...)
	if err == nil && design != nil {
		err = design(ctx, &config)
	}
	if err != nil {
		return err
	}
	server, err := app.Open(ctx, config, os.Stderr)
	if err != nil {
		return err
	}
	fmt.Println(server.URL, server.OpsURL)
	return server.Run(ctx)
}

// A Server is a running replica with default settings and metrics on.
type Server struct {
	URL, OpsURL string

	process *exec.Cmd
	input   io.Closer
}

// Start runs a design with further flags of `voucherd serve`.
func Start(design string, flags ...string) (*Server, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	args := []string{childFlag, design, "--listen=127.0.0.1:0", "--ops-listen=127.0.0.1:0", "--log-level=warn", "--jwt-secret=" + Secret}
	s := &Server{process: exec.Command(self, append(args, flags...)...)}
	s.process.Stderr = os.Stderr
	if s.input, err = s.process.StdinPipe(); err != nil {
		return nil, err
	}
	output, err := s.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := s.process.Start(); err != nil {
		return nil, err
	}
	if _, err := fmt.Fscanln(output, &s.URL, &s.OpsURL); err != nil {
		return nil, errors.Join(errors.New("the server did not start"), s.Stop())
	}
	return s, nil
}

// Stop drains the server and waits for it to exit.
func (s *Server) Stop() error { return errors.Join(s.input.Close(), s.process.Wait()) }

// Metric reads one series, named with its labels as /metrics prints it.
func (s *Server) Metric(series string) (float64, error) {
	response, err := http.Get(s.OpsURL + "/metrics")
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if value, ok := strings.CutPrefix(lines.Text(), series+" "); ok {
			return strconv.ParseFloat(value, 64)
		}
	}
	return 0, fmt.Errorf("the server has no metric %s", series)
}
