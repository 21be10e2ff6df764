-- What fair share and budgets count.
CREATE TABLE past_usage (
    -- The association's id, or the QOS's negated.
    payer BIGINT PRIMARY KEY,
    record BYTEA NOT NULL
);
