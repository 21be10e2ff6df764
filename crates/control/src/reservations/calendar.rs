//! The reservations that are not over, and what they leave to a job.

use std::borrow::Cow;

use drover_model::{Allocation, Job, License, NodeShare, Reservation, Timestamp};
use drover_sched::{Demand, Inventory, NodeSet};
use jiff::tz::TimeZone;

use crate::state::Site;

/// No user has it, so what is claimed under it is closed to all.
const NOBODY: u32 = u32::MAX;

#[derive(Clone)]
pub(crate) struct Calendar {
    entries: Vec<Entry>,
    zone: TimeZone,
    pub last_id: u32,
}

#[derive(Clone)]
struct Entry {
    record: Reservation,
    whole_nodes: NodeSet,
    /// The nodes of which it has nothing.
    other_nodes: NodeSet,
    /// On the nodes that it has in part: its own CPUs, and the rest.
    own_cpus: Allocation,
    other_cpus: Allocation,
}

/// What a job may not have during some span of time.
#[derive(Default)]
pub(crate) struct Access<'a> {
    pub closed: NodeSet,
    withheld: Vec<&'a Allocation>,
    /// The reservations of others that are in its way.
    pub obstacles: Vec<&'a Reservation>,
}

impl Access<'_> {
    pub fn place(&self, inventory: &Inventory, demand: &Demand, also_closed: &NodeSet) -> Option<Allocation> {
        let mut closed = Cow::Borrowed(also_closed);
        if !self.closed.is_empty() {
            closed.to_mut().union_with(&self.closed);
        }
        let mut inventory = Cow::Borrowed(inventory);
        self.withheld.iter().for_each(|cpus| inventory.to_mut().claim(cpus, NOBODY));
        inventory.place(demand, &closed)
    }

    /// The nodes that are closed, wholly or in part.
    pub fn touched_nodes(&self, inventory: &Inventory) -> NodeSet {
        let in_part =
            self.withheld.iter().flat_map(|cpus| &cpus.shares).filter_map(|share| inventory.index(&share.node));
        self.closed.iter().chain(in_part).collect()
    }

    /// Whether reservations would keep the demand out even if no job were running.
    pub fn shuts_out(&self, inventory: &Inventory, demand: &Demand) -> bool {
        if !self.closed.intersects(demand.candidates()) {
            return false;
        }
        let mut rest = inventory.clone();
        self.closed.iter().for_each(|node| rest.set_available(node, false));
        rest.unavailable(demand).is_some()
    }
}

impl Entry {
    fn new(site: &Site, record: Reservation) -> Self {
        let (mut whole_nodes, mut other_nodes) = (NodeSet::default(), (0..site.nodes.len()).collect::<NodeSet>());
        let (mut own_cpus, mut other_cpus) = (Allocation::default(), Allocation::default());
        for share in &record.shares {
            let Some(node) = site.inventory.index(&share.node) else { continue };
            other_nodes.remove(node);
            if share.cpus.is_empty() {
                whole_nodes.insert(node);
            } else {
                let cpus = (0..site.nodes[node].cpus).filter(|cpu| !share.cpus.contains(cpu)).collect();
                own_cpus.shares.push(share.clone());
                other_cpus.shares.push(NodeShare { cpus, ..share.clone() });
            }
        }
        Self { record, whole_nodes, other_nodes, own_cpus, other_cpus }
    }
}

impl Calendar {
    pub fn new(site: &Site, records: impl IntoIterator<Item = Reservation>) -> Self {
        let mut calendar = Self { entries: Vec::new(), zone: site.config.zone.clone(), last_id: 0 };
        records.into_iter().for_each(|record| calendar.put(site, record));
        calendar
    }

    /// The same reservations, on a site whose nodes may have changed.
    pub fn on(&self, site: &Site) -> Self {
        Self { last_id: self.last_id, ..Self::new(site, self.iter().cloned()) }
    }

    pub fn put(&mut self, site: &Site, record: Reservation) {
        self.last_id = self.last_id.max(record.id);
        self.entries.retain(|entry| entry.record.id != record.id);
        if !record.retired {
            let position = self.entries.partition_point(|entry| entry.record.id < record.id);
            self.entries.insert(position, Entry::new(site, record));
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Reservation> {
        self.entries.iter().map(|entry| &entry.record)
    }

    pub fn named(&self, name: &str) -> Option<&Reservation> {
        self.iter().find(|record| record.name == name)
    }

    /// For a job in the reservation `own`, or in none. None if its reservation is not open at `start`.
    pub fn access(&self, own: &str, start: Timestamp, end: Timestamp) -> Option<Access<'_>> {
        let mut access = Access::default();
        let own = match self.entries.iter().find(|entry| entry.record.name == own) {
            Some(entry) if entry.record.is_active(start) || entry.record.has("FLEX") => Some(entry),
            None if own.is_empty() => None,
            _ => return None,
        };
        let is_confined =
            |it: &&Entry| !(it.record.has("FLEX") || it.record.has("ANY_NODES") || it.record.shares.is_empty());
        if let Some(own) = own.filter(is_confined) {
            access.closed = own.other_nodes.clone();
            access.withheld.extend(Some(&own.other_cpus).filter(|cpus| !cpus.shares.is_empty()));
        }
        let gives_way = |other: &Reservation| match own.map(|own| &own.record) {
            None => true,
            Some(own) if own.id == other.id || own.has("MAINT") => false,
            Some(own) => other.has("MAINT") || !(own.has("OVERLAP") || other.has("OVERLAP")),
        };
        for other in self.entries.iter().filter(|it| gives_way(&it.record) && self.meets(&it.record, start, end)) {
            access.closed.union_with(&other.whole_nodes);
            access.withheld.extend(Some(&other.own_cpus).filter(|cpus| !cpus.shares.is_empty()));
            access.obstacles.push(&other.record);
        }
        Some(access)
    }

    /// Whether the reservations leave `wanted` to a job in `own`, of the `free` licences that no job holds.
    pub fn leaves(&self, wanted: &License, free: u32, (own, access): (&str, &Access), holders: &[&Job]) -> bool {
        let unused = |reservation: &Reservation| match reservation.license_count(&wanted.name) {
            0 => 0,
            kept => {
                let members = holders.iter().filter(|job| job.request.reservation == reservation.name);
                let held = members.flat_map(|job| &job.request.shape().licenses).filter(|it| it.name == wanted.name);
                kept.saturating_sub(held.map(|it| it.count).sum())
            }
        };
        let open = match self.named(own).filter(|own| own.license_count(&wanted.name) > 0) {
            Some(own) => unused(own).min(free),
            None => access.obstacles.iter().fold(free, |left, other| left.saturating_sub(unused(other))),
        };
        wanted.count <= open
    }

    /// The times at which something may open up.
    pub fn turning_points(&self) -> impl Iterator<Item = Timestamp> {
        self.iter().filter(|record| !record.has("TIME_FLOAT")).flat_map(|record| [record.start, record.end])
    }

    pub(super) fn float(&mut self, now: Timestamp) {
        for Entry { record, .. } in self.entries.iter_mut().filter(|entry| entry.record.has("TIME_FLOAT")) {
            let start = now + record.lead_seconds;
            (record.start, record.end) = (start, start.saturating_add(record.end - record.start));
        }
    }

    /// Whether the reservation is under way at any time in `start..end`. One that repeats is, by its next span at the
    /// latest. One that floats will have moved on by `start`.
    pub(super) fn meets(&self, reservation: &Reservation, start: Timestamp, end: Timestamp) -> bool {
        if reservation.has("TIME_FLOAT") {
            return end == Timestamp::MAX || end.saturating_sub(start) > reservation.lead_seconds;
        }
        let span = Some((reservation.start, reservation.end)).filter(|(_, own_end)| *own_end > start);
        span.or_else(|| super::lifetime::span_after(reservation, start, &self.zone))
            .is_some_and(|(begin, _)| begin < end)
    }
}
