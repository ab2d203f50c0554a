package main

import "cmp"

// A setup is one design on one kind of work. The zero value is the product on
// PostgreSQL and Redis, with 256 connections buying one voucher.
type setup struct {
	name        string
	design      string
	backEnd     backEnd
	vouchers    int
	connections int
	replicas    int
	soldOut     bool
	// long turns give queues and memory the time to level off.
	long bool
	// stored starts from a database that holds a million orders.
	stored    bool
	query     string
	persisted bool
	// beside is something else that happens during the sale.
	beside sideshow
	// sql alters the database first, and perSecond paces the load.
	sql       string
	perSecond int
}

type backEnd int

const (
	postgresAndRedis backEnd = iota
	postgresAndEtcd
	sqliteAndMemory
)

func (s setup) withDefaults() setup {
	s.vouchers, s.connections, s.replicas = cmp.Or(s.vouchers, 1), cmp.Or(s.connections, 256), cmp.Or(s.replicas, 1)
	return s
}

// apolloQuery is shaped as generated clients send it, and asks for much more.
const apolloQuery = `mutation Buy($voucher: ID!, $request: String) { purchaseVoucher(voucherId: $voucher, requestId: $request) ` +
	`{ __typename outcome message retryAfterMs order { __typename ...Order } } } ` +
	`fragment Order on Order { id status payBy price { __typename amount currency } voucher { __typename id title stock status } }`

// Two cores cannot offer ten times what they serve, so the database is slowed
// until they can: a batch of 512 each quarter second is about 2,000 a second.
const slowDiskSQL = `CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.25); RETURN NULL; END';
CREATE TRIGGER slow AFTER INSERT ON orders EXECUTE FUNCTION slow()`

var setups = []setup{
	{name: "3-replicas", replicas: 3},
	{name: "million-stored", stored: true},
	{name: "no-events", sql: "CREATE RULE skip AS ON INSERT TO feed_entries DO INSTEAD NOTHING"},
	{name: "redis"},
	{name: "redis/stream", design: "stream"},
	{name: "redis/textbook", design: "textbook"},
	{name: "etcd", backEnd: postgresAndEtcd},
	{name: "etcd/textbook", backEnd: postgresAndEtcd, design: "textbook"},
	{name: "sqlite", backEnd: sqliteAndMemory},
	{name: "sqlite/textbook", backEnd: sqliteAndMemory, design: "textbook"},
	{name: "sold-out/stream", soldOut: true, design: "stream"},
	{name: "sold-out", soldOut: true},
	{name: "sold-out/ceiling", soldOut: true, design: "ceiling"},
	{name: "20-vouchers", vouchers: 20},
	{name: "20-vouchers/textbook", vouchers: 20, design: "textbook"},
	{name: "1000-vouchers", vouchers: 1000},
	{name: "1000-vouchers/textbook", vouchers: 1000, design: "textbook"},
	{name: "lone-buyer", connections: 1},
	{name: "lone-buyer/textbook", connections: 1, design: "textbook"},
	{name: "large-query", query: apolloQuery},
	{name: "large-query/persisted", query: apolloQuery, persisted: true},
	{name: "rs256", beside: identityProvider},
	{name: "webhook", beside: webhookReceiver},
	{name: "10000-expire", beside: massExpiry},
	{name: "5000-connections", connections: 5000, long: true},
	{name: "slow-disk", sql: slowDiskSQL, connections: 2048, long: true},
	{name: "slow-disk/10x-load", sql: slowDiskSQL, connections: 9000, perSecond: 20_000, long: true},
}

// A comparison divides one setup's rate by another's. A rate is of committed
// orders, except for the stream design and after sell-out, where it is of answers.
type comparison struct {
	label      string
	of, to     string
	must, goal float64
}

var comparisons = []comparison{
	{"One voucher, PostgreSQL and Redis, against textbook", "redis", "redis/textbook", 15, 20},
	{"The same, against the stream design's answers", "redis", "redis/stream", 1.3, 2},
	{"One voucher, etcd, against textbook", "etcd", "etcd/textbook", 13, 20},
	{"Refusals after sell-out, against stream", "sold-out", "sold-out/stream", 2, 2.5},
	{"Refusals after sell-out, against the ceiling", "sold-out", "sold-out/ceiling", 0.8, 0.8},
	{"SQLite, against textbook", "sqlite", "sqlite/textbook", 5, 8},
	{"20 vouchers, against textbook", "20-vouchers", "20-vouchers/textbook", 3, 5},
	{"1,000 vouchers, against textbook", "1000-vouchers", "1000-vouchers/textbook", 0.9, 1.5},
	{"One lone buyer, against textbook", "lone-buyer", "lone-buyer/textbook", 0.9, 1.5},
	{"1,000,000 orders stored, against none", "million-stored", "redis", 0.85, 0.95},
	{"Three replicas, against one", "3-replicas", "redis", 0.8, 1},
	{"With events, against without", "redis", "no-events", 0.9, 0.9},
	{"Ten times the load, against the peak", "slow-disk/10x-load", "slow-disk", 0.8, 0.8},
}
