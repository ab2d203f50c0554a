package etcdlock

import (
	"errors"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/namespace"

	"github.com/voucherd/voucherd/internal/testenv"
	"github.com/voucherd/voucherd/locker"
)

func expectRefusal(t *testing.T, url, want string) {
	t.Helper()
	_, err := Open(t.Context(), url, steady)
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
		t.Errorf("%s: got error %v, want %q and no password", url, err, want)
	}
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	down := testenv.PrivateEtcd(t)
	down.Kill()
	for url, want := range map[string]string{
		"etcd://user:secret@HOST":                "cannot reach etcd at " + down.Addr + ": connection refused",
		"http://user:secret@HOST":                `unknown scheme "http"`,
		"etcd://user:secret?@HOST":               "%3F",
		"etcd://:secret@HOST":                    "both a user and a password",
		"etcd://user:secret@HOST/locks":          "no path",
		"etcd://HOST?password=secret":            "unknown option password",
		"etcd://user:secret@HOST?ca_file=ca.pem": "use etcds://",
	} {
		expectRefusal(t, strings.ReplaceAll(url, "HOST", down.Addr), want)
	}
}

func TestURLCarriesTLSAndAPassword(t *testing.T) {
	t.Parallel()
	certs := testenv.NewCertificates(t)
	server := testenv.PrivateEtcdTLS(t, certs, "--trusted-ca-file", certs.CAFile, "--bcrypt-cost", "4")
	files := "?ca_file=" + certs.CAFile + "&cert_file=" + certs.CertFile + "&key_file=" + certs.KeyFile
	ctx, admin := t.Context(), plainClient(t, "etcds://"+server.Addr+files)
	for user, password := range map[string]string{"root": "admin", "locks": "top/secret"} {
		_, userErr := admin.UserAdd(ctx, user, password)
		_, roleErr := admin.RoleAdd(ctx, user)
		_, grantErr := admin.UserGrantRole(ctx, user, user)
		expect(t, errors.Join(userErr, roleErr, grantErr), nil)
	}
	_, err := admin.RoleGrantPermission(ctx, "locks", "lock:", clientv3.GetPrefixRangeEnd("lock:"), clientv3.PermissionType(clientv3.PermReadWrite))
	expect(t, err, nil)
	_, err = admin.AuthEnable(ctx)
	expect(t, err, nil)

	url := "etcds://locks:top%2Fsecret@" + server.Addr + files
	locks := open(t, url, steady)
	lock := take(t, locks, "lock:a")
	waited := acquireInBackground(t, open(t, url, steady), "lock:a")
	expect(t, lock.Release(ctx), nil)
	expect(t, <-waited, nil)
	_, err = open(t, url, steady).Acquire(ctx, "forbidden")
	expect(t, err, rpctypes.ErrPermissionDenied)

	// A forbidden name fails alone, and leaves nothing to undo.
	driver := connect(t, url)
	defer driver.Close()
	var ops []locker.Op
	for _, name := range []string{"lock:c", "forbidden", "lock:d"} {
		ops = append(ops, locker.Op{Kind: locker.OpAcquire, Name: name, Owner: "o", Lease: steady.TTL})
	}
	if err := driver.Apply(ctx, ops); err != nil || !ops[0].OK || ops[1].Err == nil || !ops[1].Unsent || !ops[2].OK {
		t.Errorf("got %+v, %v", ops, err)
	}

	// A restart forgets the token that the password was exchanged for.
	lock = take(t, locks, "lock:b", locker.Fenced())
	server.Restart()
	expect(t, lock.Release(ctx), nil)

	expectRefusal(t, "etcds://locks:wrong-secret@"+server.Addr+files, "authentication failed")
	expectRefusal(t, "etcds://locks:top%2Fsecret@"+server.Addr, "certificate")
}

func TestCallersClientStaysOpenAndANamespaceIsRefused(t *testing.T) {
	t.Parallel()
	client := plainClient(t, testenv.Etcd(t))
	locks, err := New(client, steady)
	expect(t, err, nil)
	take(t, locks, t.Name())
	expect(t, locks.Close(), nil)
	if leaseOf(t, client, t.Name()) != clientv3.NoLease {
		t.Error("the lock outlived Close")
	}

	client.KV = namespace.NewKV(client.KV, "tenant/")
	if _, err := New(client, steady); err == nil {
		t.Error("a client with a namespace was accepted")
	}
}
