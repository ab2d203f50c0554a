package testenv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
)

// A killed server loses nothing without fsync; only a dead machine would.
var etcdTestArgs = []string{"--unsafe-no-fsync", "--log-level=warn"}

// The order of an etcd server's ports.
const (
	etcdClientPort = iota
	etcdPeerPort
	etcdMetricsPort // answers health checks with neither TLS nor a password
	etcdPorts
)

// etcdProgram is the path of the etcd version that go.mod names as a tool. The
// go command builds it the first time and keeps it in its cache.
var etcdProgram = sync.OnceValues(func() (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(context.Background(), "go", "tool", "-n", "go.etcd.io/etcd/server/v3")
	cmd.Stderr = &stderr
	path, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("build etcd: %w\n%s", err, &stderr)
	}
	return strings.TrimSpace(string(path)), nil
})

// StartEtcd starts a one-member etcd with stock settings and any further
// arguments. The working directory must be inside this module.
func StartEtcd(args ...string) (*Server, error) {
	return startEtcd("http", args)
}

// PrivateEtcd starts a one-member etcd for one test, with any further arguments.
func PrivateEtcd(t testing.TB, args ...string) *Private {
	t.Helper()
	server, err := StartEtcd(slices.Concat(etcdTestArgs, args)...)
	return own(t, server, err)
}

// PrivateEtcdTLS is like [PrivateEtcd], but clients must speak TLS. It demands a
// client certificate if args has "--trusted-ca-file", certs.CAFile.
func PrivateEtcdTLS(t testing.TB, certs *Certificates, args ...string) *Private {
	t.Helper()
	tlsArgs := []string{"--cert-file", certs.CertFile, "--key-file", certs.KeyFile}
	server, err := startEtcd("https", slices.Concat(etcdTestArgs, tlsArgs, args))
	return own(t, server, err)
}

func startEtcd(clientScheme string, args []string) (*Server, error) {
	s, err := newEtcd(clientScheme)
	if err != nil {
		return nil, err
	}
	s.args = slices.Concat(s.args, []string{"--initial-cluster", etcdMember(s)}, args)
	s.ready = func(ctx context.Context) error { return etcdHealth(ctx, s.etcdMetricsAddr()) }
	return s.launch()
}

func newEtcd(clientScheme string) (*Server, error) {
	program, err := etcdProgram()
	if err != nil {
		return nil, err
	}
	s, err := newServer(program, etcdPorts)
	if err != nil {
		return nil, err
	}
	clients, peers := clientScheme+"://"+s.ports[etcdClientPort].addr(), "http://"+s.ports[etcdPeerPort].addr()
	s.URL = "etcd://" + s.Addr
	s.args = []string{
		"--name", s.Addr, "--data-dir", "data",
		"--listen-client-urls", clients, "--advertise-client-urls", clients,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers,
		"--listen-metrics-urls", "http://" + s.etcdMetricsAddr(),
	}
	return s, nil
}

// etcdMember is the server's entry in --initial-cluster.
func etcdMember(s *Server) string { return s.Addr + "=http://" + s.ports[etcdPeerPort].addr() }

// EtcdMembers is an etcd cluster of three.
type EtcdMembers struct {
	Members []*Private
	// URL is etcd://host:port,host:port,host:port.
	URL string
}

// EtcdCluster starts three members, each with any further arguments, and waits
// until all of them serve requests.
func EtcdCluster(t testing.TB, args ...string) *EtcdMembers {
	t.Helper()
	var members []*Private
	var initial []string
	for range 3 {
		server, err := newEtcd("http")
		members = append(members, own(t, server, err))
		initial = append(initial, etcdMember(server))
	}
	// A member counts as started before it is healthy, which takes a second one.
	for _, m := range members {
		m.args = slices.Concat(m.args, etcdTestArgs, []string{"--initial-cluster", strings.Join(initial, ",")}, args)
		must(t, m.start())
	}
	for _, m := range members {
		must(t, poll(t.Context(), func(ctx context.Context) error { return etcdHealth(ctx, m.etcdMetricsAddr()) }))
	}
	return &EtcdMembers{Members: members, URL: "etcd://" + joinAddrs(members)}
}

// Leader waits until a member that is neither killed nor frozen leads the
// cluster, and returns it.
func (c *EtcdMembers) Leader() *Private {
	t := c.Members[0].t
	t.Helper()
	var leader *Private
	must(t, poll(t.Context(), func(ctx context.Context) error {
		for _, m := range c.Members {
			if m.thaw != nil {
				continue
			}
			if metrics, _ := httpGet(ctx, "http://"+m.etcdMetricsAddr()+"/metrics"); strings.Contains(metrics, "\netcd_server_is_leader 1\n") {
				leader = m
				return nil
			}
		}
		return errors.New("etcd has no leader")
	}))
	return leader
}

func (s *Server) etcdMetricsAddr() string { return s.ports[etcdMetricsPort].addr() }

func etcdHealth(ctx context.Context, addr string) error {
	_, err := httpGet(ctx, "http://"+addr+"/health")
	return err
}

func httpGet(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return "", err
	}
	request.Close = true // an idle connection would look like a leaked goroutine
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}
