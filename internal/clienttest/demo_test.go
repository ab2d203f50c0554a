package clienttest

import (
	"context"
	"io"
	"mime"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/chromedp"

	"github.com/voucherd/voucherd/internal/cli"
	"github.com/voucherd/voucherd/internal/httpserver"
)

// startDemo returns the links that `voucherd demo` prints.
func startDemo(t *testing.T) []string {
	printed, out := io.Pipe()
	status := make(chan int, 1)
	go func() {
		status <- cli.Run(t.Context(), []string{"demo", "--port=0"}, out, os.Stderr)
		_ = out.Close()
	}()
	t.Cleanup(func() {
		if got := <-status; got != 0 {
			t.Errorf("demo exited with %d", got)
		}
	})
	welcome := make([]byte, 1<<16)
	welcome = welcome[:must(printed.Read(welcome))]
	return regexp.MustCompile(`http://\S+#\S+`).FindAllString(string(welcome), -1)
}

// standInForCDN answers from npm's packages. The page's integrity hashes prove them the same.
func (p *tab) standInForCDN() {
	const cdn, folder = "https://cdn.jsdelivr.net", "../../.tools/cdn"
	if _, err := os.Stat(folder); err != nil {
		missing(p.t, "GraphiQL")
	}
	ctx, stop := context.WithCancel(p.ctx)
	p.t.Cleanup(stop)
	requests := chromedp.Events(ctx, fetch.RequestPaused)
	must(chromedp.Call(ctx, fetch.Enable, fetch.EnableParams{Patterns: []*fetch.RequestPattern{{URLPattern: cdn + "/*"}}}))
	go func() {
		for paused, err := range requests {
			if err != nil {
				return
			}
			// A missing file or a failed answer shows as a page that does not load.
			body, _ := os.ReadFile(folder + strings.TrimPrefix(paused.Request.URL, cdn))
			_, _ = chromedp.Call(ctx, fetch.FulfillRequest, fetch.FulfillRequestParams{
				RequestID: paused.RequestID, ResponseCode: 200, Body: body,
				ResponseHeaders: []*fetch.HeaderEntry{
					{Name: "Content-Type", Value: mime.TypeByExtension(path.Ext(paused.Request.URL))},
					{Name: "Access-Control-Allow-Origin", Value: "*"},
				},
			})
		}
	}()
}

func (p *tab) runInGraphiQL(link, query string) *tab {
	p.t.Helper()
	return p.open("about:blank").open(link).see(query).do(chromedp.Click(chromedp.CSS(".graphiql-execute-button")))
}

func testDemo(t *testing.T, p *tab) {
	links := startDemo(t)
	if len(links) != 3 {
		t.Fatalf("demo prints %d links, want 3", len(links))
	}
	buy, orders, console := links[0], links[1], links[2]
	base, _, _ := strings.Cut(buy, "/#")
	p.do(chromedp.EmulateViewport(1200, 1000)).open(buy).see("GraphiQL could not be loaded")

	p.open("about:blank").open(console).see("5,000 of 5,000", "Live").choose("Resume").
		await(`!document.body.innerText.includes("5,000 of")`).choose("Pause").see("Paused")

	p.standInForCDN()
	p.runInGraphiQL(buy, "mutation Buy").see(`"outcome": "PURCHASED"`)
	p.runInGraphiQL(orders, "query Orders").see(`"userId": "buyer-2"`)
	p.runInGraphiQL(httpserver.GraphiQLLink(base, "", `subscription { voucherChanged(id: "demo") { stock } }`), "voucherChanged").see(`"stock": 99`)
}
