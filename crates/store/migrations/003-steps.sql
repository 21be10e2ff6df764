-- Apart from `attempts`, so that a listing of jobs alone never reads them.
CREATE TABLE steps (
    -- As in `attempts`.
    record BIGINT NOT NULL,
    step BIGINT NOT NULL,
    -- 1 until the step has ended.
    live BIGINT NOT NULL,
    content BYTEA NOT NULL,
    PRIMARY KEY (record, step)
);
CREATE INDEX live_steps ON steps (record, step) WHERE live = 1;
