package service

import (
	"math/big"
	"testing"
)

func TestDecimalHasTheCurrencysOwnDigits(t *testing.T) {
	for amount, want := range map[Money]string{
		{1999, "USD"}: "19.99", {5, "CNY"}: "0.05", {1999, "JPY"}: "1999", {1999, "KWD"}: "1.999", {MaxAmount, "USD"}: "90071992547409.91",
		// ISO 4217 gives these digits that everyday use leaves out.
		{1999, "IDR"}: "19.99", {1999, "HUF"}: "19.99", {1999, "IQD"}: "1.999", {1999, "RSD"}: "19.99",
	} {
		if got := Decimal(big.NewInt(amount.Amount), amount.Currency); got != want {
			t.Errorf("%v is written %s, want %s", amount, got, want)
		}
	}
}
