//! Triggers. They are few, so a change writes them all.

use drover_model::Trigger;
use prost::Message;
use rusqlite::Connection;

use crate::Cause;
use crate::attempts::decode;
use crate::load::select;

pub fn write(connection: &Connection, triggers: &[Trigger]) -> Result<(), Cause> {
    connection.execute("DELETE FROM triggers", [])?;
    let mut insert = connection.prepare_cached("INSERT INTO triggers VALUES ($1, $2)")?;
    triggers.iter().try_for_each(|trigger| insert.execute((trigger.id, trigger.encode_to_vec())).map(drop))?;
    Ok(())
}

pub fn load(connection: &Connection) -> Result<Vec<Trigger>, Cause> {
    select(connection, "SELECT record FROM triggers ORDER BY id", [], |row| decode(row, 0))
}
