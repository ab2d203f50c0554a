package scalar

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestTimeInAnyZoneComesBackAsTheSameInstantInUTC(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		instant := time.Unix(0, rapid.Int64Min(0).Draw(t, "instant"))
		text := instant.In(time.FixedZone("", 900*rapid.IntRange(-48, 56).Draw(t, "quarter hours"))).Format(time.RFC3339Nano)
		typed := rapid.SampledFrom([]string{text, strings.ToLower(text), " " + strings.Replace(text, "T", " ", 1) + "\n"}).Draw(t, "typed")
		read, err := UnmarshalTime(typed)
		var written strings.Builder
		MarshalTime(read).MarshalGQL(&written)
		if want := `"` + instant.UTC().Format(time.RFC3339Nano) + `"`; err != nil || written.String() != want {
			t.Fatalf("got %s and %v, want %s", written.String(), err, want)
		}
	})
}

func TestWhatIsNotAnInstantIsRefusedWithItsCause(t *testing.T) {
	for value, cause := range map[any]string{
		"2030-01-31T10:00:00": "has no offset", "2030-01-31 10:00:00": "has no offset",
		"2030-01-31": "RFC 3339", "2030-02-30T10:00:00Z": "RFC 3339", "": "RFC 3339", int64(1893456000): "RFC 3339",
	} {
		if _, err := UnmarshalTime(value); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%v: got %v, want %q", value, err, cause)
		}
	}
}

func TestAmountIsAWholeNumberAndNothingElse(t *testing.T) {
	for _, value := range []any{int64(1<<53 - 1), json.Number("9007199254740991")} {
		if got, err := UnmarshalAmount(value); got != 1<<53-1 || err != nil {
			t.Errorf("%#v reads as %d, %v", value, got, err)
		}
	}
	for _, value := range []any{19.99, 20.0, json.Number("20.00"), json.Number("99999999999999999999"), "1999", true} {
		if got, err := UnmarshalAmount(value); err == nil {
			t.Errorf("%#v reads as %d", value, got)
		}
	}
}
