package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/voucherd/voucherd/internal/app"
	"github.com/voucherd/voucherd/internal/auth"
	"github.com/voucherd/voucherd/internal/console"
	"github.com/voucherd/voucherd/internal/httpserver"
	"github.com/voucherd/voucherd/service"
	"github.com/voucherd/voucherd/service/access"
)

// demoCommand reads none of serve's variables, so it cannot touch a real database.
type demoCommand struct {
	Port uint16 `default:"8081" help:"Port on 127.0.0.1. 0 picks a free one."`
}

var demoVouchers = []service.NewVoucher{
	{
		ID: new("demo"), Title: "Lunch for half price", TotalStock: 100, PerUserLimit: 1, PaymentWindowSeconds: new(900),
		Price: &service.Money{Amount: 1000, Currency: "USD"}, FaceValue: &service.Money{Amount: 2000, Currency: "USD"},
	}, {
		ID: new("drop"), Title: "Two cinema tickets for $5", TotalStock: 5000, PerUserLimit: 1, PaymentWindowSeconds: new(900),
		Price: &service.Money{Amount: 500, Currency: "USD"}, FaceValue: &service.Money{Amount: 3000, Currency: "USD"},
		Description: new("A crowd arrives each time this goes on sale. Resume it, pause it, restock it."), Paused: true,
	},
}

const demoPurchase = `mutation Buy {
  purchaseVoucher(voucherId: "demo") {
    outcome
    message
    order { id status payBy voucher { title stock } }
  }
}`

const demoOrders = `query Orders {
  voucher(id: "demo") { status stock heldStock }
  orders(voucherId: "demo") {
    nodes { id userId status events { kind at } }
  }
}`

const demoWelcome = `voucherd is selling 100 units of the voucher "demo". Ctrl-C stops it and deletes its data.

Buy one from another terminal:

  curl %[1]s/graphql -H 'Content-Type: application/json' -H 'Authorization: Bearer %[2]s' -d '{"query":"mutation { purchaseVoucher(voucherId: \"demo\") { outcome message order { id status } } }"}'

Or open GraphiQL as another buyer, and press the run button:

  %[3]s

See the orders in GraphiQL as an admin:

  %[4]s

To watch a drop, open the console and press Resume. A crowd will rush the 5,000 units of "drop":

  %[5]s

`

func (c *demoCommand) Run(ctx context.Context, t terminal) error {
	folder, err := os.MkdirTemp("", "voucherd-demo-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }()

	secret := rand.Text() + rand.Text()
	config, err := app.ParseConfig("--log-level=warn", "--jwt-secret="+secret,
		fmt.Sprintf("--listen=127.0.0.1:%d", c.Port), "--database=sqlite:"+filepath.Join(folder, "demo.db"))
	if err != nil {
		return err
	}
	server, err := app.Open(ctx, config, t.err)
	if listening, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("--port: %w; try --port 0", listening)
	}
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if err = welcome(ctx, server, []byte(secret), t); err != nil {
		stop()
	}
	var crowds errgroup.Group
	crowds.Go(func() error { return sendCrowds(ctx, server, []byte(secret), "drop") })
	err = errors.Join(err, server.Run(ctx))
	stop()
	return errors.Join(err, crowds.Wait())
}

func welcome(ctx context.Context, server *app.App, secret []byte, t terminal) error {
	admin := access.Caller{ID: "demo-admin", Roles: access.Admin}
	var err error
	for _, voucher := range demoVouchers {
		if _, err = server.Service.CreateVoucher(ctx, admin, voucher); err != nil {
			return err
		}
	}
	var tokens [3]string
	for i, caller := range []access.Caller{{ID: "buyer-1"}, {ID: "buyer-2"}, admin} {
		if tokens[i], err = auth.Sign(secret, caller, 24*time.Hour); err != nil {
			return err
		}
	}
	_, err = fmt.Fprintf(t.out, demoWelcome, server.URL, tokens[0],
		httpserver.GraphiQLLink(server.URL, tokens[1], demoPurchase), httpserver.GraphiQLLink(server.URL, tokens[2], demoOrders),
		console.Link(server.URL, tokens[2], "/sales/drop"))
	return err
}
