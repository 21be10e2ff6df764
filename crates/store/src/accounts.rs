//! The records of accounts, and the log of changes to them.

use drover_model::AccountRecord;
use prost::Message;
use rusqlite::Connection;

use crate::Cause;
use crate::attempts::decode;
use crate::load::select;

pub fn write(connection: &Connection, records: &[AccountRecord]) -> Result<(), Cause> {
    let put = "INSERT INTO account_records VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET record = excluded.record";
    for record in records {
        connection.prepare_cached(put)?.execute((record.key(), record.encode_to_vec()))?;
    }
    Ok(())
}

pub fn load(connection: &Connection) -> Result<Vec<AccountRecord>, Cause> {
    select(connection, "SELECT record FROM account_records ORDER BY name", [], |row| decode(row, 0))
}
