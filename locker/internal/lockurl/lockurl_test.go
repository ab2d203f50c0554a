package lockurl_test

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/voucherd/voucherd/locker/internal/lockurl"
)

func TestHostsAreListedWithTheDefaultPort(t *testing.T) {
	u, err := lockurl.Parse(" Redis+Cluster://a:1, b,[::1]:3,[::2]/0/?pool_size=4\n")
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"a:1", "b:9", "[::1]:3", "[::2]:9"}
	if addrs := u.Addrs("9"); !slices.Equal(addrs, want) || u.Scheme != "redis+cluster" || u.Path != "0" || u.Take("pool_size") != "4" {
		t.Errorf("got %+v with addresses %v", u, addrs)
	}
}

func TestMalformedURLIsRefused(t *testing.T) {
	for _, raw := range []string{"", "host:6379", "redis://", "redis://a,", "redis://a:0", "redis://a:70000", "redis://a:b", "redis://::1", "redis://a?db"} {
		if u, err := lockurl.Parse(raw); err == nil {
			t.Errorf("%q was read as %+v", raw, u)
		}
	}
}

func TestPasswordIsReadWholeOrRefusedAndNeverShown(t *testing.T) {
	for c := range rune(128) {
		for _, password := range []string{"4242" + string(c) + "secret", "secret" + string(c) + "4242"} {
			u, err := lockurl.Parse("redis://" + url.UserPassword("user", password).String() + "@host")
			if err != nil || u.Password != password {
				t.Errorf("escaped %q: got %+v, %v", password, u, err)
			}

			u, err = lockurl.Parse("redis://user:" + password + "@host")
			if err != nil {
				if strings.Contains(err.Error(), "secret") || strings.Contains(err.Error(), "4242") {
					t.Errorf("unescaped %q: %v", password, err)
				}
			} else if u.Addrs("1")[0] != "host:1" || u.Password != password && c != '%' {
				t.Errorf("unescaped %q: got %+v", password, u)
			}
		}
	}
}
