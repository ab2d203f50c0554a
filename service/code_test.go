package service

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestCodeSurvivesAnyWayOfTypingIt(t *testing.T) {
	lookLike := map[rune][]string{'0': {"O", "o"}, '1': {"I", "i", "l", "L"}}
	rapid.Check(t, func(t *rapid.T) {
		bits := rapid.Int64Range(0, 1<<60-1).Draw(t, "bits")
		var typed strings.Builder
		for _, r := range strings.ReplaceAll(formatCode(bits), "-", "") {
			fullWidth := string(r - '0' + '０')
			typed.WriteString(rapid.SampledFrom(append([]string{string(r), strings.ToLower(string(r)), fullWidth}, lookLike[r]...)).Draw(t, "character"))
			typed.WriteString(rapid.SampledFrom([]string{"", " ", "-", "–", "－", "\u3000", "\u200b", "\r\n"}).Draw(t, "gap"))
		}
		if got, ok := parseCode(typed.String()); !ok || got != bits {
			t.Fatalf("%q reads as %s, %t; want %s", typed.String(), formatCode(got), ok, formatCode(bits))
		}
	})
}

func TestWhatIsNotACodeIsRefused(t *testing.T) {
	for _, text := range []string{"", "0000-0000-000", "0000-0000-00000", "0000-0000-000U", "0000-0000-000券", "0000-0000-000\xff"} {
		if _, ok := parseCode(text); ok {
			t.Errorf("%q reads as a code", text)
		}
	}
}

func TestNewCodesVaryInAllSixtyBits(t *testing.T) {
	var ones, zeros int64
	for range 200 {
		bits := newCode()
		ones, zeros = ones|bits, zeros|^bits
	}
	if ones != 1<<60-1 || zeros != -1 {
		t.Errorf("bits ever set: %x; ever clear: %x", ones, zeros)
	}
}
