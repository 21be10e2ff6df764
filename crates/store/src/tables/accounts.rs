//! The records of accounts, and the log of changes to them.

use drover_model::{AccountRecord, Transaction};
use prost::Message;

use crate::Cause;
use crate::sql::{Connection, decode, select, short_key};

pub fn write(connection: &Connection, records: &[AccountRecord], log: &[Transaction]) -> Result<(), Cause> {
    let put = "INSERT INTO account_records VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET record = excluded.record";
    for record in records {
        connection.execute(put, (&*short_key(&record.key()), record.encode_to_vec()))?;
    }
    let append = "INSERT INTO transactions SELECT COALESCE(MAX(serial), 0) + 1, $1 FROM transactions";
    for transaction in log {
        connection.execute(append, [transaction.encode_to_vec()])?;
    }
    Ok(())
}

pub fn load(connection: &Connection) -> Result<Vec<AccountRecord>, Cause> {
    select(connection, "SELECT record FROM account_records ORDER BY name", (), |row| decode(row, 0))
}
