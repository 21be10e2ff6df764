//! Reservations, past and present.

use drover_model::Reservation;
use prost::Message;

use super::attempts::UNFINISHED;
use crate::Cause;
use crate::sql::{Connection, decode, select};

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
