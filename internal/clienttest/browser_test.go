package clienttest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

var browsers = []string{
	"chromium", "chromium-browser", "google-chrome",
	"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
}

// A browser is one process, which subtests share.
type browser struct{ ctx context.Context }

func startBrowser(t *testing.T) browser {
	for _, name := range browsers {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
			chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true),
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
		ctx, release := chromedp.NewExecAllocator(context.Background(), options...)
		t.Cleanup(release)
		ctx, quit := chromedp.NewContext(ctx)
		t.Cleanup(quit)
		if err := chromedp.Do(ctx); err != nil {
			t.Fatal(err)
		}
		return browser{ctx}
	}
	missing(t, "Chromium or Chrome")
	return browser{}
}

// A tab is in Berlin, and fails its test on an uncaught exception or a breach of the page's policy.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func (b browser) newTab(t *testing.T) *tab {
	var listening sync.WaitGroup
	t.Cleanup(listening.Wait)
	ctx, closeTab := chromedp.NewContext(b.ctx)
	t.Cleanup(closeTab)
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.IsException() || m.Source == "security" {
				t.Errorf("the page reports %s", m)
			}
		}
	})
	must(chromedp.Call(ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Europe/Berlin"}))
	must(chromedp.Call(ctx, emulation.SetLocaleOverride, emulation.SetLocaleOverrideParams{Locale: "en-US"}))
	return &tab{t, ctx}
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) *tab {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		p.t.Fatalf("%v; the page says:\n%s", err, p.text())
	}
	return p
}

func (p *tab) open(link string) *tab { p.t.Helper(); return p.do(chromedp.Navigate(link)) }

// press sends keys to whatever has the focus. chromedp.KeyEvent would send a key's
// character as an event of its own, so Enter on a link could also submit the next page's form.
func (p *tab) press(keys string) *tab {
	p.t.Helper()
	return p.do(chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		for _, key := range keys {
			events := kb.Encode(key)
			down, up := events[0], events[len(events)-1]
			down.Text = events[1].Text // the character, if there is one
			for _, event := range []*input.DispatchKeyEventParams{down, up} {
				if _, err := cdp.Call(ctx, target, input.DispatchKeyEvent, *event); err != nil {
					return err
				}
			}
		}
		return nil
	}))
}

// eval returns the value of an expression as text. Its %s stand for the arguments, as JSON.
func (p *tab) eval(expression string, arguments ...string) string {
	p.t.Helper()
	for _, argument := range arguments {
		expression = strings.Replace(expression, "%s", string(must(json.Marshal(argument))), 1)
	}
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[string](fmt.Sprintf("(async () => String(await (%s)))()", expression), chromedp.EvalAwaitPromise))
	if err != nil {
		p.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

func (p *tab) text() string { return p.eval(`document.body.innerText.replace(/\s+/g, " ")`) }

func (p *tab) await(condition string, arguments ...string) *tab {
	p.t.Helper()
	for deadline := time.Now().Add(patience); p.eval("!!("+condition+")", arguments...) != "true"; time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("gave up on %s with %q; the page says:\n%s", condition, arguments, p.text())
		}
	}
	return p
}

func (p *tab) see(texts ...string) *tab {
	p.t.Helper()
	for _, text := range texts {
		p.await(`document.body.innerText.replace(/\s+/g, " ").includes(%s)`, text)
	}
	return p
}

func (p *tab) lack(texts ...string) *tab {
	p.t.Helper()
	for _, text := range texts {
		if all := p.text(); strings.Contains(all, text) {
			p.t.Errorf("the page has %q:\n%s", text, all)
		}
	}
	return p
}

// choose presses Enter on the last link or button with the text, so one that the keyboard cannot reach fails.
func (p *tab) choose(text string) *tab {
	p.t.Helper()
	return p.await(`[...document.querySelectorAll("a, button")].filter(e => e.textContent.includes(%s)).slice(-1)
		.some(e => (e.focus(), e.tabIndex >= 0 && document.activeElement === e))`, text).press("\r")
}

// fill sets the fields with the given labels, and leaves the focus on the last.
func (p *tab) fill(labelsAndValues ...string) *tab {
	p.t.Helper()
	for i := 0; i < len(labelsAndValues); i += 2 {
		p.await(`[...document.querySelectorAll("label")].filter(l => l.textContent === %s).slice(0, 1).some(({control}) =>
			(control.focus(), control.value = %s, control.dispatchEvent(new Event("input", {bubbles: true}))))`, labelsAndValues[i:i+2]...)
	}
	return p
}
