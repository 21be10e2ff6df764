//! How a request fits a partition, whatever else is running.

use drover_model::{Code, Failure, JobId, JobRequest, License, PartitionState, UNLIMITED};
use drover_sched::Demand;

use super::priority;
use crate::state::Site;

/// What keeps a job from starting, other than its own hold, dependency or start time.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Obstacle {
    /// No nodes of the partition could ever meet it.
    Unfit(Failure),
    /// It breaks one of the partition's limits.
    OverLimit(Failure),
    PartitionClosed(PartitionState),
    /// It needs some of these nodes, which are out of service.
    NodesUnavailable(String),
    /// Its own reservation has not begun.
    Reservation,
    ReservationGone,
    /// This reservation has nodes that it needs, before it would end.
    Reserved {
        name: String,
        for_maintenance: bool,
    },
    Licenses,
    Resources,
    /// This job is ahead of it in line for the same nodes.
    Priority(JobId),
}

pub(crate) struct Fit {
    pub partition: String,
    pub reservation: String,
    pub demand: Result<Demand, Failure>,
    pub over_limit: Option<Failure>,
    pub time_limit: u32,
    /// The least that `--time-min` lets the limit be cut to.
    pub least_time_limit: u32,
    pub licenses: Vec<License>,
    pub tier: u32,
    /// The priority without the job's age.
    pub base_priority: i64,
    /// An administrator set the priority, so age does not count.
    pub priority_is_fixed: bool,
    state: PartitionState,
}

impl Fit {
    pub fn new(site: &Site, request: &JobRequest, name: &str) -> Self {
        let position = site.partition_position(name);
        let partition = position.map(|position| &site.partitions[position]);
        let demand = match position {
            Some(position) => site.demand(request, site.pool(position)),
            None => Err(Code::InvalidPartition.because(format!("there is no longer a partition {name:?}"))),
        };
        let max_time = partition.and_then(|partition| partition.max_time).unwrap_or(UNLIMITED);
        let wanted = request.time_limit.or(partition.map(|partition| partition.default_limit())).unwrap_or(UNLIMITED);
        let least_time_limit = request.time_min.unwrap_or(wanted).min(wanted);
        let too_long = (least_time_limit > max_time).then(|| {
            let asked =
                if wanted == UNLIMITED { "unlimited time".to_owned() } else { format!("{least_time_limit} minutes") };
            Code::InvalidTimeLimit
                .because(format!("it asks for {asked}, and partition {name} allows {max_time}; lower --time"))
        });
        let cpus = demand.as_ref().map_or(0, |demand| demand.totals().cpus);
        Self {
            partition: name.to_owned(),
            reservation: request.reservation.clone(),
            time_limit: if too_long.is_some() { wanted } else { wanted.min(max_time) },
            least_time_limit,
            over_limit: demand.as_ref().ok().and_then(|demand| demand.over_limit().cloned()).or(too_long),
            demand,
            licenses: request.shape().licenses.clone(),
            tier: partition.map_or(0, |partition| partition.priority_tier),
            base_priority: priority::base(site, request, partition, cpus),
            priority_is_fixed: request.priority.is_some(),
            state: partition.map_or(PartitionState::Up, |partition| partition.state()),
        }
    }

    /// The demand, unless the partition stands in the way.
    pub fn runnable(&self) -> Result<&Demand, Obstacle> {
        let demand = self.demand.as_ref().map_err(|failure| Obstacle::Unfit(failure.clone()))?;
        if !self.state.starts_jobs() {
            return Err(Obstacle::PartitionClosed(self.state));
        }
        self.over_limit.clone().map_or(Ok(demand), |failure| Err(Obstacle::OverLimit(failure)))
    }
}
