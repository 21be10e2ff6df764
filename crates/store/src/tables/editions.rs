//! The scripts whose steps another edition would change.

use std::sync::Arc;

use drover_model::ScriptDifferences;
use prost::Message;

use crate::Cause;
use crate::sql::{Connection, decode, select, short_key};

pub fn write(connection: &Connection, records: &[Arc<ScriptDifferences>]) -> Result<(), Cause> {
    let put = "INSERT INTO edition_differences VALUES ($1, $2, $3)
               ON CONFLICT (uid, script) DO UPDATE SET record = excluded.record";
    for record in records {
        let script = short_key(&record.script);
        if record.differences.is_empty() {
            let forget = "DELETE FROM edition_differences WHERE uid = $1 AND script = $2";
            connection.execute(forget, (record.uid, script.as_bytes()))?;
        } else {
            connection.execute(put, (record.uid, script.as_bytes(), record.encode_to_vec()))?;
        }
    }
    Ok(())
}

pub fn load(connection: &Connection) -> Result<Vec<ScriptDifferences>, Cause> {
    select(connection, "SELECT record FROM edition_differences", (), |row| decode(row, 0))
}
