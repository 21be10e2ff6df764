//! Reservations that do not stand still: those that float ahead of the clock, and those that change their nodes.

use drover_model::{NodeShare, Reservation, Timestamp};

use crate::Control;

/// How often a floating reservation is moved while nothing else happens.
const FLOAT_SECONDS: i64 = 60;

/// Whether its nodes were counted, not named, and may be exchanged for others.
fn is_exchangeable(reservation: &Reservation) -> bool {
    let is_fixed = ["SPEC_NODES", "STATIC", "MAINT"].into_iter().any(|flag| reservation.has(flag));
    !is_fixed && !reservation.shares.is_empty() && reservation.shares.iter().all(|share| share.cpus.is_empty())
}

impl Control {
    /// Keeps each TIME_FLOAT reservation its distance ahead. That follows from the clock, so it is not stored.
    pub(crate) fn float_reservations(&mut self) {
        let has_drifted = |it: &Reservation| it.has("TIME_FLOAT") && it.start != self.now + it.lead_seconds;
        if self.calendar.iter().any(has_drifted) {
            std::sync::Arc::make_mut(&mut self.calendar).float(self.now);
            self.out.stale = true;
        }
    }

    pub(super) fn next_float(&self, reservation: &Reservation) -> Option<Timestamp> {
        reservation.has("TIME_FLOAT").then_some(self.now + FLOAT_SECONDS)
    }

    /// Exchanges nodes that are out of service, and under REPLACE those that have jobs, for nodes that are free.
    /// Returns whether any reservation has changed.
    pub(crate) fn replace_reserved_nodes(&mut self) -> bool {
        if self.index.stale_nodes.is_empty() {
            return false;
        }
        let (calendar, now, mut has_changed) = (self.calendar.clone(), self.now, false);
        for old in calendar.iter().filter(|it| it.end > now) {
            if let Some(new) = self.with_replacements(old).or_else(|| self.with_partition(old)) {
                self.log(format!("reservation {:?} now has the nodes {}", new.name, new.hostlist()));
                self.put_reservation(new);
                has_changed = true;
            }
        }
        has_changed
    }

    /// PART_NODES follows the partition, whose nodes change only when the whole site is worked out again.
    fn with_partition(&self, old: &Reservation) -> Option<Reservation> {
        if !old.has("PART_NODES") || self.index.stale_nodes.len() < self.site.nodes.len() {
            return None;
        }
        let mut new = old.clone();
        new.shares = self.eligible_nodes(&mut new, true).ok()?.into_iter().map(|node| self.whole(node)).collect();
        self.count_cpus(&mut new);
        (new.shares != old.shares).then_some(new)
    }

    fn with_replacements(&self, old: &Reservation) -> Option<Reservation> {
        let shuns_jobs = old.has("REPLACE") && old.is_active(self.now);
        let is_fit = |share: &NodeShare| {
            self.site.inventory.index(&share.node).is_some_and(|node| {
                self.is_in_service(node) && (!shuns_jobs || self.index.jobs_by_node[node].is_empty())
            })
        };
        if !is_exchangeable(old) || old.shares.iter().all(is_fit) {
            return None;
        }
        let mut new = old.clone();
        let others = self.eligible_nodes(&mut new, false).ok()?.into_iter().map(|node| self.whole(node));
        let from_now = Reservation { start: old.start.max(self.now), ..old.clone() };
        let mut spares =
            others.filter(|it| is_fit(it) && !old.shares.contains(it) && self.check_free(&from_now, it).is_ok());
        for (share, spare) in new.shares.iter_mut().filter(|share| !is_fit(share)).zip(&mut spares) {
            *share = spare;
        }
        new.shares.sort_by_key(|share| self.site.inventory.index(&share.node));
        self.count_cpus(&mut new);
        (new.shares != old.shares).then_some(new)
    }
}
