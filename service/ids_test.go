package service

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"pgregory.net/rapid"
)

func drawTime(t *rapid.T) time.Time {
	return time.UnixMicro(rapid.Int64Range(0, noon.AddDate(1000, 0, 0).UnixMicro()).Draw(t, "time")).UTC()
}

func TestIDsSortByTimeAndThenByOrderOfMaking(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first := &moment{now: drawTime(t), ids: rapid.Uint16Range(0, 3*batchSize).Draw(t, "made before")}
		later := &moment{now: first.now.Add(time.Duration(rapid.IntRange(1, 2000).Draw(t, "gap")) * time.Microsecond)}
		ids := []uuid.UUID{first.newID(), first.newID(), later.newID()}
		if texts := uuid.UUIDs(ids).Strings(); !slices.IsSorted(texts) || ids[0].Version() != 7 || ids[0].Variant() != uuid.RFC4122 {
			t.Fatalf("got %v", texts)
		}
		if unpacked := unpackIDs(packIDs(ids, func(id uuid.UUID) uuid.UUID { return id })); !slices.Equal(unpacked, ids) {
			t.Fatalf("%v unpack as %v", ids, unpacked)
		}
		var v validation
		if read := v.rowID("id", " "+strings.ToUpper(ids[0].String())+"\n"); read != ids[0] {
			t.Fatalf("%s in capitals reads as %s", ids[0], read)
		}
	})
}

func TestCursorsReadBackOnlyInTheirOwnKindOfList(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &moment{now: drawTime(t)}
		at := place{m.now, m.newID().String()}
		position := feedPosition{rapid.Int64Min(1).Draw(t, "round"), rapid.Int64Min(1).Draw(t, "entry"), rapid.IntMin(0).Draw(t, "read")}

		var v validation
		if got := v.page(PageRequest{After: new(at.cursor())}, isRowID); got != at || v.err() != nil {
			t.Fatalf("%v reads as %v: %v", at, got, v.err())
		}
		if got, ok := parseFeedCursor(position.cursor()); got != position || !ok {
			t.Fatalf("%v reads as %v, %t", position, got, ok)
		}
		v.page(PageRequest{After: new(position.cursor())}, isVoucherID)
		if _, ok := parseFeedCursor(at.cursor()); ok || v.err() == nil {
			t.Fatal("a cursor of another list was taken")
		}
	})
}
