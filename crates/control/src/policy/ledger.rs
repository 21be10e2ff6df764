//! What each association and QOS holds, may yet use, and has used.
//!
//! Usage grows at a rate that changes only when a job starts or stops, so it can be read for any second without
//! being brought up to date by a timer.

use std::collections::{BTreeMap, BTreeSet};
use std::f64::consts::LN_2;
use std::sync::Arc;

use drover_model::{
    AssociationId, Job, JobRequest, JobState, Payer, QosFlag, QosId, ROOT_ASSOCIATION, Timestamp, TresOrder, UNLIMITED,
    UsageRecord,
};
use drover_sched::{Lookup, NodeIndex};

use super::UsageRecords;
use crate::state::Site;

/// The resource of which every job has one: its amount counts jobs, and its time is wall time.
pub(crate) const WALL: &str = "wall";
/// Billing, not rounded down. Fair share follows it.
pub(crate) const RAW: &str = "raw";
/// A job with no time limit counts as one of a year.
const YEAR_MINUTES: u32 = 365 * 24 * 60;
/// Rates are whole millionths, so that taking one away undoes adding it.
const PARTS: f64 = 1e6;

/// Jobs that are counted together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Scope {
    /// With those beneath it.
    Association(AssociationId),
    Qos(QosId),
    QosUser(QosId, u32),
    /// By the account's own association.
    QosAccount(QosId, AssociationId),
}

/// One resource of one scope.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Line {
    held: i128,
    /// The charge for each second.
    rate: i128,
    /// Less `rate` times the time, this is what the jobs will be charged if they run to their limits.
    promised: i128,
    /// Seconds, as of the tally's time.
    used: f64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    /// Jobs that wait or run, counting each task of an array.
    pub submitted: i64,
    pub accruing: i64,
    /// With the number of jobs on each.
    nodes: BTreeMap<NodeIndex, i64>,
    /// A handful, in the order of their names.
    lines: Vec<(String, Line)>,
    at: Timestamp,
    /// Seconds; at 0 nothing decays.
    half_life: i64,
}

impl Tally {
    fn line(&self, resource: &str) -> Line {
        self.lines.iter().find(|(name, _)| name == resource).map(|(_, line)| *line).unwrap_or_default()
    }

    fn line_mut(&mut self, resource: &str) -> &mut Line {
        let position = self.lines.iter().position(|(name, _)| name == resource).unwrap_or_else(|| {
            let position = self.lines.partition_point(|(name, _)| name.as_str() < resource);
            self.lines.insert(position, (resource.to_owned(), Line::default()));
            position
        });
        &mut self.lines[position].1
    }

    /// A node counts once, however many of the jobs share it.
    pub fn held(&self, resource: &str) -> f64 {
        if resource == "node" { self.nodes.len() as f64 } else { self.line(resource).held as f64 }
    }

    pub fn is_on(&self, node: NodeIndex) -> bool {
        self.nodes.contains_key(&node)
    }

    pub fn rate(&self, resource: &str) -> f64 {
        self.line(resource).rate as f64 / PARTS
    }

    /// The seconds that running jobs may still use.
    pub fn remaining(&self, resource: &str, now: Timestamp) -> f64 {
        let line = self.line(resource);
        (line.promised - line.rate * i128::from(now)).max(0) as f64 / PARTS
    }

    /// The seconds used so far, decayed.
    pub fn used(&self, resource: &str, now: Timestamp) -> f64 {
        let (line, (kept, span)) = (self.line(resource), decay(self.half_life, now - self.at));
        line.used * kept + line.rate as f64 / PARTS * span
    }

    fn advance(&mut self, now: Timestamp) {
        if now > self.at {
            let (kept, span) = decay(self.half_life, now - self.at);
            self.lines.iter_mut().for_each(|(_, line)| line.used = line.used * kept + line.rate as f64 / PARTS * span);
            self.at = now;
        }
    }
}

/// Over the last `seconds`: the share of older usage that is left, and what a rate of one has added.
fn decay(half_life: i64, seconds: i64) -> (f64, f64) {
    if half_life <= 0 || seconds <= 0 {
        return (1.0, seconds.max(0) as f64);
    }
    let mean_life = half_life as f64 / LN_2;
    let exponent = -(seconds as f64) / mean_life;
    (exponent.exp(), -exponent.exp_m1() * mean_life)
}

#[derive(Default)]
pub(crate) struct Ledger {
    tallies: Lookup<Scope, Tally>,
    /// Those whose rates have changed since their usage was stored.
    unsaved: BTreeSet<Payer>,
    /// When a job last started or stopped.
    pub last_change: Timestamp,
}

impl Ledger {
    pub fn tally(&self, scope: Scope) -> &Tally {
        static NOTHING: Tally =
            Tally { submitted: 0, accruing: 0, nodes: BTreeMap::new(), lines: Vec::new(), at: 0, half_life: 0 };
        self.tallies.get(&scope).unwrap_or(&NOTHING)
    }

    pub fn scopes(&self) -> impl Iterator<Item = Scope> {
        self.tallies.keys().copied().collect::<BTreeSet<_>>().into_iter()
    }

    fn tally_mut(&mut self, site: &Site, scope: Scope) -> &mut Tally {
        self.tallies.entry(scope).or_insert_with(|| Tally { half_life: half_life(site, scope), ..Tally::default() })
    }

    pub fn has_moved_since(&self, time: Timestamp) -> bool {
        self.last_change >= time || self.tally(Scope::Association(ROOT_ASSOCIATION)).rate(RAW) > 0.0
    }

    pub fn recount(&mut self, site: &Site, old: Option<&Job>, job: &Job, now: Timestamp) {
        if let Some(old) = old {
            if counts_the_same(old, job) {
                return;
            }
            // A node may report, late, that the job ended some time ago.
            let ended = job.status.end_time.filter(|_| job.status.state().has_ended());
            self.count(site, old, -1, now, ended.map_or(0, |ended| now - ended));
        }
        self.count(site, job, 1, now, 0);
    }

    /// Adds a job or takes it away. It is not charged for the last `overcharged` seconds.
    pub fn count(&mut self, site: &Site, job: &Job, sign: i64, now: Timestamp, overcharged: i64) {
        let (limits, status) = (site.config.accounting.enforce.limits, &job.status);
        let is_submitted = !status.state().has_ended() || status.next_attempt.is_some();
        if !(is_charged(job) || limits && is_submitted) {
            return;
        }
        let tres = is_charged(job).then(|| job.allocated_tres());
        let mut charges = Vec::new();
        if let Some(tres) = &tres {
            let amounts = tres.entries(&site.config.tracked_tres, TresOrder::Queue).into_iter().chain([(WALL, 1)]);
            let raw = (RAW, 0, site.billing(&status.partition, tres));
            let factor = site.accounts.qos(job.request.qos_id).map_or(1.0, |qos| qos.usage_factor);
            let all = amounts.map(|(name, amount)| (name, amount, amount as f64)).chain([raw]);
            charges.extend(all.map(|(name, held, rate)| (name, charge(job, held, rate * factor))));
            self.last_change = now;
        }
        let nodes = job.shares().iter().filter(|_| limits && is_charged(job));
        let nodes: Vec<_> = nodes.filter_map(|share| site.inventory.index(&share.node)).collect();
        for scope in scopes(site, &job.request, job.partitions()) {
            let tally = self.tally_mut(site, scope);
            let tasks = sign * i64::from(job.multiplicity());
            tally.submitted += tasks;
            tally.accruing += if is_accruing(job) { tasks } else { 0 };
            if charges.is_empty() {
                continue;
            }
            tally.advance(now);
            let (_, refund) = decay(tally.half_life, overcharged);
            for (name, charge) in &charges {
                let (line, sign) = (tally.line_mut(name), i128::from(sign));
                line.held += sign * charge.held;
                line.rate += sign * charge.rate;
                line.promised += sign * charge.promised;
                if overcharged > 0 {
                    let left = line.used - charge.rate as f64 / PARTS * refund;
                    line.used = if left * PARTS < 1.0 { 0.0 } else { left };
                }
            }
            for node in &nodes {
                let jobs = tally.nodes.entry(*node).or_default();
                *jobs += sign;
                if *jobs == 0 {
                    tally.nodes.remove(node);
                }
            }
            match scope {
                Scope::Association(id) if id == job.request.association_id => {
                    self.unsaved.insert(Payer::Association(id))
                }
                Scope::Qos(id) => self.unsaved.insert(Payer::Qos(id)),
                _ => false,
            };
        }
    }

    /// Takes in the stored usage. Every running job has been counted, and has run as it does now since that was stored.
    pub fn open(&mut self, site: &Site, records: &UsageRecords, now: Timestamp) {
        for (payer, record) in records {
            let Some(scope) = scope_of(*payer) else { continue };
            let tally = self.tally_mut(site, scope);
            let half_life = std::mem::replace(&mut tally.half_life, record.half_life);
            tally.at = record.at;
            record.seconds.iter().for_each(|(name, seconds)| tally.line_mut(name).used = *seconds);
            tally.advance(now);
            tally.half_life = half_life;
            let used: Vec<_> = tally.lines.iter().map(|(name, line)| (name.clone(), line.used)).collect();
            if half_life != record.half_life {
                self.unsaved.insert(*payer);
            }
            let Payer::Association(id) = payer else { continue };
            for above in lineage(site, *id).skip(1) {
                let tally = self.tally_mut(site, Scope::Association(above));
                tally.advance(now);
                used.iter().for_each(|(name, seconds)| tally.line_mut(name).used += seconds);
            }
        }
    }

    /// Has all usage that is growing stored as of now, since its rates are about to be worked out again.
    pub fn settle(&mut self, records: &UsageRecords, now: Timestamp) {
        for payer in records.keys().chain(&self.unsaved.clone()) {
            let tally = scope_of(*payer).and_then(|scope| self.tallies.get_mut(&scope));
            if let Some(tally) = tally.filter(|tally| tally.lines.iter().any(|(_, line)| line.rate != 0)) {
                tally.advance(now);
                self.unsaved.insert(*payer);
            }
        }
    }

    /// All that is counted and is not zero, apart from past usage.
    #[cfg(test)]
    pub fn counts(&self, with_waiting: bool) -> Vec<(Scope, String, [i128; 3])> {
        let mut counts = Vec::new();
        for (scope, tally) in self.tallies.iter().collect::<BTreeMap<_, _>>() {
            let jobs = [tally.submitted, tally.accruing, tally.nodes.len() as i64].map(i128::from);
            counts.extend(with_waiting.then(|| (*scope, "jobs".to_owned(), jobs)));
            counts.extend(tally.lines.iter().map(|(name, it)| (*scope, name.clone(), [it.held, it.rate, it.promised])));
        }
        counts.retain(|(.., numbers)| *numbers != [0; 3]);
        counts
    }

    /// What a user's association or a QOS has used by now.
    pub fn record(&self, site: &Site, payer: Payer, now: Timestamp) -> UsageRecord {
        let Some(scope) = scope_of(payer) else { return UsageRecord::empty(payer, now) };
        let tally = self.tally(scope);
        let seconds = tally.lines.iter().map(|(name, _)| (name.clone(), tally.used(name, now))).collect();
        UsageRecord { half_life: half_life(site, scope), seconds, ..UsageRecord::empty(payer, now) }
    }

    pub fn take_unsaved(&mut self) -> impl Iterator<Item = UsageRecord> {
        std::mem::take(&mut self.unsaved).into_iter().filter_map(|payer| {
            let tally = self.tally(scope_of(payer)?);
            let used = tally.lines.iter().filter(|(_, line)| line.used > 0.0);
            let seconds = used.map(|(name, line)| (name.clone(), line.used)).collect();
            Some(UsageRecord { half_life: tally.half_life, seconds, ..UsageRecord::empty(payer, tally.at) })
        })
    }
}

/// Whether a job counts against the limits on running jobs. One that is completing no longer does.
pub(crate) fn is_charged(job: &Job) -> bool {
    job.has_started() && !job.status.state().has_ended()
}

pub(super) fn is_accruing(job: &Job) -> bool {
    job.status.state() == JobState::Pending && job.status.accrue_time.is_some()
}

pub(crate) fn counted_minutes(limit: u32) -> u32 {
    if limit == UNLIMITED { YEAR_MINUTES } else { limit }
}

fn counts_the_same(old: &Job, new: &Job) -> bool {
    let facts = |Job { status, .. }: &Job| (status.state, status.end_time, status.suspend_time, status.billing);
    is_charged(old)
        && Arc::ptr_eq(&old.request, &new.request)
        && facts(old) == facts(new)
        && old.status.allocation == new.status.allocation
}

fn charge(job: &Job, held: u64, rate: f64) -> Line {
    let status = &job.status;
    let rate = ((rate * PARTS).round() as i128).clamp(0, 1 << 72);
    let end = status.end_time.unwrap_or(status.start_time.unwrap_or_default() + i64::from(YEAR_MINUTES) * 60);
    let idle_since = match status.state() {
        JobState::Suspended => status.suspend_time,
        JobState::Configuring => status.start_time,
        _ => None,
    };
    let (rate, promised) = match idle_since {
        Some(since) => (0, rate * i128::from(end - since)),
        None => (rate, rate * i128::from(end.min(1 << 40))),
    };
    Line { held: held.into(), rate, promised, used: 0.0 }
}

/// Deleted associations too, so that deleting a user gives no budget back.
pub(crate) fn lineage(site: &Site, id: AssociationId) -> impl Iterator<Item = AssociationId> {
    let accounts = &site.accounts;
    std::iter::successors(accounts.past_association(id), |it| accounts.past_association(it.parent)).map(|it| it.id)
}

impl Scope {
    /// Whether a job is one of the scope's.
    pub fn counts(self, site: &Site, job: &Job) -> bool {
        scopes(site, &job.request, job.partitions()).contains(&self)
    }
}

/// A job counts against its own QOS and against those of its partitions.
pub(crate) fn scopes(site: &Site, request: &JobRequest, partitions: &[String]) -> Vec<Scope> {
    let mut scopes = Vec::with_capacity(12);
    scopes.extend(lineage(site, request.association_id).map(Scope::Association));
    let account = if let Some(Scope::Association(parent)) = scopes.get(1) { *parent } else { 0 };
    let of_partitions =
        partitions.iter().filter_map(|name| site.partition_qos(site.partition(name)?)).map(|qos| qos.id);
    for qos in of_partitions.chain([request.qos_id]).filter(|id| *id != 0) {
        if !scopes.contains(&Scope::Qos(qos)) {
            scopes.push(Scope::Qos(qos));
            if site.config.accounting.enforce.limits {
                scopes.extend([Scope::QosUser(qos, request.uid()), Scope::QosAccount(qos, account)]);
            }
        }
    }
    scopes
}

fn scope_of(payer: Payer) -> Option<Scope> {
    match payer {
        Payer::Association(id) => Some(Scope::Association(id)),
        Payer::Qos(id) => Some(Scope::Qos(id)),
        Payer::Nobody | Payer::User(_) => None,
    }
}

fn half_life(site: &Site, scope: Scope) -> i64 {
    match scope {
        Scope::Qos(id) if site.accounts.qos(id).is_some_and(|qos| qos.has(QosFlag::NoDecay)) => 0,
        _ => site.config.priority.half_life_seconds,
    }
}
