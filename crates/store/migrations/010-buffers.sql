CREATE TABLE persistent_buffers (
    name TEXT PRIMARY KEY,
    record BYTEA NOT NULL
);
