//! Reservations, and the nodes that they and the planned starts keep.

use std::collections::BTreeMap;

use drover_model::text::time::format_short_duration;
use drover_model::{Job, NodeInfo, Reservation, Timestamp};
use drover_sched::NodeSet;

use super::View;
use super::why::node_name;
use crate::Caller;
use crate::queue::{Fit, Obstacle};
use crate::reservations::admits;

/// A plan reads every job. With more than this, a listing of nodes makes do with what the scheduler last booked.
const LONG_QUEUE: usize = 2_000;

impl View {
    pub fn reservations(&self, caller: &Caller) -> Vec<Reservation> {
        self.calendar.iter().filter(|it| self.shows_reservation(it, caller)).cloned().collect()
    }

    /// Under `PrivateData=reservations`, a user learns only of those that they may use.
    fn shows_reservation(&self, reservation: &Reservation, caller: &Caller) -> bool {
        if !self.config().accounting.private.reservations || caller.is_operator() {
            return true;
        }
        let members = self.accounts().associations_of(&caller.user_name);
        let accounts = members.flat_map(|member| self.accounts().lineage(member.id)).map(|it| it.account.as_str());
        admits(reservation, &caller.user_name, &caller.group_names, &accounts.collect::<Vec<_>>().join(","), "")
    }

    pub fn nodes(&self, now: Timestamp) -> impl Iterator<Item = NodeInfo> {
        let (reserved, planned) = (self.reserved_nodes(now), self.planned_nodes(now));
        self.nodes.iter().enumerate().map(move |(node, info)| {
            let (reservation, in_maintenance) = reserved.get(node_name(info)).copied().unwrap_or_default();
            let planned = planned.contains(node) && info.allocated_cpus == 0;
            NodeInfo { reservation: reservation.to_owned(), in_maintenance, planned, ..NodeInfo::clone(info) }
        })
    }

    /// For each, the first reservation that has it now, and whether any that has it is for maintenance.
    pub(super) fn reserved_nodes(&self, now: Timestamp) -> BTreeMap<&str, (&str, bool)> {
        let mut reserved = BTreeMap::new();
        for reservation in self.calendar.iter().filter(|it| it.is_active(now)) {
            for share in &reservation.shares {
                let first = (reservation.name.as_str(), false);
                reserved.entry(share.node.as_str()).or_insert(first).1 |= reservation.has("MAINT");
            }
        }
        reserved
    }

    /// The plan is made only if a waiting job could use a node that is idle.
    pub(super) fn planned_nodes(&self, now: Timestamp) -> NodeSet {
        if self.jobs.unfinished_records() > LONG_QUEUE {
            return NodeSet::clone(&self.booked);
        }
        if self.verdicts.is_empty() {
            return NodeSet::default();
        }
        let is_idle = |info: &NodeInfo| info.allocated_cpus == 0 && info.takes_work();
        let idle: NodeSet =
            self.nodes.iter().enumerate().filter(|(_, info)| is_idle(info)).map(|(node, _)| node).collect();
        let first_in_line = self.verdicts.values().filter(|it| it.obstacle == Obstacle::Resources);
        let is_wanted = first_in_line.filter_map(|verdict| self.jobs.get(verdict.first)).any(|job| {
            let mut demands =
                job.request.partitions.iter().flat_map(|name| Fit::new(&self.site, &job.request, name).demand);
            demands.any(|demand| demand.candidates().intersects(&idle))
        });
        let slots = if is_wanted && self.config().backfill { self.forecast(now) } else { BTreeMap::new() };
        let shares = slots.values().flat_map(|slot| &slot.allocation.shares);
        shares.filter_map(|share| self.site.inventory.index(&share.node)).collect()
    }

    pub(super) fn describe_reservation(
        &self,
        job: &Job,
        caller: &Caller,
        name: &str,
        now: Timestamp,
    ) -> Option<String> {
        let is_own = job.request.reservation == name;
        let reservation = self.calendar.named(name).filter(|it| is_own || self.shows_reservation(it, caller))?;
        let (nodes, from_now) = (reservation.hostlist(), |time: Timestamp| format_short_duration((time - now).max(0)));
        let (start, end) = (from_now(reservation.start), from_now(reservation.end));
        Some(if reservation.has("TIME_FLOAT") {
            let lead = format_short_duration(reservation.lead_seconds);
            format!("Reservation {name} keeps {nodes} from every job whose time limit is over {lead}.")
        } else if reservation.start <= now {
            format!("Reservation {name} has {nodes} for another {end}.")
        } else if is_own {
            format!("Reservation {name} begins in {start}, and ends in {end}.")
        } else {
            format!(
                "Reservation {name} takes {nodes} in {start}, and gives them back in {end}; a job that ends by then may start."
            )
        })
    }

    pub(super) fn describe_kept_licenses(
        &self,
        job: &Job,
        caller: &Caller,
        license: &str,
    ) -> impl Iterator<Item = String> {
        let others = self.calendar.iter().filter(|it| it.name != job.request.reservation);
        others.filter(move |it| it.license_count(license) > 0).map(move |it| {
            let keeper =
                if self.shows_reservation(it, caller) { &format!("Reservation {}", it.name) } else { "A reservation" };
            format!("{keeper} keeps {} of {license} for its own jobs while it lasts.", it.license_count(license))
        })
    }
}
