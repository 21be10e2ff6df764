//! Persistent burst buffers. They are few, so a change writes them all.

use drover_model::PersistentBuffer;
use prost::Message;

use crate::Cause;
use crate::sql::{Connection, decode, select};

pub fn write(connection: &Connection, buffers: &[PersistentBuffer]) -> Result<(), Cause> {
    connection.execute("DELETE FROM persistent_buffers", ())?;
    for buffer in buffers {
        connection.execute("INSERT INTO persistent_buffers VALUES ($1, $2)", (&buffer.name, buffer.encode_to_vec()))?;
    }
    Ok(())
}

pub fn load(connection: &Connection) -> Result<Vec<PersistentBuffer>, Cause> {
    select(connection, "SELECT record FROM persistent_buffers ORDER BY name", (), |row| decode(row, 0))
}
