//! How the whole cluster, and each reservation, was used.

use drover_model::text::time::format_duration;

use super::Material;
use super::conditions::Key;
use super::sheet::{Sheet, amount, row};
use crate::site::reservation::flags;

pub fn utilization(material: &Material) -> Sheet {
    let (cluster, reservations) = (&material.cluster, &material.page.reservations);
    let rows =
        material.tres.iter().filter(|tres| amount(&cluster.capacity, tres) + amount(&cluster.allocated, tres) > 0).map(
            |tres| {
                let (total, allocated) = (amount(&cluster.capacity, tres), amount(&cluster.allocated, tres));
                // A node that drains is busy and out of service at once, so each part gets only what those before it leave.
                let mut left = total.saturating_sub(allocated);
                let mut take = |wanted: u64| {
                    let part = wanted.min(left);
                    left -= part;
                    material.time(part, total)
                };
                let ordinary =
                    reservations.iter().filter(|usage| usage.reservation.as_ref().is_some_and(|it| !it.has("MAINT")));
                let unused: u64 =
                    ordinary.map(|usage| amount(&usage.kept, tres).saturating_sub(amount(&usage.used, tres))).sum();
                row([
                    ("TRES Name", tres.clone()),
                    ("TRES Count", cluster.counts.get(tres).copied().unwrap_or_default().to_string()),
                    ("Allocated", material.time(allocated, total)),
                    ("Down", take(amount(&cluster.down, tres))),
                    ("PLND Down", take(amount(&cluster.in_maintenance, tres))),
                    ("Planned", take(unused.saturating_add(amount(&cluster.awaited, tres)))),
                    ("Idle", take(u64::MAX)),
                    ("Over Comm", material.time(allocated.saturating_sub(total), total)),
                    ("Reported", material.time(total, total)),
                ])
            },
        );
    let formats = [
        "Cluster,Allocated,Down,PlannedDown,Idle,Planned,Reported",
        "Cluster,TresName,Allocated,Down,PlannedDown,Idle,Planned,Reported",
    ];
    material.sheet("Cluster Utilization", false, formats, rows.collect())
}

pub fn reservations(material: &Material) -> Sheet {
    let mut rows = Vec::new();
    for usage in &material.page.reservations {
        let Some(reservation) =
            usage.reservation.as_ref().filter(|it| material.conditions.allows(Key::Names, &it.name))
        else {
            continue;
        };
        for tres in material.tres.iter().filter(|tres| amount(&usage.kept, tres) > 0) {
            let (kept, used) = (amount(&usage.kept, tres), amount(&usage.used, tres));
            rows.push(row([
                ("Name", reservation.name.clone()),
                ("Id", reservation.id.to_string()),
                ("Start", material.clock.format(reservation.start)),
                ("End", material.clock.format(reservation.end)),
                ("TotalTime", format_duration(reservation.end - reservation.start)),
                ("Nodes", reservation.hostlist()),
                ("Flags", flags(reservation)),
                ("TRES Name", tres.clone()),
                ("Allocated", material.time(used, kept)),
                ("Idle", material.time(kept.saturating_sub(used), kept)),
            ]));
        }
    }
    let mut sheet = material.sheet(
        "Reservation Utilization",
        false,
        ["Cluster,Name,Start,End,TresName,Allocated%20,Idle%20"; 2],
        rows,
    );
    sheet.subtitle = sheet.subtitle.replace("CPU", "TRES");
    sheet
}
