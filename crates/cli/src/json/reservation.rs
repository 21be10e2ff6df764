//! A reservation.

use drover_model::Reservation;
use drover_model::text::licenses;
use serde_json::Value;

use super::{number, object, optional, time};
use crate::site::reservation::tres;

pub fn reservation(it: &Reservation) -> Value {
    object! {
        "accounts": it.accounts.join(","),
        "burst_buffer": "",
        "core_count": it.cores,
        "end_time": time(Some(it.end)),
        "features": it.features.as_str(),
        "flags": it.flags.clone(),
        "groups": it.groups.join(","),
        "licenses": licenses::format(&it.licenses),
        "max_start_delay": 0,
        "name": it.name.as_str(),
        "node_count": it.shares.len(),
        "node_list": it.hostlist(),
        "partition": it.partition.as_str(),
        "purge_completed": object! {"time": optional(it.has("PURGE_COMP").then_some(it.idle_seconds))},
        "qos": it.qos.join(","),
        "start_time": number(it.start),
        "tres": tres(it),
        "users": it.users.join(","),
    }
}
