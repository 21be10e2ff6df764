//! `sinfo -T`.

use drover_model::{Reservation, Timestamp};

use crate::common::{Clock, Console};
use crate::site::reservation::{duration, state};

pub fn print(reservations: &[Reservation], now: Timestamp, has_header: bool, clock: &Clock, console: &mut Console) {
    if reservations.is_empty() {
        return console.put("No reservations in the system\n");
    }
    let width = reservations.iter().map(|it| it.name.len()).max().unwrap_or_default().max("RESV_NAME".len());
    let mut line = |[name, state, start, end, duration, nodes]: [&str; 6]| {
        writeln!(console, "{name:<width$}  {state:>8}  {start:>19}  {end:>19}  {duration:>11}  {nodes}");
    };
    if has_header {
        line(["RESV_NAME", "STATE", "START_TIME", "END_TIME", "DURATION", "NODELIST"]);
    }
    for it in reservations {
        line([&it.name, state(it, now), &clock.format(it.start), &clock.format(it.end), &duration(it), &it.hostlist()]);
    }
}
