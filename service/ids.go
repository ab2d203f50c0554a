package service

import (
	"crypto/rand"
	"encoding/binary"
	"slices"
	"time"

	"github.com/google/uuid"
)

// A moment is the database's time in one transaction, and the source of the
// ids made in it.
type moment struct {
	now time.Time
	ids uint16
}

// newID returns a UUIDv7 that holds the time to the microsecond, then a counter
// (RFC 9562, section 6.2). It takes the database's time and not this machine's,
// so that ids sort like the times beside them whichever replica made them.
func (m *moment) newID() uuid.UUID {
	micros := uint64(m.now.UnixMicro())
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:], micros/1000<<16|0x7000|micros%1000*4096/1000)
	binary.BigEndian.PutUint16(id[8:], 0x8000|m.ids&0x3fff)
	rand.Read(id[10:])
	m.ids++
	return id
}

// rowID reads the id of an order or an event. Text that cannot be one gives
// the nil UUID, which names nothing.
func (v *validation) rowID(field, text string) uuid.UUID {
	id, err := uuid.Parse(v.line(field, text, maxID))
	if err != nil {
		return uuid.Nil
	}
	return id
}

func isRowID(text string) bool {
	id, err := uuid.Parse(text)
	return err == nil && id.String() == text
}

// packIDs writes the ids of rows in the form of a feed entry.
func packIDs[Row any](rows []Row, id func(Row) uuid.UUID) []byte {
	packed := make([]byte, 0, len(rows)*len(uuid.Nil))
	for _, row := range rows {
		bytes := id(row)
		packed = append(packed, bytes[:]...)
	}
	return packed
}

func unpackIDs(packed []byte) []uuid.UUID {
	ids := make([]uuid.UUID, 0, len(packed)/len(uuid.Nil))
	for bytes := range slices.Chunk(packed, len(uuid.Nil)) {
		var id uuid.UUID
		copy(id[:], bytes)
		ids = append(ids, id)
	}
	return ids
}
