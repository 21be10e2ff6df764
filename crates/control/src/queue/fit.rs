//! How a request fits a partition, whatever else is running.

use std::sync::Arc;

use drover_config::BackfillTuning;
use drover_model::{
    Code, Failure, JobId, JobRequest, License, Partition, PartitionState, QosFlag, Timestamp, Tres, UNLIMITED,
};
use drover_sched::Demand;
use drover_wire::command::Factors;

use super::{Rank, priority};
use crate::policy::{Ask, Reading, Rule, Terms};
use crate::state::Site;

/// What keeps a job from starting, other than its own hold, dependency or start time.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Obstacle {
    /// No nodes of the partition could ever meet it.
    Unfit(Failure),
    /// It breaks one of the partition's limits.
    OverLimit(Failure),
    PartitionClosed(PartitionState),
    /// Its account or its QOS is no longer good. It holds Slurm's reason, and ours.
    Barred(&'static str, String),
    /// It needs some of these nodes, which are out of service.
    NodesUnavailable(std::sync::Arc<str>),
    /// Its own reservation has not begun.
    Reservation,
    ReservationGone,
    /// This reservation has nodes that it needs, before it would end.
    Reserved {
        name: String,
        for_maintenance: bool,
    },
    /// Of an association or a QOS.
    Limit(Arc<Rule>),
    Licenses,
    Resources,
    /// This job is ahead of it in line for the same nodes.
    Priority(JobId),
}

pub(crate) struct Fit {
    pub uid: u32,
    pub partition: String,
    pub reservation: String,
    pub demand: Result<Demand, Failure>,
    pub over_limit: Option<Failure>,
    pub time_limit: u32,
    /// The least that `--time-min` lets the limit be cut to.
    pub least_time_limit: u32,
    pub licenses: Vec<License>,
    pub tier: u32,
    pub terms: Terms,
    /// The least that it needs.
    pub tres: Tres,
    /// A limit that it would break even if it were the only job.
    pub breach: Option<(Arc<Rule>, Reading)>,
    /// Without age and fair share, as is `base_priority`.
    pub factors: Factors,
    pub base_priority: f64,
    /// An administrator set the priority, so no factor counts.
    pub priority_is_fixed: bool,
    state: PartitionState,
    objection: Option<(&'static str, String)>,
}

impl Fit {
    pub fn new(site: &Site, request: &JobRequest, name: &str) -> Self {
        let (position, gone) = (site.partition_position(name), Partition::default());
        let partition = position.map_or(&gone, |position| &site.partitions[position]);
        let terms = Terms::new(site, request, partition);
        let demand = match position {
            Some(position) => demand(site, request, position, &terms),
            None => Err(Code::InvalidPartition.because(format!("there is no longer a partition {name:?}"))),
        };
        let tres = site.billed(name, request.least_tres(demand.as_ref().map(Demand::totals).unwrap_or_default()));
        let (time_limit, least_time_limit, too_long) = time_limits(request, partition, &terms, &tres);
        let factors = priority::lasting_factors(site, request, partition, &tres, time_limit);
        Self {
            uid: request.uid(),
            partition: name.to_owned(),
            reservation: request.reservation.clone(),
            time_limit,
            least_time_limit,
            over_limit: demand.as_ref().ok().and_then(|demand| demand.over_limit().cloned()).or(too_long),
            demand,
            licenses: request.shape().licenses.clone(),
            tier: partition.priority_tier,
            base_priority: priority::base(site, request, &factors),
            priority_is_fixed: request.priority.is_some(),
            state: partition.state(),
            objection: site.objection(request, partition),
            breach: terms.breach_alone(site, Ask { tres: &tres, minutes: least_time_limit, allocation: None }),
            terms,
            tres,
            factors,
        }
    }

    /// The least that the job would take.
    pub fn ask(&self) -> Ask<'_> {
        Ask { tres: &self.tres, minutes: self.least_time_limit, allocation: None }
    }

    /// Whether jobs behind one that finds no room must take care not to delay it.
    pub fn books_ahead(&self, tuning: &BackfillTuning, rank: Rank, now: Timestamp) -> bool {
        let least = match self.terms.least_priority_to_book {
            0 => tuning.least_priority.into(),
            own => own,
        };
        let is_old_enough =
            tuning.least_age_seconds == 0 || now - rank.place().since >= tuning.least_age_seconds.into();
        !self.terms.has(QosFlag::NoReserve) && rank.priority().max(1).unsigned_abs() >= least && is_old_enough
    }

    /// The demand, unless the partition or a limit on one job stands in the way.
    pub fn runnable(&self) -> Result<&Demand, Obstacle> {
        let demand = self.demand.as_ref().map_err(|failure| Obstacle::Unfit(failure.clone()))?;
        if let Some((reason, words)) = &self.objection {
            return Err(Obstacle::Barred(reason, words.clone()));
        }
        if !self.state.starts_jobs() {
            return Err(Obstacle::PartitionClosed(self.state));
        }
        if let Some(failure) = &self.over_limit {
            return Err(Obstacle::OverLimit(failure.clone()));
        }
        self.breach.as_ref().map_or(Ok(demand), |(rule, _)| Err(Obstacle::Limit(rule.clone())))
    }
}

/// A QOS can lift the partition's bounds on nodes, and a limit on nodes keeps a job that could spread within it.
fn demand(site: &Site, request: &JobRequest, position: usize, terms: &Terms) -> Result<Demand, Failure> {
    let partition = &site.partitions[position];
    let within = |min_nodes: u32, max_nodes: Option<u32>| {
        let is_own = (min_nodes, max_nodes) == (partition.min_nodes, partition.max_nodes);
        let other = (!is_own).then(|| site.inventory.pool(&Partition { min_nodes, max_nodes, ..partition.clone() }));
        site.demand(request, other.as_ref().unwrap_or(site.pool(position)))
    };
    let least = if terms.has(QosFlag::PartitionMinNodes) { 0 } else { partition.min_nodes };
    let most = partition.max_nodes.filter(|_| !terms.has(QosFlag::PartitionMaxNodes));
    let could_spread = |allowed: &u32| {
        let shape = request.shape();
        let widest = shape.max_nodes.or(shape.tasks).unwrap_or(if shape.gres.is_empty() && shape.min_nodes.is_none() {
            1
        } else {
            u32::MAX
        });
        *allowed > 0 && *allowed < widest.min(most.unwrap_or(u32::MAX))
    };
    let narrowed = terms.most_nodes().filter(could_spread).and_then(|allowed| within(least, Some(allowed)).ok());
    narrowed.filter(|demand| demand.over_limit().is_none()).map_or_else(|| within(least, most), Ok)
}

/// The limit, the least to which it may be cut, and the partition's objection to that.
fn time_limits(request: &JobRequest, partition: &Partition, terms: &Terms, tres: &Tres) -> (u32, u32, Option<Failure>) {
    let (is_exempt, allowed) = (terms.has(QosFlag::PartitionTimeLimit), terms.most_minutes(tres));
    let max_time = partition.max_time.filter(|_| !is_exempt).unwrap_or(UNLIMITED);
    let default = partition.default_time.or(allowed.filter(|_| is_exempt)).unwrap_or(partition.default_limit());
    let allowed = allowed.unwrap_or(UNLIMITED);
    let wanted = request.time_limit.unwrap_or(default.min(allowed));
    let least = request.time_min.unwrap_or(wanted).min(wanted);
    let too_long = (least > max_time).then(|| {
        let asked = if wanted == UNLIMITED { "unlimited time".to_owned() } else { format!("{least} minutes") };
        let name = &partition.name;
        Code::InvalidTimeLimit
            .because(format!("it asks for {asked}, and partition {name} allows {max_time}; lower --time"))
    });
    let longest = max_time.min(allowed);
    (if least > longest { wanted } else { wanted.min(longest) }, least, too_long)
}
