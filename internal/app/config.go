package app

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/voucherd/voucherd/graph"
	"github.com/voucherd/voucherd/locker"
)

// Config is a server's settings. Its tags are the flags of `voucherd serve`.
type Config struct {
	Listen    string `default:"127.0.0.1:8081" help:"Address for /graphql, GraphiQL, /console, /healthz and /readyz."`
	OpsListen string `placeholder:"HOST:PORT" help:"Private address for /metrics and /debug/pprof. Off unless set."`

	DatabaseFlag `embed:""`
	DatabasePool int  `default:"24" help:"Most connections to the database. A third are kept for reads."`
	Migrate      bool `default:"true" help:"Apply pending migrations at start. Turn off with --migrate=false."`

	Lock       string        `default:"memory:" help:"Lock service: memory:, redis://, rediss://, redis+sentinel://, redis+cluster:// or etcd://."`
	LockTTL    time.Duration `default:"5s" help:"Lease on a buyer's lock, renewed every third of it. A dead replica's buyers wait this long."`
	LockWait   time.Duration `default:"2s" help:"How long a purchase waits for the same buyer's previous one. 0 answers IN_PROGRESS at once."`
	LockOutage string        `default:"refuse" enum:"refuse,continue" type:"word" help:"While the lock service is down: refuse purchases, or continue on the database's guards alone."`

	SecretFlag  `embed:""`
	JWKSURL     string `name:"jwks-url" placeholder:"URL" help:"Where an identity provider publishes its keys. Needs --jwt-issuer and --jwt-audience."`
	JWTIssuer   string `placeholder:"ISS" help:"The iss claim of the identity provider's tokens."`
	JWTAudience string `placeholder:"AUD" help:"The aud claim of the identity provider's tokens."`

	WebhookURL    string `placeholder:"URL" help:"Where to deliver order events. Needs --webhook-secret."`
	WebhookSecret string `placeholder:"whsec_BASE64" help:"Key that signs deliveries: 24 to 64 random bytes in base64."`

	UserRate         float64       `default:"20" help:"Requests a second for each buyer, in bursts of five times that. 0 is no limit."`
	Queue            int           `default:"16384" help:"Most requests in each queue for the database: purchases, look-ups and changes. One voucher may have half."`
	MaxConnections   int           `default:"10000" help:"Most open client connections."`
	MaxSubscriptions *int          `placeholder:"N" help:"Most open subscriptions. Half of --max-connections unless set, which leaves room for buyers. 0 turns them off."`
	CORSOrigin       []string      `name:"cors-origin" placeholder:"ORIGIN" help:"Web origin that may call /graphql. Repeat for more. None unless set."`
	DrainDelay       time.Duration `default:"0s" help:"How long to keep serving after SIGTERM while /readyz fails, for load balancers to notice."`

	LogFormat string     `default:"text" enum:"text,json" type:"word" help:"Log as text or json."`
	LogLevel  slog.Level `default:"info" help:"Least level to log: debug, info, warn or error."`

	// Locks, if set, is used in place of the lock service that Lock names.
	Locks locker.Locker `kong:"-"`
	// Purchase, if set, takes the place of the service's, so that another design
	// can be measured on the same server.
	Purchase graph.PurchaseFunc `kong:"-"`
}

// ParseConfig returns the settings of `voucherd serve` with the given flags.
// It ignores the environment.
func ParseConfig(flags ...string) (Config, error) {
	var config Config
	parser, err := kong.New(&config, WordFlags)
	if err == nil {
		_, err = parser.Parse(flags)
	}
	return config, err
}

// WordFlags lets a flag of type "word" be given in any letter case.
var WordFlags = kong.NamedMapper("word", kong.MapperFunc(func(ctx *kong.DecodeContext, target reflect.Value) error {
	var word string
	err := ctx.Scan.PopValueInto("word", &word)
	target.SetString(strings.ToLower(strings.TrimSpace(word)))
	return err
}))

func (c Config) check() error {
	var problems []error
	require := func(ok bool, flag, rule string) {
		if !ok {
			problems = append(problems, fmt.Errorf("%s: %s", flag, rule))
		}
	}
	require(c.Listen != "", "--listen", "must be an address such as 127.0.0.1:8081")
	require(c.DatabasePool >= 2, "--database-pool", "must be at least 2")
	require(c.LockTTL >= time.Second, "--lock-ttl", "must be at least 1s")
	require(c.LockWait >= 0 && c.LockWait <= maxLockWait, "--lock-wait", "must be from 0 to "+maxLockWait.String())
	require(c.UserRate >= 0, "--user-rate", "must not be negative")
	require(c.Queue >= 2, "--queue", "must be at least 2")
	require(c.MaxConnections >= 1, "--max-connections", "must be at least 1")
	require(c.subscriptions() >= 0 && c.subscriptions() < max(1, c.MaxConnections), "--max-subscriptions", "must be at least 0 and below --max-connections")
	require(c.DrainDelay >= 0, "--drain-delay", "must not be negative")
	require(allOrNone(c.JWKSURL, c.JWTIssuer, c.JWTAudience), "--jwks-url, --jwt-issuer and --jwt-audience", "set all three or none")
	require(allOrNone(c.WebhookURL, c.WebhookSecret), "--webhook-url and --webhook-secret", "set both or neither")
	return errors.Join(problems...)
}

func (c Config) subscriptions() int {
	if c.MaxSubscriptions == nil {
		return max(0, c.MaxConnections/2)
	}
	return *c.MaxSubscriptions
}

func (c Config) sellsWithoutLock() bool { return c.LockOutage == "continue" }

func allOrNone(values ...string) bool { return !slices.Contains(values, "") || cmp.Or(values...) == "" }

// maxLockWait keeps a whole purchase inside the HTTP server's time limits.
const maxLockWait = 10 * time.Second
