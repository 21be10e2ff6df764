//! The cluster-wide settings that scontrol has changed.

use crate::Cause;
use crate::sql::{Connection, select};

pub fn write(connection: &Connection, settings: Option<&[(String, String)]>) -> Result<(), Cause> {
    let Some(settings) = settings else { return Ok(()) };
    connection.execute("DELETE FROM edited_settings", ())?;
    for (name, value) in settings {
        connection.execute("INSERT INTO edited_settings VALUES ($1, $2)", (name, value))?;
    }
    Ok(())
}

pub fn load(connection: &Connection) -> Result<Vec<(String, String)>, Cause> {
    select(connection, "SELECT name, setting FROM edited_settings", (), |row| Ok((row.get(0)?, row.get(1)?)))
}
