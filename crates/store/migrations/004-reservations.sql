-- Each span of each reservation. Those that are over stay, for reports.
CREATE TABLE reservations (
    id BIGINT PRIMARY KEY,
    -- The end time, and 2^63 - 1 until it is over.
    finished BIGINT NOT NULL,
    record BYTEA NOT NULL
);
CREATE INDEX reservations_by_end ON reservations (finished);
