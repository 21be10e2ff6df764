//! Triggers. They are few, so a change writes them all.

use drover_model::Trigger;
use prost::Message;

use crate::Cause;
use crate::sql::{Connection, decode, select};

pub fn write(connection: &Connection, triggers: &[Trigger]) -> Result<(), Cause> {
    connection.execute("DELETE FROM triggers", ())?;
    let insert = "INSERT INTO triggers VALUES ($1, $2)";
    triggers.iter().try_for_each(|trigger| connection.execute(insert, (trigger.id, trigger.encode_to_vec())))
}

pub fn load(connection: &Connection) -> Result<Vec<Trigger>, Cause> {
    select(connection, "SELECT record FROM triggers ORDER BY id", (), |row| decode(row, 0))
}
