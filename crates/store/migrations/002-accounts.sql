-- Accounts, users, associations, QOS and the ids of trackable resources. Those of a new cluster are left out
-- until they change.
CREATE TABLE account_records (
    name TEXT PRIMARY KEY,
    record BYTEA NOT NULL
);

-- Who changed those records, and how.
CREATE TABLE transactions (
    serial BIGINT PRIMARY KEY,
    entry BYTEA NOT NULL
);

-- The spans for which nodes were out of service.
CREATE TABLE node_events (
    serial BIGINT PRIMARY KEY,
    node TEXT NOT NULL,
    -- 2^63 - 1 while it lasts.
    finished BIGINT NOT NULL,
    event BYTEA NOT NULL
);
CREATE INDEX node_events_by_end ON node_events (finished, node);
