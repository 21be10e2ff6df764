//! The text of each user's crontab.

use drover_model::Crontab;

use crate::Cause;
use crate::sql::{Connection, select};

pub fn write(connection: &Connection, crontabs: &[Crontab]) -> Result<(), Cause> {
    for Crontab { uid, text } in crontabs {
        let query = "INSERT INTO crontabs VALUES ($1, $2) ON CONFLICT (uid) DO UPDATE SET content = excluded.content";
        connection.execute(query, (uid, text))?;
    }
    Ok(())
}

pub fn load(connection: &Connection) -> Result<Vec<Crontab>, Cause> {
    select(connection, "SELECT uid, content FROM crontabs", (), |row| {
        Ok(Crontab { uid: row.get(0)?, text: row.get(1)? })
    })
}
