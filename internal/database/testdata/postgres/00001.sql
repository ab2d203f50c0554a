INSERT INTO public.orders (id, price_amount, price_currency, face_amount, face_currency, redeemable_until, voucher_id, user_id, request_id, status, slot, code_bits, pay_by, expires_at, created_at) VALUES
	('01a2e2c0-4c4a-7d06-8000-d9509d38b1d8', 990, 'CNY', 0, '', NULL, 'lunch', 'unpaid', 'r', 'AWAITING_PAYMENT', 0, NULL, '2027-01-04 22:24:42.986814+00', '2027-01-04 22:24:42.986814+00', '2027-01-04 22:09:42.986814+00'),
	('01a2e2c0-4c6d-7526-8000-95c4f7eed71f', 990, 'CNY', 0, '', NULL, 'lunch', 'paid', 'r', 'PAID', 0, 1023632074317375394, '2027-01-04 22:24:43.021322+00', NULL, '2027-01-04 22:09:43.021322+00'),
	('01a2e2c0-4c8c-7d99-8000-292bf4dfd478', 990, 'CNY', 0, '', NULL, 'lunch', 'redeemed', 'r', 'REDEEMED', 0, 548074682774136823, '2027-01-04 22:24:43.05285+00', NULL, '2027-01-04 22:09:43.05285+00'),
	('01a2e2c0-4ca5-7862-8000-bb557d8e8304', 990, 'CNY', 0, '', NULL, 'lunch', 'cancelled', 'r', 'CANCELLED', NULL, 146607109175960418, '2027-01-04 22:24:43.077524+00', NULL, '2027-01-04 22:09:43.077524+00'),
	('01a2e2c0-4e34-7a97-8000-3f87619bdf13', 990, 'CNY', 0, '', NULL, 'lunch', 'expired', 'r', 'EXPIRED', NULL, NULL, '2027-01-04 22:09:44.476662+00', NULL, '2027-01-04 22:09:43.476662+00');
INSERT INTO public.events (id, number, kind, payment_id, actor, reason, request_id, at, order_id) VALUES
	('01a2e2c0-4ccc-708b-8000-7475509e812e', 1, 'PAID', '01a2e2c0-4ccc-708b-8001-c8ca72d42079', 'admin', NULL, NULL, '2027-01-04 22:09:43.116034+00', '01a2e2c0-4c6d-7526-8000-95c4f7eed71f'),
	('01a2e2c0-4cf4-7b7c-8000-227cc519f7ca', 1, 'PAID', '01a2e2c0-4cf4-7b7c-8001-8aa870bd98e6', 'admin', NULL, NULL, '2027-01-04 22:09:43.156718+00', '01a2e2c0-4c8c-7d99-8000-292bf4dfd478'),
	('01a2e2c0-4d1f-7ddf-8000-577ebd4e4506', 1, 'PAID', '01a2e2c0-4d1f-7ddf-8001-ad7629b84334', 'admin', NULL, NULL, '2027-01-04 22:09:43.199867+00', '01a2e2c0-4ca5-7862-8000-bb557d8e8304'),
	('01a2e2c0-4d80-7fe3-8000-15e946299533', 2, 'REDEEMED', NULL, 'admin', NULL, 'r', '2027-01-04 22:09:43.296993+00', '01a2e2c0-4c8c-7d99-8000-292bf4dfd478'),
	('01a2e2c0-4dc7-76f5-8000-f36f7a704c30', 2, 'CANCELLED', NULL, 'admin', 'asked', NULL, '2027-01-04 22:09:43.367435+00', '01a2e2c0-4ca5-7862-8000-bb557d8e8304'),
	('01a2e2c0-4dc7-76f5-8001-4aa2454d814d', 3, 'REFUND_DUE', '01a2e2c0-4d1f-7ddf-8001-ad7629b84334', 'admin', NULL, NULL, '2027-01-04 22:09:43.367435+00', '01a2e2c0-4ca5-7862-8000-bb557d8e8304'),
	('01a2e2c0-4df8-70e9-8000-561e81ead56a', 4, 'REFUNDED', '01a2e2c0-4d1f-7ddf-8001-ad7629b84334', 'admin', NULL, NULL, '2027-01-04 22:09:43.416057+00', '01a2e2c0-4ca5-7862-8000-bb557d8e8304'),
	('01a2e2c0-5338-7dfb-8000-effe9497fc35', 1, 'EXPIRED', NULL, NULL, NULL, NULL, '2027-01-04 22:09:44.760874+00', '01a2e2c0-4e34-7a97-8000-3f87619bdf13');
INSERT INTO public.feed_entries (id, round, voucher_id, voucher_title, purchases, event_ids, at) VALUES
	(1, 1, 'lunch', '午餐', true, '\x01a2e2c04c4a7d068000d9509d38b1d8', '2027-01-04 22:09:42.986814+00'),
	(2, 1, 'lunch', '午餐', true, '\x01a2e2c04c6d7526800095c4f7eed71f', '2027-01-04 22:09:43.021322+00'),
	(3, 1, 'lunch', '午餐', true, '\x01a2e2c04c8c7d998000292bf4dfd478', '2027-01-04 22:09:43.05285+00'),
	(4, 1, 'lunch', '午餐', true, '\x01a2e2c04ca578628000bb557d8e8304', '2027-01-04 22:09:43.077524+00'),
	(5, 1, 'lunch', '午餐', false, '\x01a2e2c04ccc708b80007475509e812e', '2027-01-04 22:09:43.116034+00'),
	(6, 1, 'lunch', '午餐', false, '\x01a2e2c04cf47b7c8000227cc519f7ca', '2027-01-04 22:09:43.156718+00'),
	(7, 1, 'lunch', '午餐', false, '\x01a2e2c04d1f7ddf8000577ebd4e4506', '2027-01-04 22:09:43.199867+00'),
	(8, 1, 'lunch', '午餐', false, '\x01a2e2c04d807fe3800015e946299533', '2027-01-04 22:09:43.296993+00'),
	(9, 0, 'lunch', '午餐', false, '\x01a2e2c04dc776f58000f36f7a704c3001a2e2c04dc776f580014aa2454d814d', '2027-01-04 22:09:43.367435+00'),
	(10, 0, 'lunch', '午餐', false, '\x01a2e2c04df870e98000561e81ead56a', '2027-01-04 22:09:43.416057+00'),
	(11, 0, 'lunch', '午餐', true, '\x01a2e2c04e347a9780003f87619bdf13', '2027-01-04 22:09:43.476662+00'),
	(12, 0, 'lunch', '午餐', false, '\x01a2e2c053387dfb8000effe9497fc35', '2027-01-04 22:09:44.760874+00');
INSERT INTO public.payments (id, reference, paid_amount, paid_currency, status, received_at, order_id) VALUES
	('01a2e2c0-4ccc-708b-8001-c8ca72d42079', 'p-paid', 990, 'CNY', 'APPLIED', '2027-01-04 22:09:43.116034+00', '01a2e2c0-4c6d-7526-8000-95c4f7eed71f'),
	('01a2e2c0-4cf4-7b7c-8001-8aa870bd98e6', 'p-redeemed', 990, 'CNY', 'APPLIED', '2027-01-04 22:09:43.156718+00', '01a2e2c0-4c8c-7d99-8000-292bf4dfd478'),
	('01a2e2c0-4d1f-7ddf-8001-ad7629b84334', 'p-cancelled', 990, 'CNY', 'REFUNDED', '2027-01-04 22:09:43.199867+00', '01a2e2c0-4ca5-7862-8000-bb557d8e8304');
INSERT INTO public.vouchers (id, price_amount, price_currency, face_amount, face_currency, redeemable_until, title, description, shop_id, total_stock, stock, held_stock, per_user_limit, highest_limit, starts_at, ends_at, paused, payment_window_seconds, rehearsal, version, input_digest, created_at) VALUES
	('lunch', 990, 'CNY', 0, '', NULL, '午餐', NULL, NULL, 10, 7, 1, 1, 1, '2027-01-04 22:09:42.952388+00', NULL, false, 1, false, 2, '66406f286af73ce44e7f9b4af4a524d25ecc86ddca2489dba3415a80028ee89a', '2027-01-04 22:09:42.952388+00');
SELECT pg_catalog.setval('public.feed_entries_id_seq', 12, true);
