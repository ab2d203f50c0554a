package service

import (
	"crypto/rand"
	"encoding/binary"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// A redemption code is 60 random bits, written as twelve characters of
// Crockford's base 32, which has no I, L, O or U to mishear or misread.
const (
	codeAlphabet = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
	codeLength   = 12
)

func newCode() int64 {
	var bytes [8]byte
	rand.Read(bytes[:])
	return int64(binary.BigEndian.Uint64(bytes[:]) >> (64 - 5*codeLength))
}

// formatCode writes a code as XXXX-XXXX-XXXX.
func formatCode(bits int64) string {
	var text strings.Builder
	for i := range codeLength {
		if i > 0 && i%4 == 0 {
			text.WriteByte('-')
		}
		text.WriteByte(codeAlphabet[bits>>(5*(codeLength-1-i))&31])
	}
	return text.String()
}

var lookAlikes = strings.NewReplacer("O", "0", "I", "1", "L", "1")

// parseCode reads a code as people type it: in any case, with any spaces and
// dashes, with look-alike letters, or in the full width of an East Asian keyboard.
func parseCode(text string) (bits int64, ok bool) {
	length := 0
	for _, r := range lookAlikes.Replace(strings.ToUpper(width.Fold.String(text))) {
		if unicode.In(r, unicode.White_Space, unicode.Dash, unicode.Cf) {
			continue
		}
		digit := strings.IndexRune(codeAlphabet, r)
		if length++; digit < 0 || length > codeLength {
			return 0, false
		}
		bits = bits<<5 | int64(digit)
	}
	return bits, length == codeLength
}
