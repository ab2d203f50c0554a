// Package lockurl reads the URLs of lock servers. Unlike net/url it accepts a
// list of hosts, and its errors never quote what may be a password.
package lockurl

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/voucherd/voucherd/locker"
)

// A URL is scheme://[user:password@]host[:port][,host[:port]]...[/path][?query].
type URL struct {
	Scheme             string // in lower case
	Username, Password string
	Path               string // without slashes at its ends
	Query              url.Values

	hosts []host
}

type host struct{ name, port string }

var errEscape = errors.New("the URL is malformed; in a user name or password, write / ? # @ % & as %2F %3F %23 %40 %25 %26")

// Parse splits a URL into its parts.
func Parse(raw string) (*URL, error) {
	scheme, rest, found := strings.Cut(strings.TrimSpace(raw), "://")
	if !found || strings.ContainsAny(scheme, ":@") {
		return nil, errors.New("the URL must have the form scheme://host:port")
	}
	authority, tail := rest, ""
	if i := strings.IndexAny(rest, "/?#"); i >= 0 {
		authority, tail = rest[:i], rest[i:]
	}
	// Either sign means that a password was cut in two, and that its first
	// part would be taken for a host.
	if strings.ContainsAny(tail, "@#") {
		return nil, errEscape
	}
	at := strings.LastIndex(authority, "@") + 1
	parsed, err := url.Parse("scheme://" + authority[:at] + "host" + tail)
	if err != nil {
		return nil, errEscape
	}

	u := &URL{Scheme: strings.ToLower(scheme), Username: parsed.User.Username(), Path: strings.Trim(parsed.Path, "/")}
	u.Password, _ = parsed.User.Password()
	if u.Query, err = url.ParseQuery(parsed.RawQuery); err != nil {
		return nil, errEscape
	}
	for _, values := range u.Query {
		if values[0] == "" {
			return nil, errors.New("an option in the URL has no value; in a password, write & as %26")
		}
	}
	for i, text := range strings.Split(authority[at:], ",") {
		h, ok := parseHost(strings.TrimSpace(text))
		if !ok {
			return nil, fmt.Errorf("address %d in the URL is not a host or a host:port", i+1)
		}
		u.hosts = append(u.hosts, h)
	}
	return u, nil
}

func parseHost(text string) (host, bool) {
	parsed, err := url.Parse("http://" + text)
	if err != nil || parsed.Hostname() == "" {
		return host{}, false
	}
	h := host{parsed.Hostname(), parsed.Port()}
	port, err := strconv.ParseUint(h.port, 10, 16)
	return h, h.port == "" || err == nil && port > 0
}

// Addrs returns each host:port.
func (u *URL) Addrs(defaultPort string) []string {
	addrs := make([]string, len(u.hosts))
	for i, h := range u.hosts {
		if h.port == "" {
			h.port = defaultPort
		}
		addrs[i] = net.JoinHostPort(h.name, h.port)
	}
	return addrs
}

// Take removes an option from Query and returns its value.
func (u *URL) Take(option string) string {
	defer u.Query.Del(option)
	return u.Query.Get(option)
}

// TakeTLS takes the options ca_file, cert_file and key_file. It returns nil
// unless the scheme is a secure one.
func (u *URL) TakeTLS(secure bool) (*tls.Config, error) {
	caFile, certFile, keyFile := u.Take("ca_file"), u.Take("cert_file"), u.Take("key_file")
	if !secure {
		if caFile+certFile+keyFile != "" {
			base, topology, _ := strings.Cut(u.Scheme, "+")
			return nil, fmt.Errorf("certificates need TLS: use %s://", strings.TrimSuffix(base+"s+"+topology, "+"))
		}
		return nil, nil
	}

	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if caFile != "" {
		pem, err := os.ReadFile(caFile)
		if err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("ca_file: %s holds no PEM certificate", caFile)
		}
	}
	if (certFile == "") != (keyFile == "") {
		return nil, errors.New("cert_file and key_file go together")
	}
	if certFile != "" {
		certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return nil, fmt.Errorf("cert_file and key_file: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

// Unreachable says that a service did not answer at addrs, and why. It leaves
// out the part of a dial error that would repeat the address.
func Unreachable(service string, addrs []string, cause error) error {
	if syscallErr, ok := errors.AsType[*os.SyscallError](cause); ok {
		cause = syscallErr.Err
	}
	return outageError{fmt.Errorf("cannot reach %s at %s: %w", service, strings.Join(addrs, ","), cause)}
}

// An outageError is also locker.ErrUnavailable, whose words would add nothing.
type outageError struct{ error }

func (e outageError) Unwrap() []error { return []error{e.error, locker.ErrUnavailable} }
