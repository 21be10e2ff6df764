//! Reservations, past and present.

use drover_model::{Reservation, Timestamp};
use prost::Message;

use crate::attempts::UNFINISHED;
use crate::sql::{Connection, decode, select};
use crate::{Cause, Reader, StoreError};

pub fn write(connection: &Connection, reservations: &[Reservation]) -> Result<(), Cause> {
    for reservation in reservations {
        let finished = if reservation.retired { reservation.end } else { UNFINISHED };
        connection.execute(
            "INSERT INTO reservations VALUES ($1, $2, $3)
                 ON CONFLICT (id) DO UPDATE SET finished = excluded.finished, record = excluded.record",
            (reservation.id, finished, reservation.encode_to_vec()),
        )?;
    }
    Ok(())
}

/// Those that are not over, and the newest of all, whose id is the last that was given out.
pub fn load(connection: &Connection) -> Result<Vec<Reservation>, Cause> {
    let query =
        "SELECT record FROM reservations WHERE finished = $1 OR id = (SELECT MAX(id) FROM reservations) ORDER BY id";
    select(connection, query, [UNFINISHED], |row| decode(row, 0))
}

impl Reader {
    /// Those that were not over by `time`.
    pub fn reservations(&self, time: Timestamp) -> Result<Vec<Reservation>, StoreError> {
        let query = "SELECT record FROM reservations WHERE finished > $1 ORDER BY id";
        select(&self.connection, query, [time], |row| decode(row, 0))
            .map_err(|cause| self.location.error("read", cause))
    }
}
