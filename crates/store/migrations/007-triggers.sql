CREATE TABLE triggers (
    id BIGINT PRIMARY KEY,
    record BYTEA NOT NULL
);
