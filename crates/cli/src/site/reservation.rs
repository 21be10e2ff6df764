//! Reservations, as scontrol and sinfo show them.

use drover_model::text::time::format_duration;
use drover_model::{Reservation, Timestamp};

pub fn state(reservation: &Reservation, now: Timestamp) -> &'static str {
    if reservation.is_active(now) { "ACTIVE" } else { "INACTIVE" }
}

pub fn duration(reservation: &Reservation) -> String {
    format_duration(reservation.end - reservation.start)
}

pub fn flags(reservation: &Reservation) -> String {
    let with_value = |flag: &String| match flag.as_str() {
        "PURGE_COMP" => format!("{flag}={}", format_duration(reservation.idle_seconds.into())),
        _ => flag.clone(),
    };
    reservation.flags.iter().map(with_value).collect::<Vec<_>>().join(",")
}

pub fn tres(reservation: &Reservation) -> String {
    if reservation.cpus == 0 { String::new() } else { format!("cpu={}", reservation.cpus) }
}
