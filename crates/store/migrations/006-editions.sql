CREATE TABLE edition_differences (
    uid BIGINT NOT NULL,
    script BYTEA NOT NULL,
    record BYTEA NOT NULL,
    PRIMARY KEY (uid, script)
);
