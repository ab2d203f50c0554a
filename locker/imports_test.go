package locker_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestEachPackageLinksOnlyItsOwnBackEnd(t *testing.T) {
	const redis, etcd = "github.com/redis/", "go.etcd.io/"
	for pkg, others := range map[string][]string{
		"./memlock":    {redis, etcd},
		"./lockertest": {redis, etcd},
		"./redislock":  {etcd, "google.golang.org/grpc"},
		"./etcdlock":   {redis},
	} {
		deps, err := exec.CommandContext(t.Context(), "go", "list", "-deps", pkg).Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, unwanted := range append(others, "entgo.io/", "gqlgen", "internal/testenv") {
			if strings.Contains(string(deps), unwanted) {
				t.Errorf("%s links %s", pkg, unwanted)
			}
		}
	}
}
