package eventcsv

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/service"
)

func TestFileIsMarkedAsUTF8AndQuotesItsCells(t *testing.T) {
	var file strings.Builder
	w, err := NewWriter(&file, time.FixedZone("", 8*60*60))
	if err != nil {
		t.Fatal(err)
	}
	err = w.Write([]*service.Event{{
		Kind: "PURCHASED", At: time.Unix(0, 1000), VoucherTitle: `火锅, "半价"`,
		Order: &service.Order{Order: &ent.Order{VoucherID: "-v", UserID: "ann"}, Voucher: &service.Voucher{Voucher: &ent.Voucher{}}},
	}})
	const id = "00000000-0000-0000-0000-000000000000"
	want := "\xef\xbb\xbftime,event_id,kind,order_id,voucher_id,voucher_title,shop_id,user_id,amount,currency,payment_reference\r\n" +
		"1970-01-01T08:00:00.000001+08:00," + id + ",PURCHASED," + id + `,'-v,"火锅, ""半价""",,ann,,,` + "\r\n"
	if err != nil || file.String() != want {
		t.Errorf("got %q and %v, want %q", file.String(), err, want)
	}
}

func TestOnlyWhatASpreadsheetWouldChangeIsMarked(t *testing.T) {
	for _, value := range []string{"=1+1", "+8613800000000", "-x", "@SUM(A1)", " =1", "＝1", "'tis", "007", "123456789012", "12e3", "1.50", "11-11", "1/2", "10:30", "50%"} {
		if got := text(value); got != "'"+value {
			t.Errorf("%q is written %q", value, got)
		}
	}
	for _, value := range []string{"", "0", "13800000000", "ann@example.com", "a=b", "2 for 1", "双11", "tea; cake"} {
		if got := text(value); got != value {
			t.Errorf("%q is written %q", value, got)
		}
	}
}

func TestNoCellStartsAFormulaAndEveryValueCanBeRestored(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringOf(rapid.RuneFrom([]rune("=+-@＝'\"; \u3000a10"))).Draw(t, "value")
		written := text(value)
		for cell := range strings.SplitSeq(written, ";") {
			if strings.IndexAny(strings.TrimLeft(cell, "\" \u3000"), "=+-@＝") == 0 {
				t.Fatalf("%q has the formula %q", written, cell)
			}
		}
		if restored := strings.ReplaceAll(strings.TrimPrefix(written, "'"), ";'", ";"); restored != value {
			t.Fatalf("%q is restored as %q", written, restored)
		}
	})
}
