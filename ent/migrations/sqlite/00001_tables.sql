-- +goose Up
-- Times are microseconds since 1970.
CREATE TABLE vouchers (
  id text NOT NULL PRIMARY KEY,
  price_amount integer NOT NULL DEFAULT 0,
  price_currency text NOT NULL DEFAULT '',
  face_amount integer NOT NULL DEFAULT 0,
  face_currency text NOT NULL DEFAULT '',
  redeemable_until datetime,
  title text NOT NULL,
  description text,
  shop_id text,
  total_stock integer NOT NULL,
  stock integer NOT NULL,
  held_stock integer NOT NULL DEFAULT 0,
  per_user_limit integer NOT NULL,
  highest_limit integer NOT NULL,
  starts_at datetime NOT NULL,
  ends_at datetime,
  paused bool NOT NULL DEFAULT false,
  payment_window_seconds integer,
  rehearsal bool NOT NULL DEFAULT false,
  version integer NOT NULL DEFAULT 1,
  input_digest text NOT NULL,
  created_at datetime NOT NULL,
  CONSTRAINT vouchers_stock CHECK (stock >= 0 AND held_stock >= 0 AND stock + held_stock <= total_stock)
);
CREATE INDEX vouchers_by_time ON vouchers (created_at, id);
CREATE INDEX vouchers_by_shop ON vouchers (shop_id, created_at, id);

CREATE TABLE orders (
  id uuid NOT NULL PRIMARY KEY,
  price_amount integer NOT NULL DEFAULT 0,
  price_currency text NOT NULL DEFAULT '',
  face_amount integer NOT NULL DEFAULT 0,
  face_currency text NOT NULL DEFAULT '',
  redeemable_until datetime,
  voucher_id text NOT NULL,
  user_id text NOT NULL,
  request_id text,
  status text NOT NULL,
  slot integer,
  code_bits integer,
  pay_by datetime,
  expires_at datetime,
  created_at datetime NOT NULL,
  CONSTRAINT orders_slot CHECK ((slot IS NULL) = (status = 'CANCELLED' OR status = 'EXPIRED'))
);
CREATE UNIQUE INDEX orders_by_buyer ON orders (user_id, voucher_id, slot);
CREATE UNIQUE INDEX orders_by_request ON orders (voucher_id, request_id, user_id) WHERE request_id IS NOT NULL;
CREATE UNIQUE INDEX orders_by_code ON orders (code_bits) WHERE code_bits IS NOT NULL;
CREATE INDEX orders_by_expiry ON orders (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX orders_by_status ON orders (status, created_at, id);
CREATE INDEX orders_by_voucher ON orders (status, voucher_id, created_at, id);

CREATE TABLE payments (
  id uuid NOT NULL PRIMARY KEY,
  reference text NOT NULL,
  paid_amount integer NOT NULL,
  paid_currency text NOT NULL,
  status text NOT NULL,
  received_at datetime NOT NULL,
  order_id uuid NOT NULL,
  CONSTRAINT payments_orders_payments FOREIGN KEY (order_id) REFERENCES orders (id)
);
CREATE UNIQUE INDEX payments_by_reference ON payments (reference);
CREATE INDEX payments_by_order ON payments (order_id);
CREATE INDEX payments_by_status ON payments (status, received_at, id);

CREATE TABLE events (
  id uuid NOT NULL PRIMARY KEY,
  number integer NOT NULL,
  kind text NOT NULL,
  payment_id uuid,
  actor text,
  reason text,
  request_id text,
  at datetime NOT NULL,
  order_id uuid NOT NULL,
  CONSTRAINT events_orders_events FOREIGN KEY (order_id) REFERENCES orders (id)
);
CREATE UNIQUE INDEX events_by_order ON events (order_id, number);

CREATE TABLE feed_entries (
  id integer NOT NULL PRIMARY KEY AUTOINCREMENT,
  round integer NOT NULL,
  voucher_id text NOT NULL,
  voucher_title text NOT NULL,
  purchases bool NOT NULL,
  event_ids blob NOT NULL,
  at datetime NOT NULL
);
CREATE INDEX feed_entries_by_round ON feed_entries (round, id);
CREATE INDEX feed_entries_by_time ON feed_entries (at, id);

CREATE TABLE feed_readers (
  id text NOT NULL PRIMARY KEY,
  position text NOT NULL,
  holder text NOT NULL,
  held_until datetime NOT NULL
);
