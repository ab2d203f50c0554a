package testenv

import (
	"sync"
	"testing"
)

var (
	sharedPostgres = &sharedServer{container: postgresContainer(), local: StartPostgres, localArgs: postgresTestArgs}
	sharedRedis    = &sharedServer{container: redisContainer(), local: StartRedis, localArgs: redisTestArgs}
	sharedEtcd     = &sharedServer{container: etcdContainer(), local: StartEtcd, localArgs: etcdTestArgs}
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
	container container
	local     func(args ...string) (*Server, error)
	localArgs []string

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
	docker, err := useContainers()
	if err != nil {
		return "", nil, err
	}
	if docker {
		return s.container.start()
	}
	server, err := s.local(s.localArgs...)
	if err != nil {
		return "", nil, err
	}
	return server.URL, server.Stop, nil
}
