package service

import (
	"github.com/google/uuid"

	"github.com/voucherd/voucherd/ent"
)

// pluck returns one value from each row, without repeats.
func pluck[Row any, Key comparable](rows []Row, key func(Row) Key) []Key {
	keys := make([]Key, 0, len(rows))
	seen := make(map[Key]struct{}, len(rows))
	for _, row := range rows {
		k := key(row)
		if _, repeat := seen[k]; !repeat {
			seen[k] = struct{}{}
			keys = append(keys, k)
		}
	}
	return keys
}

func distinct[Row comparable](rows []Row) []Row {
	return pluck(rows, func(row Row) Row { return row })
}

// groupBy keeps the order of the rows within each group.
func groupBy[Row any, Key comparable](rows []Row, key func(Row) Key) map[Key][]Row {
	groups := map[Key][]Row{}
	for _, row := range rows {
		groups[key(row)] = append(groups[key(row)], row)
	}
	return groups
}

func indexBy[Row any, Key comparable](rows []Row, key func(Row) Key) map[Key]Row {
	index := make(map[Key]Row, len(rows))
	for _, row := range rows {
		index[key(row)] = row
	}
	return index
}

func orderID(o *ent.Order) uuid.UUID          { return o.ID }
func eventID(e *ent.Event) uuid.UUID          { return e.ID }
func paymentID(p *ent.Payment) uuid.UUID      { return p.ID }
func orderOfEvent(e *ent.Event) uuid.UUID     { return e.OrderID }
func orderOfPayment(p *ent.Payment) uuid.UUID { return p.OrderID }
