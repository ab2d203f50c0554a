-- +goose Up
-- The two statements that run for every batch of purchases. They are functions
-- because PostgreSQL keeps a function's plans, also behind PgBouncer, and for a
-- small batch planning costs more than running.

-- A kept plan may be made while the tables are empty, so it is left no choice:
-- sequential scans are off, the row comparison fits orders_by_buyer alone, and
-- OFFSET 0 keeps the join at one probe of it for each buyer. On a large table a
-- high estimate would have the plan compiled for every call, so jit is off.
-- +goose StatementBegin
CREATE FUNCTION sale_standing(sale varchar, buyers varchar[], hold boolean,
  OUT at timestamptz, OUT voucher json, OUT bought json)
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
  IF hold THEN
    PERFORM FROM vouchers WHERE id = sale FOR NO KEY UPDATE;
    IF NOT FOUND THEN
      at := clock_timestamp();
      RETURN;
    END IF;
  END IF;
  -- This statement's snapshot is taken after the lock, so it has what the last holder wrote.
  SELECT clock_timestamp(),
    (SELECT to_json(v) FROM vouchers AS v WHERE v.id = sale),
    (SELECT json_agg(o) FROM unnest(buyers) AS buyer, LATERAL (
      SELECT * FROM orders WHERE user_id = buyer
        AND (user_id, voucher_id) BETWEEN (buyer, sale) AND (buyer, sale) OFFSET 0) AS o)
  INTO at, voucher, bought;
END
$$;
-- +goose StatementEnd

-- An empty request id and a code of -1 stand for null.
-- +goose StatementBegin
CREATE FUNCTION insert_purchases(sale varchar, bought_at timestamptz, feed_round bigint, title varchar,
  first_status varchar, price bigint, price_in varchar, face bigint, face_in varchar, valid_until timestamptz, due timestamptz,
  packed_ids bytea, buyers varchar[], requests varchar[], slots integer[], codes bigint[]) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
  INSERT INTO orders (id, voucher_id, user_id, request_id, status, slot, code_bits, created_at, pay_by, expires_at,
    price_amount, price_currency, face_amount, face_currency, redeemable_until)
  SELECT encode(substr(packed_ids, (n::integer - 1) * 16 + 1, 16), 'hex')::uuid, sale, buyer, nullif(request, ''),
    first_status, slot, nullif(code, -1), bought_at, due, due, price, price_in, face, face_in, valid_until
  FROM unnest(buyers, requests, slots, codes) WITH ORDINALITY AS o (buyer, request, slot, code, n);

  INSERT INTO feed_entries (round, voucher_id, voucher_title, purchases, event_ids, at)
  VALUES (feed_round, sale, title, true, packed_ids, bought_at);
END
$$;
-- +goose StatementEnd
