//! The record of a reservation.

use drover_model::text::licenses;
use drover_model::{IndexSet, Reservation};

use super::record::{Layout, Record};
use crate::site::reservation::{duration, flags, state, tres};

pub fn record(reservation: &Reservation, layout: Layout) -> String {
    let mut record = Record::new(layout.one_line);
    record.put("ReservationName", &reservation.name).put("StartTime", layout.clock.format(reservation.start));
    record.put("EndTime", layout.clock.format(reservation.end)).put("Duration", duration(reservation));
    record.line().put_text("Nodes", &reservation.hostlist()).put("NodeCnt", reservation.shares.len());
    record.put("CoreCnt", reservation.cores).put_text("Features", &reservation.features);
    record.put_text("PartitionName", &reservation.partition).put("Flags", flags(reservation));
    for share in reservation.shares.iter().filter(|share| !share.cpus.is_empty()) {
        let width = (reservation.cpus / reservation.cores.max(1)).max(1);
        let cores: IndexSet = share.cpus.iter().map(|cpu| cpu / width).collect();
        record.line().put("  NodeName", &share.node).put("CoreIDs", cores);
    }
    record.line().put_text("TRES", &tres(reservation));
    record.line().put_text("Users", &reservation.users.join(",")).put_text("Groups", &reservation.groups.join(","));
    record.put_text("Accounts", &reservation.accounts.join(",")).put_if_any("QOS", &reservation.qos.join(","));
    record.put_text("Licenses", &licenses::format(&reservation.licenses));
    record.put("State", state(reservation, layout.facts.now)).put_text("BurstBuffer", "");
    record.line().put_text("MaxStartDelay", "");
    if !reservation.comment.is_empty() {
        record.line().put("Comment", &reservation.comment);
    }
    record.finish()
}
