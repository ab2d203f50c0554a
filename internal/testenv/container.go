package testenv

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"sync"

	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"
)

// useContainers reports whether shared servers run in Docker.
var useContainers = sync.OnceValues(func() (bool, error) {
	switch mode := os.Getenv("TESTENV_MODE"); mode {
	case "":
		return dockerAnswers(), nil
	case "docker":
		return true, nil
	case "local":
		return false, nil
	default:
		return false, fmt.Errorf("TESTENV_MODE is %q; want docker, local or nothing", mode)
	}
})

func dockerAnswers() bool {
	provider, err := testcontainers.NewDockerProvider()
	if err != nil {
		return false
	}
	defer provider.Close()
	return provider.Health(context.Background()) == nil
}

// container says how to run a server from its official image.
type container struct {
	imageVariable string // the environment variable that overrides image
	image         string
	port          string
	command       []string
	env           map[string]string
	url           func(addr string) string
	ready         func(ctx context.Context, addr string) error
}

func postgresContainer() container {
	// Docker publishes ports on every interface, so the superuser needs a password.
	password := rand.Text()
	url := func(addr string) string {
		return "postgres://postgres:" + password + "@" + addr + "/postgres?sslmode=disable"
	}
	return container{
		imageVariable: "TESTENV_POSTGRES_IMAGE",
		image:         "postgres:17-alpine",
		port:          "5432/tcp",
		command:       append([]string{"postgres"}, postgresTestArgs...),
		env:           map[string]string{"POSTGRES_PASSWORD": password},
		url:           url,
		ready:         func(ctx context.Context, addr string) error { return execSQL(ctx, url(addr), "SELECT 1") },
	}
}

func redisContainer() container {
	return container{
		imageVariable: "TESTENV_REDIS_IMAGE",
		image:         "redis:7-alpine",
		port:          "6379/tcp",
		command:       append([]string{"redis-server", "--protected-mode", "no"}, redisTestArgs...),
		url:           func(addr string) string { return "redis://" + addr },
		ready: func(ctx context.Context, addr string) error {
			_, err := redisDo(ctx, addr, "PING")
			return err
		},
	}
}

func etcdContainer() container {
	return container{
		imageVariable: "TESTENV_ETCD_IMAGE",
		image:         "gcr.io/etcd-development/etcd:v3.7.5",
		port:          "2379/tcp",
		command: append([]string{
			"etcd", "--data-dir=/tmp/etcd",
			"--listen-client-urls=http://0.0.0.0:2379", "--advertise-client-urls=http://127.0.0.1:2379",
		}, etcdTestArgs...),
		url:   func(addr string) string { return "etcd://" + addr },
		ready: etcdHealth,
	}
}

// start runs the container and waits until its server answers on the mapped port.
func (c container) start() (url string, stop func(), err error) {
	ctx := context.Background()
	image := cmp.Or(os.Getenv(c.imageVariable), c.image)
	var addr string
	running, err := testcontainers.Run(ctx, image,
		testcontainers.WithExposedPorts(c.port),
		testcontainers.WithCmd(c.command...),
		testcontainers.WithEnv(c.env),
		testcontainers.WithWaitStrategyAndDeadline(patience, wait.ForMappedPort(c.port).WithStartupTimeout(patience)),
	)
	stop = func() { _ = testcontainers.TerminateContainer(running, testcontainers.StopTimeout(0)) }
	if err == nil {
		addr, err = running.PortEndpoint(ctx, c.port, "")
	}
	if err == nil {
		err = poll(ctx, func(ctx context.Context) error { return c.ready(ctx, addr) })
	}
	if err != nil {
		stop()
		return "", nil, fmt.Errorf("run %s (%s names another image; TESTENV_MODE=local avoids Docker): %w", image, c.imageVariable, err)
	}
	return c.url(addr), stop, nil
}
