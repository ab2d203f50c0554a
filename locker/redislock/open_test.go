package redislock

import (
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/voucherd/voucherd/internal/testenv"
	"github.com/voucherd/voucherd/locker"
)

func expectRefusal(t *testing.T, url, want string) {
	t.Helper()
	locks, err := Open(t.Context(), url, steady)
	if err == nil {
		t.Errorf("%s was opened", url)
		_ = locks.Close()
	} else if !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
		t.Errorf("%s: got error %q, want %q and no password", url, err, want)
	}
}

func TestOpenNamesAServerThatIsDown(t *testing.T) {
	t.Parallel()
	server := testenv.PrivateRedis(t)
	server.Kill()
	_, err := Open(t.Context(), "redis://:secret@"+server.Addr, steady)
	expect(t, err, syscall.ECONNREFUSED)
	if want := "cannot reach Redis at " + server.Addr + ": connection refused"; err.Error() != want {
		t.Errorf("got error %q, want %q", err, want)
	}
	expectRefusal(t, "redis+cluster://:secret@"+server.Addr, "connection refused")
	expectRefusal(t, "redis+sentinel://:secret@"+server.Addr+"/m?sentinel_password=secret", "connection refused")
}

func TestOpenSaysWhatIsWrongWithAURL(t *testing.T) {
	t.Parallel()
	server := testenv.PrivateRedis(t)
	server.Kill()
	for url, want := range map[string]string{
		"http://:secret@HOST":                                  `unknown scheme "http"`,
		"redis://:secret/1@HOST":                               "%2F",
		"redis://:secret@HOST,HOST":                            "several hosts",
		"redis://:secret@HOST/one":                             "database number",
		"redis://:secret@HOST?poolsize=1":                      "poolsize",
		"redis://HOST?password=secret":                         "before the host",
		"redis://:secret@HOST?wait_replicas=-1":                "wait_replicas",
		"redis+cluster://:secret@HOST?ca_file=ca.pem":          "use rediss+cluster://",
		"rediss://:secret@HOST?ca_file=missing.pem":            "missing.pem",
		"rediss://:secret@HOST?cert_file=cert.pem":             "go together",
		"redis+cluster://:secret@HOST/1":                       "only database 0",
		"redis+sentinel://:secret@HOST":                        "name the master",
		"redis+sentinel://:secret@HOST/m?route_randomly=true":  "live on the master",
		"redis+sentinel://HOST/m?sentinel_password=my&secret":  "%26",
		"redis+sentinel://HOST/m?sentinel_password=my#secret":  "%23",
		"redis+sentinel://HOST/m?sentinel_password=my%zsecret": "%25",
	} {
		expectRefusal(t, strings.ReplaceAll(url, "HOST", server.Addr), want)
	}
}

func TestOpenFindsAClusterNodeTakenForASingleServer(t *testing.T) {
	t.Parallel()
	expectRefusal(t, testenv.RedisCluster(t).Nodes[0].URL, "use redis+cluster://")
}

// The user has exactly the rights that docs/locks.md lists.
func TestURLCarriesTLSUserDatabaseAndPoolSize(t *testing.T) {
	t.Parallel()
	certs := testenv.NewCertificates(t)
	server := testenv.PrivateRedisTLS(t, certs, strings.Fields(`--tls-auth-clients yes --requirepass admin
		--user locks on >top/secret ~lock:* ~locker:fence* &redisson_lock__channel:*
		+@connection +@scripting +@pubsub +@hash +exists +pttl +pexpire +get +set +time +cluster|slots`)...)
	files := "?ca_file=" + certs.CAFile + "&cert_file=" + certs.CertFile + "&key_file=" + certs.KeyFile
	url := "rediss://locks:top%2Fsecret@" + server.Addr + "/3" + files + "&pool_size=7"

	lock := take(t, open(t, url, steady), "lock:a", locker.Fenced())
	admin := plainClient(t, "rediss://:admin@"+server.Addr+"/3"+files)
	if admin.Exists(t.Context(), "lock:a").Val() != 1 {
		t.Error("the lock is not in database 3")
	}
	subscription := admin.Subscribe(t.Context(), releaseChannel("lock:a"))
	defer subscription.Close()
	_, err := subscription.Receive(t.Context())
	expect(t, err, nil)
	expect(t, lock.Release(t.Context()), nil)
	_, err = subscription.ReceiveTimeout(t.Context(), steady.Timeout)
	expect(t, err, nil)
	if size := plainClient(t, url).(*redis.Client).Options().PoolSize; size != 7 {
		t.Errorf("the pool size is %d", size)
	}

	expectRefusal(t, "rediss://locks:wrong-secret@"+server.Addr+files, "WRONGPASS")
	expectRefusal(t, "rediss://locks:top%2Fsecret@"+server.Addr, "certificate")
}

func TestForbiddenNameFailsAloneAndLeavesNothingToUndo(t *testing.T) {
	t.Parallel()
	server := testenv.PrivateRedis(t, strings.Fields("--user locks on >secret ~lock:* +@all")...)
	driver := connect(t, "redis://locks:secret@"+server.Addr+"?read_timeout=1m")
	defer driver.Close()
	for range 2 { // before Redis knows the script, and after
		var ops []locker.Op
		for _, name := range []string{"lock:a", "forbidden", "lock:b"} {
			ops = append(ops, locker.Op{Kind: locker.OpAcquire, Name: name, Owner: "o", Lease: steady.TTL})
		}
		if err := driver.Apply(t.Context(), ops); err != nil || !ops[0].OK || ops[1].Err == nil || !ops[1].Unsent || !ops[2].OK {
			t.Errorf("got %+v, %v", ops, err)
		}
	}
}

func TestRedisAndItsSentinelsHaveSeparatePasswords(t *testing.T) {
	t.Parallel()
	primary := testenv.PrivateRedis(t, "--requirepass", "redis-secret")
	sentinel, err := testenv.StartRedis("--requirepass", "sentinel-secret", "--sentinel")
	expect(t, err, nil)
	defer sentinel.Stop()
	host, port, _ := strings.Cut(primary.Addr, ":")
	admin := plainClient(t, "redis://:sentinel-secret@"+sentinel.Addr)
	expect(t, admin.Do(t.Context(), "sentinel", "monitor", "m", host, port, 1).Err(), nil)

	take(t, open(t, "redis+sentinel://:redis-secret@"+sentinel.Addr+"/m/2?sentinel_password=sentinel-secret", steady), "a")
	if plainClient(t, "redis://:redis-secret@"+primary.Addr+"/2").Exists(t.Context(), "a").Val() != 1 {
		t.Error("the lock is not in database 2")
	}
	expectRefusal(t, "redis+sentinel://"+sentinel.Addr+"/typo?sentinel_password=sentinel-secret", `no master called "typo"`)
}

func TestCallersClientStaysOpenAndARingIsRefused(t *testing.T) {
	t.Parallel()
	client := plainClient(t, testenv.Redis(t))
	locks, err := New(client, steady)
	expect(t, err, nil)
	take(t, locks, t.Name())
	expect(t, locks.Close(), nil)
	if n, err := client.Exists(t.Context(), t.Name()).Result(); n != 0 || err != nil {
		t.Errorf("after Close, EXISTS = %d, %v", n, err)
	}

	ring := redis.NewRing(&redis.RingOptions{})
	defer ring.Close()
	if _, err := New(ring, steady); err == nil {
		t.Error("a Ring was accepted")
	}
}
