package clienttest

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/voucherd/voucherd/internal/auth"
	"github.com/voucherd/voucherd/internal/console"
	"github.com/voucherd/voucherd/internal/testenv"
	"github.com/voucherd/voucherd/service"
	"github.com/voucherd/voucherd/service/access"
)

const markup = `<img src=x onerror="alert(1)"> & <b>Tea</b>`

// The subtests take turns, since only one tab can have the keyboard.
func TestInABrowser(t *testing.T) {
	t.Parallel()
	b := startBrowser(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, *tab)
	}{
		{"signing in says what is wrong with a token", testSignIn},
		{"each role is offered only its pages", testRoles},
		{"an admin creates, edits, pauses, restocks and watches a sale", testSale},
		{"a sale is polled when no subscription is free, and an outage shows", testFallbacks},
		{"support finds and cancels an order, and payments records the refund", testOrders},
		{"a cashier redeems a code on a phone, through a lost reply", testRedeem},
		{"prices and counts are read as people type them", testNumbers},
		{"orders per second follow the stock", testHistory},
		{"the demo's links buy, subscribe and start a drop", testDemo},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, b.newTab(t)) })
	}
}

func (p *tab) signIn(r *replica, caller access.Caller, page string) *tab {
	p.t.Helper()
	return p.open("about:blank").open(console.Link(r.URL, tokenOf(caller), page)).see(caller.ID + " · ")
}

func testSignIn(t *testing.T, p *tab) {
	r := startReplica(t, sqlite(t))
	p.open(r.URL + "/console/").see("Staff token")
	forged := must(auth.Sign([]byte(secret+"x"), admin, time.Hour))
	for token, message := range map[string]string{
		"hello":                           "This is not a token",
		tokenOf(access.Caller{ID: "ann"}): "no staff role",
		forged:                            "signature does not match",
	} {
		p.fill("Staff token", token).press("\r").see(message)
	}
	p.fill("Staff token", " Bearer "+tokenOf(admin)+" ").press("\r").see("No sales yet")
	p.do(chromedp.Reload()).see("No sales yet").choose("Sign out").see("Staff token")
	if kept := p.eval("sessionStorage.length + localStorage.length"); kept != "0" {
		t.Errorf("%s things are stored after signing out", kept)
	}
	p.open("about:blank").open(console.Link(r.URL, forged, "/sales")).see("You were signed out: token's signature")
	if address := p.eval("location.href"); address != r.URL+"/console#/sales" {
		t.Errorf("the address is %s", address)
	}
}

func testRoles(t *testing.T, p *tab) {
	r := startReplica(t, sqlite(t))
	r.create("tea", service.NewVoucher{TotalStock: 1})
	for role, want := range map[access.Roles]string{
		access.Admin: "Sales,Orders,Refunds,Redeem", access.Support: "Sales,Orders,Refunds", access.Payments: "Refunds", access.Cashier: "Redeem",
	} {
		p.signIn(r, access.Caller{ID: "李雷", Roles: role}, "")
		if got := p.eval(`[...document.querySelectorAll("nav a")].map(a => a.textContent)`); got != want {
			t.Errorf("%s is offered %s, want %s", role.Names(), got, want)
		}
	}
	p.signIn(r, access.Caller{ID: "sam", Roles: access.Support}, "/sales/tea").see("Units left").lack("Pause", "Restock", "Edit")
	p.eval(`location.hash = "#/new-sale"`)
	p.see("Your role cannot open this page").eval(`location.hash = "#/sales/none"`)
	p.see("There is no such sale")
}

func testSale(t *testing.T, p *tab) {
	r := startReplica(t, sqlite(t))
	p.signIn(r, admin, "").choose("New sale").see("Times, in Europe/Berlin")
	p.fill("Title", markup, "Id", "no spaces", "Price", "1 250,5", "Currency", "iqd", "Units", "1,000", "Starts", "2100-03-28T02:30").
		see("IQD 1,250.500").choose("Create sale").see("The clocks skip this time")
	p.fill("Starts", "").press("070721001000A").see("10:00 AM GMT+2").choose("Create sale").
		await(`document.activeElement.name === "id" && document.activeElement.ariaInvalid`)
	p.fill("Id", "tea").press("\r").see("Not started", "Starts in", markup, "1,000 of 1,000")
	v := r.voucher("tea")
	if *v.Price() != (service.Money{Amount: 1250500, Currency: "IQD"}) || !v.StartsAt.Equal(time.Date(2100, 7, 7, 8, 0, 0, 0, time.UTC)) ||
		v.Title != markup || *v.PaymentWindowSeconds != 900 {
		t.Errorf("the sale is %v", v.Voucher)
	}

	p.choose("Edit").see("Orders already made")
	r.edit("tea", service.VoucherEdit{Title: to("A colleague's title")})
	p.fill("Starts", "2020-01-01T00:00", "Minutes to pay", "").choose("Save changes").see("On sale", "A colleague's title", "Time to pay No limit", "Live")

	for i := range 3 {
		r.buy(strconv.Itoa(i), "tea")
	}
	p.see("997 of 1,000", "Taken 3").await(`document.querySelector(".chart .bars")?.getBBox().height > 0`)
	p.choose("Restock").press("2\r").see("must be at least 3").fill("Units in all", "3").press("\r").see("Sold out", "0 of 3")
	p.choose("Pause").see("Paused").choose("Resume").see("Sold out")
	p.choose("Restock").press(kb.Escape).await(`!document.querySelector("dialog") && document.activeElement.textContent === "Restock"`)
}

func testFallbacks(t *testing.T, p *tab) {
	link := testenv.Proxy(t, testenv.Postgres(t))
	r := startReplica(t, link.URL, "--max-subscriptions=0")
	r.create("tea", service.NewVoucher{TotalStock: 5})
	p.signIn(r, admin, "/sales/tea").see("Updating every second")
	r.buy("ann", "tea")
	p.see("4 of 5")
	link.Cut()
	p.see("Not updating").choose("Refunds").see("This could not be loaded", "The database did not answer")
	link.Heal()
	r.voucher("tea")
	p.choose("Try again").see("No refunds are due")
}

func testOrders(t *testing.T, p *tab) {
	r := startReplica(t, sqlite(t))
	price := service.Money{Amount: 1999, Currency: "USD"}
	r.create("tea", service.NewVoucher{Title: markup, TotalStock: 30, Price: &price})
	paid := r.buy("ann", "tea")
	persist(t, func() (*service.Payment, error) {
		return r.Service.ConfirmPayment(t.Context(), admin, paid.ID, "pay-1", price)
	})
	for i := range 20 {
		r.buy("buyer-"+strconv.Itoa(i), "tea")
	}

	p.signIn(r, access.Caller{ID: "sam", Roles: access.Support}, "/orders").see("buyer-0", markup).lack(" ann ").choose("Show more").see(" ann ")
	for key, value := range map[string]string{"userId": "ann", "id": " " + paid.ID, "paymentReference": "pay-1", "code": strings.ToLower(r.buy("ann", "tea").Code)} {
		p.fill("Find by", "userId", "Value", "nobody").press("\r").see("No order matches")
		p.fill("Find by", key, "Value", value).press("\r").see(" ann ").lack("buyer-")
	}
	p.choose(paid.ID[28:]).see("Purchased", "Paid $19.99").choose("Cancel order").press(markup + "!\r")
	p.see("Refund due $19.99", "by sam "+markup+"!").lack("Cancel order").choose("Refunds").see("pay-1 $19.99").lack("Mark refunded")

	p.signIn(r, access.Caller{ID: "pat", Roles: access.Payments}, "").choose("Mark refunded").choose("Record refund").see("No refunds are due")
}

func testRedeem(t *testing.T, p *tab) {
	r := startReplica(t, sqlite(t))
	r.create("tea", service.NewVoucher{Title: strings.Repeat("Tea", 60), TotalStock: 1, ShopID: new("shop-1")})
	bought := r.buy("ann", "tea")
	p.do(chromedp.EmulateViewport(320, 568)).signIn(r, access.Caller{ID: "till", Roles: access.Cashier, Shop: "shop-1"}, "").see("Shop shop-1")
	// A code scanned after a valid one is checked, and its Enter does not redeem the first.
	p.press(bought.Code + "\r").see("Valid, and not yet used").press("WRONG\r").await(`document.querySelector(".verdict:not(.info)")`).lack("Redeemed")
	p.see("No such code").press(strings.ToLower(bought.Code) + "\r").see("Valid, and not yet used")
	if width := p.eval("document.documentElement.scrollWidth"); must(strconv.Atoi(width)) > 320 {
		t.Errorf("the page is %s pixels wide", width)
	}
	p.eval(`((real) => fetch = async (...request) => { fetch = real; await real(...request); throw new TypeError("lost"); })(fetch)`)
	p.press("\r").see("It is safe to try again").press("\r").see("Redeemed").press("\r").see("Already used", "Cashier till")

	p.signIn(r, admin, "/orders/"+bought.ID).choose("Undo redemption").press("Wrong table\r").see("Redemption undone", "Wrong table")
}

func testNumbers(t *testing.T, p *tab) {
	p.open(startReplica(t, sqlite(t)).URL + "/console").see("Staff token")
	const parse = `import("./console/numbers.js").then(n => n.parseMoney(%s, %s, %s).amount).catch(e => e.message)`
	for _, c := range []struct{ typed, currency, usualMark, want string }{
		{"19.99", "USD", ".", "1999"}, {"19,99", "USD", ".", "1999"}, {" $ 19.9 ", "USD", ".", "1990"}, {".5", "USD", ".", "50"},
		{"20.", "USD", ".", "2000"}, {"1,299", "USD", ".", "129900"}, {"1,299.00 usd", "USD", ".", "129900"}, {"１９。９９", "CNY", ".", "1999"},
		{"1.299,50 €", "EUR", ".", "129950"}, {"1.299", "EUR", ",", "129900"}, {"1\u202f299,5", "EUR", ",", "129950"}, {"1'299.50", "CHF", ".", "129950"},
		{"1,23,456", "INR", ".", "12345600"}, {"￥1,200", "JPY", ".", "1200"}, {"50.000", "VND", ".", "50000"}, {"1200.00", "JPY", ".", "1200"},
		{"1.250", "KWD", ".", "1250"}, {"0,250", "KWD", ".", "250"}, {"1,000.250", "KWD", ".", "1000250"}, {"1,000,250", "KWD", ".", "1000250000"},
		{"15000", "IDR", ".", "1500000"}, {"1", "IQD", ".", "1000"}, {"90071992547409.91", "USD", ".", "9007199254740991"},

		{"1.299", "USD", ".", "USD has 2 decimals. For a whole amount, enter 1299."},
		{"1,250", "KWD", ".", "“1,250” is ambiguous: enter 1250 or 1.250."},
		{"1000,000", "KWD", ".", "“1000,000” is ambiguous: enter 1000000 or 1000.000."},
		{"1000.000", "VND", ".", "VND has no decimals."}, {"1500,000", "IDR", ".", "IDR has 2 decimals."},
		{"1,0000", "CNY", ".", "CNY has 2 decimals."}, {"10k", "MMK", ".", "Enter an amount in MMK, such as 19.90."},
		{"0.001", "USD", ".", "USD has 2 decimals."}, {"12.5", "JPY", ".", "JPY has no decimals."},
		{"90071992547409.92", "USD", ".", "This amount is too large."},
	} {
		if got := p.eval(parse, c.typed, c.currency, c.usualMark); got != c.want {
			t.Errorf("%q in %s gives %q, want %q", c.typed, c.currency, got, c.want)
		}
	}
	for _, typed := range []string{"-5", "€5", "1e3", "1.2.3", "1,299,00", "12 34", "$", ".", "free"} {
		if got := p.eval(parse, typed, "USD", "."); got != "Enter an amount in USD, such as 19.90." {
			t.Errorf("%q in USD gives %q", typed, got)
		}
	}
	// What the edit form shows is read back as it was, in every currency.
	if wrong := p.eval(`Promise.all([import("./console/numbers.js"), import("./console/currencies.js")]).then(([n, {minorDigits}]) =>
		Object.keys(minorDigits).filter(currency => [".", ","].some(mark => [1, 1250, 123456, 2 ** 53 - 1].some(amount =>
			n.parseMoney(n.decimal({amount, currency}, mark), currency, mark).amount !== amount))))`); wrong != "" {
		t.Errorf("amounts change in %s", wrong)
	}
	if got := p.eval(`import("./console/numbers.js").then(n => ["10 000", "10,000", "５", "1.5", "-1", ""].map(typed => {
		try { return n.parseCount(typed) } catch { return "no" } }))`); got != "10000,10000,5,no,no,no" {
		t.Errorf("counts are read as %s", got)
	}
}

func testHistory(t *testing.T, p *tab) {
	p.open(startReplica(t, sqlite(t)).URL + "/console").see("Staff token")
	got := p.eval(`import("./console/history.js").then(({SaleHistory}) => {
		const history = new SaleHistory();
		for (const [at, stock, totalStock, afterGap] of [
			[1000, 90, 100, true], // what was sold before the page opened is not counted
			[5500, 80, 100], [5750, 70, 100],
			[6500, 970, 1000], [7000, 975, 1000], // nor is a restock or a return
			[9000, 875, 1000, true],
		]) history.record({stock, totalStock}, afterGap, at);
		return JSON.stringify([...history.orders, history.peak, history.rate(9500)]);
	})`)
	if want := "[[5,20],[7,50],[8,50],50,50]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestConsoleFilesHaveAStrictPolicyAndTheirOwnType(t *testing.T) {
	t.Parallel()
	r := startReplica(t, sqlite(t))
	for path, want := range map[string]string{
		"": "text/html", "/main.js": "text/javascript", "/views/sale.js": "text/javascript", "/currencies.js": "text/javascript", "/theme.css": "text/css",
		"/views": "", "/none.js": "", "/..%2fconsole.go": "",
	} {
		response, err := http.Get(r.URL + "/console" + path)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		policy := response.Header.Get("Content-Security-Policy")
		switch {
		case want == "" && response.StatusCode == http.StatusNotFound:
		case want != "" && strings.HasPrefix(response.Header.Get("Content-Type"), want) &&
			strings.HasPrefix(policy, "default-src 'none'") && !strings.Contains(policy, "unsafe"):
		default:
			t.Errorf("/console%s gives %s with %v", path, response.Status, response.Header)
		}
	}
}
