package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
)

// FeedEntry lists the events that one transaction wrote. One row for a whole
// batch is what keeps the feed from slowing a sale.
type FeedEntry struct{ ent.Schema }

// Fields of FeedEntry.
func (FeedEntry) Fields() []ent.Field {
	return []ent.Field{
		field.Int64("id").Immutable(),
		field.Int64("round").
			Comment("The sequencer's pass that put the entry in the feed: 0 until then, and -1 for a rehearsal's."),
		field.String("voucher_id").Immutable(),
		field.String("voucher_title").Immutable().
			Comment("The title at the time, so that an edit does not change past exports."),
		field.Bool("purchases").Immutable().
			Comment("Whether event_ids names orders rather than rows of events."),
		field.Bytes("event_ids").Immutable().
			Comment("Sixteen bytes for each event."),
		field.Time("at").Immutable(),
	}
}

// Indexes of FeedEntry.
func (FeedEntry) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("round", "id").StorageKey("feed_entries_by_round"),
		index.Fields("at", "id").StorageKey("feed_entries_by_time"),
	}
}

// FeedReader is the position of a reader that the replicas take turns to run.
type FeedReader struct{ ent.Schema }

// Fields of FeedReader.
func (FeedReader) Fields() []ent.Field {
	return []ent.Field{
		field.String("id").Immutable(),
		field.String("position"),
		field.String("holder"),
		field.Time("held_until"),
	}
}
