//! Past usage, a row for each user's association and each QOS.

use drover_model::UsageRecord;
use prost::Message;

use super::latest;
use crate::Cause;
use crate::sql::{Connection, decode, select};

pub fn write(connection: &Connection, records: &[UsageRecord]) -> Result<(), Cause> {
    let put = "INSERT INTO past_usage VALUES ($1, $2) ON CONFLICT (payer) DO UPDATE SET record = excluded.record";
    connection.insert_all(put, latest(records, payer).map(|record| (payer(record), record.encode_to_vec())).collect())
}

fn payer(record: &UsageRecord) -> i64 {
    // Uids come after every id of an association.
    let user = record.uid.map_or(0, |uid| (1 << 32) + i64::from(uid));
    user + i64::from(record.association) - i64::from(record.qos)
}

pub fn load(connection: &Connection) -> Result<Vec<UsageRecord>, Cause> {
    select(connection, "SELECT record FROM past_usage ORDER BY payer", (), |row| decode(row, 0))
}
