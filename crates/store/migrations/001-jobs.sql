-- Blobs are protobuf messages of the model. A column exists only where a query needs it.

-- One row. The epoch grows each time a controller opens the store.
CREATE TABLE cluster (
    epoch BIGINT NOT NULL,
    next_job BIGINT NOT NULL,
    next_revision BIGINT NOT NULL
);
INSERT INTO cluster VALUES (0, 0, 0);

CREATE TABLE requests (
    revision BIGINT PRIMARY KEY,
    request BYTEA NOT NULL
);

CREATE TABLE attempts (
    -- The job's id, times 2^31, plus the attempt's number.
    record BIGINT PRIMARY KEY,
    -- The id that sbatch printed.
    submitted BIGINT NOT NULL,
    -- 2^32 - 1 unless it is one task of an array.
    task BIGINT NOT NULL,
    -- The end time, and 2^63 - 1 until the attempt's processes are gone.
    finished BIGINT NOT NULL,
    submit_time BIGINT NOT NULL,
    owner BIGINT NOT NULL,
    state BIGINT NOT NULL,
    revision BIGINT NOT NULL,
    status BYTEA NOT NULL
);
CREATE INDEX attempts_in_order ON attempts (submitted, task, record);
CREATE INDEX attempts_by_end ON attempts (finished, submitted);

-- Payloads and their pieces, by hash.
CREATE TABLE contents (
    hash BYTEA PRIMARY KEY,
    content BYTEA NOT NULL
);

CREATE TABLE nodes (
    name TEXT PRIMARY KEY,
    record BYTEA NOT NULL
);

-- One row while scontrol has changed the partitions, and none otherwise.
CREATE TABLE edited_partitions (
    partitions BYTEA NOT NULL
);

CREATE TABLE receipts (
    serial BIGINT PRIMARY KEY,
    uid BIGINT NOT NULL,
    request_key BYTEA NOT NULL,
    given BIGINT NOT NULL,
    reply BYTEA NOT NULL
);
