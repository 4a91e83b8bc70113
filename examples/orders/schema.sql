CREATE TABLE products (
	sku   text PRIMARY KEY,
	price int NOT NULL,
	stock int NOT NULL CONSTRAINT in_stock CHECK (stock >= 0)
);
INSERT INTO products VALUES ('anchor', 4900, 100000), ('buoy', 1500, 100000), ('rope', 900, 100000), ('sextant', 25000, 1);

-- Nothing here would stop a second order or shipment. The idempotency keys do.
CREATE TABLE orders (
	id        bigserial PRIMARY KEY,
	reference text NOT NULL,
	sku       text NOT NULL,
	country   text NOT NULL,
	price     int NOT NULL,
	charge    text -- null until the vendor has answered, and empty if it declined
);
CREATE TABLE shipments (order_id bigint NOT NULL, carrier text NOT NULL);

-- The queue of paid orders. A message with an error is a dead letter.
CREATE TABLE outbox (
	order_id bigint PRIMARY KEY,
	country  text NOT NULL,
	due      timestamptz NOT NULL DEFAULT now(),
	error    text
);
