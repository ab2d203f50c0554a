package service

import (
	"math/big"
	"strings"

	"github.com/bojanz/currency"
)

// MaxAmount is the largest whole number that every JSON reader keeps exactly.
const MaxAmount = 1<<53 - 1

// Money is an amount in a currency's minor units: 1999 USD is $19.99.
type Money struct {
	Amount   int64
	Currency string
}

// Decimal writes an amount of minor units in major units, as in "19.99".
func Decimal(amount *big.Int, currencyCode string) string {
	digits, _ := currency.GetDigits(currencyCode)
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(digits)), nil)
	return new(big.Rat).SetFrac(amount, unit).FloatString(int(digits))
}

// storedMoney reads a pair of columns, where no currency means no amount.
func storedMoney(amount int64, currencyCode string) *Money {
	if currencyCode == "" {
		return nil
	}
	return &Money{Amount: amount, Currency: currencyCode}
}

// money returns the zero Money for nil.
func (v *validation) money(field string, value *Money) Money {
	if value == nil {
		return Money{}
	}
	clean := Money{Amount: value.Amount, Currency: strings.ToUpper(strings.TrimSpace(value.Currency))}
	if clean.Amount < 0 || clean.Amount > MaxAmount {
		v.fail(field+".amount", "must be from 0 to %d", int64(MaxAmount))
	}
	if _, known := currency.GetNumericCode(clean.Currency); !known {
		v.fail(field+".currency", "must be an ISO 4217 code such as USD or CNY, and %.16q is not one", value.Currency)
	}
	return clean
}

// price is money, except that an amount of zero is no price at all.
func (v *validation) price(field string, value *Money) Money {
	if clean := v.money(field, value); clean.Amount != 0 {
		return clean
	}
	return Money{}
}
