package testenv

import (
	"sync"
	"testing"
)

var (
	sharedPostgres = &sharedServer{local: func() (*Server, error) { return StartPostgres(postgresTestArgs...) }}
	sharedRedis    = &sharedServer{local: func() (*Server, error) { return StartRedis(redisTestArgs...) }}
	sharedEtcd     = &sharedServer{local: func() (*Server, error) { return StartEtcd(etcdTestArgs...) }}
)

// Postgres returns the URL of a new, empty database on the shared PostgreSQL
// server, and drops it when the test ends. The server's time zone is not UTC.
func Postgres(t testing.TB) string {
	t.Helper()
	server := sharedPostgres.get(t)
	database, err := CreateDatabase(server)
	must(t, err)
	t.Cleanup(func() { must(t, dropDatabase(server, database)) })
	return database
}

// Redis returns the redis:// URL of the shared Redis server. Other tests use it
// at the same time, so choose keys that are yours alone.
func Redis(t testing.TB) string {
	t.Helper()
	return sharedRedis.get(t)
}

// Etcd returns the etcd://host:port URL of the shared etcd server. Other tests
// use it at the same time, so choose keys that are yours alone.
func Etcd(t testing.TB) string {
	t.Helper()
	return sharedEtcd.get(t)
}

// sharedServer starts on first use and runs until Main stops it.
type sharedServer struct {
	local func() (*Server, error)

	once sync.Once
	url  string
	stop func()
	err  error
}

func (s *sharedServer) get(t testing.TB) string {
	t.Helper()
	if !inMain.Load() {
		t.Fatal("testenv: call testenv.Main from TestMain, or nothing stops the shared servers")
	}
	s.once.Do(func() { s.url, s.stop, s.err = s.start() })
	must(t, s.err)
	return s.url
}

func (s *sharedServer) start() (url string, stop func(), err error) {
	server, err := s.local()
	if err != nil {
		return "", nil, err
	}
	return server.URL, server.Stop, nil
}
