//! Holding a job against its limits.

use std::sync::Arc;

use drover_model::{
    Allocation, AssociationId, Code, Failure, Job, JobRequest, JobState, NodeShare, Partition, Qos, QosFlag, Timestamp,
    Tres,
};
use drover_sched::{Demand, NodeSet};

use super::Measure::*;
use super::ledger::{counted_minutes, scopes};
use super::rules::{qos_in_order, rules_for};
use super::{Ledger, Rule, Scope, WALL};
use crate::Control;
use crate::queue::{Fit, Obstacle};
use crate::state::Site;

/// How often a job that waits for usage to decay is tried again.
const DECAY_RETRY_SECONDS: i64 = 60;

/// What the accounts say of a request in one partition.
#[derive(Default)]
pub(crate) struct Terms {
    pub association: AssociationId,
    pub qos: Option<Qos>,
    pub rules: Vec<Arc<Rule>>,
    /// Those in which it counts, if limits apply.
    pub scopes: Vec<Scope>,
    /// MinPrioThreshold.
    pub least_priority_to_book: u64,
    /// DenyOnLimit.
    denies: bool,
    /// It named no time limit, so any will do.
    is_untimed: bool,
}

/// What a job would take.
#[derive(Clone, Copy)]
pub(crate) struct Ask<'a> {
    pub tres: &'a Tres,
    pub minutes: u32,
    /// Once it is known.
    pub allocation: Option<&'a Allocation>,
}

/// The numbers behind one limit, in its own unit.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Reading {
    /// By jobs in the past, of a budget on which the job draws.
    pub used: Option<f64>,
    /// By other jobs now.
    pub held: f64,
    pub asked: f64,
}

impl Reading {
    pub fn taken(self) -> f64 {
        self.used.unwrap_or_default() + self.held
    }
}

impl Rule {
    pub fn is_broken_by(&self, reading: Reading) -> bool {
        let bound = self.bound as f64;
        match self.measure {
            LeastSize | Threshold => reading.asked < bound,
            Budget if reading.asked == 0.0 => reading.used.is_some_and(|used| used >= bound),
            _ => reading.asked > 0.0 && reading.taken() + reading.asked > bound,
        }
    }
}

impl Terms {
    pub fn new(site: &Site, request: &JobRequest, partition: &Partition) -> Self {
        let order = qos_in_order(site, request, partition);
        let of_association = || site.accounts.association(request.association_id)?.effective.min_priority_threshold;
        let threshold = order.iter().find_map(|qos| qos.limits().min_priority_threshold).or_else(of_association);
        Self {
            association: request.association_id,
            qos: site.accounts.qos(request.qos_id).cloned(),
            rules: rules_for(site, request, partition),
            scopes: match site.config.accounting.enforce.limits {
                true => scopes(site, request, std::slice::from_ref(&partition.name)),
                false => Vec::new(),
            },
            least_priority_to_book: threshold.unwrap_or_default(),
            denies: order.iter().any(|qos| qos.has(QosFlag::DenyOnLimit)),
            is_untimed: request.time_limit.is_none() && request.time_min.is_none(),
        }
    }

    pub fn has(&self, flag: QosFlag) -> bool {
        self.qos.as_ref().is_some_and(|qos| qos.has(flag))
    }

    /// The most nodes that any limit lets one job have.
    pub fn most_nodes(&self) -> Option<u32> {
        let on_nodes = self.rules.iter().filter(|rule| rule.resource == "node" && matches!(rule.measure, Size | Held));
        on_nodes.map(|rule| u32::try_from(rule.bound).unwrap_or(u32::MAX)).min()
    }

    /// The longest time limit that a job of this size may have, if a minute is allowed at all.
    pub fn most_minutes(&self, tres: &Tres) -> Option<u32> {
        let on_time = self.rules.iter().filter(|rule| rule.measure == Minutes);
        let most = on_time.filter_map(|rule| rule.bound.checked_div(amount(tres, &rule.resource))).min()?;
        u32::try_from(most).ok().filter(|most| *most > 0)
    }

    /// Whether a job is charged anything under a limit. A spent budget of GPUs stops no job that has none.
    pub fn draws_on(&self, rule: &Rule, tres: &Tres) -> bool {
        amount(tres, &rule.resource) > 0 && self.qos.as_ref().is_none_or(|qos| qos.usage_factor > 0.0)
    }

    /// What one minute of the job counts for under a limit.
    fn per_minute(&self, site: &Site, rule: &Rule, tres: &Tres) -> f64 {
        let factor = self.qos.as_ref().map_or(1.0, |qos| qos.usage_factor);
        let factor = match rule.measure {
            Minutes => 1.0,
            RunMinutes => factor,
            // Only `safe` looks ahead, and it promises that the job will not overdraw the budget.
            Budget if site.config.accounting.enforce.safe && self.has(QosFlag::UsageFactorSafe) => factor,
            Budget if site.config.accounting.enforce.safe => factor.max(1.0),
            _ => 0.0,
        };
        amount(tres, &rule.resource) as f64 * factor
    }

    pub fn read(&self, site: &Site, ledger: &Ledger, rule: &Rule, ask: Ask<'_>, now: Timestamp) -> Reading {
        let (tally, resource) = (ledger.tally(rule.scope), rule.resource.as_str());
        let size = amount(ask.tres, resource) as f64;
        let minutes = self.per_minute(site, rule, ask.tres) * f64::from(counted_minutes(ask.minutes));
        let remaining = || tally.remaining(resource, now) / 60.0;
        let (held, asked) = match (rule.measure, ask.allocation) {
            (Held, Some(allocation)) if resource == "node" => {
                let nodes = allocation.shares.iter().filter_map(|share| site.inventory.index(&share.node));
                (tally.held(resource), nodes.filter(|node| !tally.is_on(*node)).count() as f64)
            }
            (Held, None) if resource == "node" => (tally.held(resource), (size - tally.held(resource)).max(0.0)),
            (Held, _) => (tally.held(resource), size),
            (Budget, _) if !site.config.accounting.enforce.safe || !self.draws_on(rule, ask.tres) => (0.0, 0.0),
            (Budget | RunMinutes, _) => (remaining(), minutes),
            (Submitted | Accruing, _) => (0.0, 0.0),
            (Size | LeastSize, _) => (0.0, size),
            (SizePerNode, Some(allocation)) => {
                (0.0, allocation.shares.iter().map(|share| share_of(share, resource)).max().unwrap_or(0) as f64)
            }
            (SizePerNode, None) if resource.starts_with("license/") => (0.0, 0.0),
            (SizePerNode, None) => (0.0, (size / ask.tres.nodes.max(1) as f64).ceil()),
            (Minutes, _) => (0.0, minutes),
            (Threshold, _) => (0.0, site.fair_share.of(self.association) * 1e6),
        };
        let is_drawn_on = rule.measure == Budget && self.draws_on(rule, ask.tres);
        let used = is_drawn_on.then(|| tally.used(resource, now) / 60.0);
        Reading { used, held, asked }
    }

    /// The first limit that stands in the way.
    pub fn breach(&self, site: &Site, ledger: &Ledger, ask: Ask<'_>, now: Timestamp) -> Option<(&Arc<Rule>, Reading)> {
        let mut readings = self.rules.iter().map(|rule| {
            let minutes = if self.is_untimed && rule.measure == Minutes { 1 } else { ask.minutes };
            (rule, self.read(site, ledger, rule, Ask { minutes, ..ask }, now))
        });
        readings.find(|(rule, reading)| rule.is_broken_by(*reading))
    }

    /// The first limit that the job would break even if it were the only one.
    pub fn breach_alone(&self, site: &Site, ask: Ask<'_>) -> Option<(Arc<Rule>, Reading)> {
        let ledger = Ledger::default();
        let lasting = self.rules.iter().filter(|rule| rule.measure != Threshold);
        let mut readings = lasting.map(|rule| (rule.clone(), self.read(site, &ledger, rule, ask, 0)));
        readings.find(|(rule, reading)| rule.is_broken_by(*reading))
    }
}

pub(crate) fn amount(tres: &Tres, resource: &str) -> u64 {
    if resource == WALL { 1 } else { tres.amount(resource) }
}

fn share_of(share: &NodeShare, resource: &str) -> u64 {
    let tres = Tres { cpus: share.cpus.len() as u64, memory_mib: share.memory_mib, ..Tres::default() };
    tres.with_gres(&share.gres).amount(resource)
}

impl Control {
    /// Whether the limits let one more job of a class start, as far as can be told before it is placed.
    pub(crate) fn limit_in_the_way(&mut self, fit: &Fit) -> Result<(), Obstacle> {
        self.hold_against_limits(fit, fit.ask())
    }

    /// Checks what a job would really be given. Returns its time limit, cut as far as `--time-min` allows.
    pub(crate) fn limit_on_allocation(
        &mut self,
        job: &Job,
        fit: &Fit,
        allocation: &Allocation,
        limit: u32,
    ) -> Result<u32, Obstacle> {
        if fit.terms.rules.is_empty() {
            return Ok(limit);
        }
        let tres = self.site.billed(&fit.partition, job.request.tres_of(allocation));
        let ask = Ask { tres: &tres, minutes: fit.least_time_limit.min(limit), allocation: Some(allocation) };
        self.hold_against_limits(fit, ask)?;
        let longest = fit.terms.rules.iter().filter_map(|rule| {
            let per_minute = Some(fit.terms.per_minute(&self.site, rule, &tres)).filter(|rate| *rate > 0.0)?;
            let reading = fit.terms.read(&self.site, &self.index.policy.ledger, rule, ask, self.now);
            Some(((rule.bound as f64 - reading.taken()) / per_minute + 1e-9) as u32)
        });
        Ok(longest.min().filter(|longest| *longest < counted_minutes(limit)).map_or(limit, |longest| longest.max(1)))
    }

    /// If the obstacle is a limit on a number of nodes, those that would add to it. The others may yet have room.
    pub(crate) fn nodes_beyond(&self, obstacle: &Obstacle, demand: &Demand) -> Option<NodeSet> {
        let Obstacle::Limit(rule) = obstacle else { return None };
        let tally = self.index.policy.ledger.tally(rule.scope);
        (rule.measure == Held && rule.resource == "node")
            .then(|| demand.candidates().iter().filter(|node| !tally.is_on(*node)).collect())
    }

    /// Checks jobs that are to start together: each is checked with those before it counted as running.
    pub(crate) fn limits_on_all<'a>(
        &mut self,
        jobs: impl Iterator<Item = (&'a Job, &'a Fit, &'a Allocation)>,
    ) -> Result<Vec<u32>, Obstacle> {
        let mut counted = Vec::new();
        let limits = jobs.map(|(job, fit, allocation)| {
            let limit = self.limit_on_allocation(job, fit, allocation, fit.time_limit)?;
            let mut running = job.clone();
            let status = &mut running.status;
            status.set_state(JobState::Running);
            status.billing = self.site.billing(&fit.partition, &job.request.tres_of(allocation)) as u64;
            status.end_time = Some(self.now + i64::from(counted_minutes(limit)) * 60);
            (status.partition, status.allocation) = (fit.partition.clone(), Some(allocation.clone()));
            self.index.policy.ledger.count(&self.site, &running, 1, self.now, 0);
            counted.push(running);
            Ok(limit)
        });
        let limits = limits.collect();
        counted.iter().for_each(|job| self.index.policy.ledger.count(&self.site, job, -1, self.now, 0));
        limits
    }

    fn hold_against_limits(&mut self, fit: &Fit, ask: Ask<'_>) -> Result<(), Obstacle> {
        let policy = &mut self.index.policy;
        let Some((rule, reading)) = fit.terms.breach(&self.site, &policy.ledger, ask, self.now) else { return Ok(()) };
        let rate = policy.ledger.tally(rule.scope).rate(&rule.resource);
        let wait = match rule.measure {
            RunMinutes if rate > 0.0 => {
                Some(((reading.held + reading.asked - rule.bound as f64) * 60.0 / rate).ceil() as i64)
            }
            Budget if self.site.config.priority.half_life_seconds > 0 => Some(DECAY_RETRY_SECONDS),
            _ => None,
        };
        wait.into_iter().for_each(|wait| policy.try_again_by(self.now.saturating_add(wait.max(1))));
        Err(Obstacle::Limit(rule.clone()))
    }

    /// Refuses what the request's QOS does not let into the queue.
    pub(crate) fn check_terms(&self, request: &JobRequest, fit: &Fit) -> Result<(), Failure> {
        let (site, terms) = (&self.site, &fit.terms);
        if terms.has(QosFlag::RequiresReservation) && request.reservation.is_empty() {
            return Err(Code::InvalidQos.because(format!("the QOS {} is for use with --reservation", request.qos)));
        }
        if !terms.denies {
            return Ok(());
        }
        let budgets = terms.rules.iter().filter(|rule| rule.measure == Budget).map(|rule| {
            let reading = terms.read(site, &self.index.policy.ledger, rule, fit.ask(), self.now);
            (rule.clone(), Reading { held: 0.0, ..reading })
        });
        let mut broken = fit.breach.clone().into_iter().chain(budgets.filter(|(rule, it)| rule.is_broken_by(*it)));
        broken.next().map_or(Ok(()), |(rule, reading)| Err(rule.refusal(&site.accounts, reading)))
    }

    /// Refuses `tasks` more jobs where the queue may hold no more of their owner's. They replace `old`, if given.
    pub(crate) fn check_submit_limits(
        &mut self,
        request: &JobRequest,
        tasks: u32,
        old: Option<&Job>,
    ) -> Result<(), Failure> {
        for partition in request.partitions.iter().filter(|_| self.site.config.accounting.enforce.limits) {
            let fit = self.index.queue.fit(&self.site, request, partition);
            for rule in fit.terms.rules.iter().filter(|rule| rule.measure == Submitted) {
                let held = self.index.policy.ledger.tally(rule.scope).submitted as f64;
                let reading = Reading { used: None, held, asked: tasks.into() };
                if rule.is_broken_by(reading) && !old.is_some_and(|old| rule.scope.counts(&self.site, old)) {
                    return Err(rule.refusal(&self.site.accounts, reading));
                }
            }
        }
        Ok(())
    }
}
