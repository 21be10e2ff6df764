//! What a pending job waits for. It is worked out when someone asks, from the verdict on the job's class.

use std::collections::BTreeMap;

use drover_model::{Code, Dependency, Hold, Job, JobState, PartitionState, Timestamp};

use super::View;
use super::forecast::expect_start;
use crate::Control;
use crate::buffers::Hitch;
use crate::policy::is_charged;
use crate::queue::{ClassKey, Fit, Obstacle, Verdict, shown_priority};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Wait {
    Held(Hold),
    HopelessDependency,
    Dependency,
    BeginTime,
    Throttle,
    /// With what keeps it from having one, if it has none yet.
    Buffer(Option<Hitch>),
    Obstacle(Obstacle),
}

impl Wait {
    /// Slurm's words, which tools parse.
    fn reason(&self, job: &Job) -> String {
        let word = match self {
            Self::Held(Hold::Admin) => "JobHeldAdmin",
            Self::Held(_) => "JobHeldUser",
            Self::HopelessDependency => "DependencyNeverSatisfied",
            Self::Dependency => "Dependency",
            Self::BeginTime => "BeginTime",
            Self::Throttle => "JobArrayTaskLimit",
            Self::Buffer(hitch) => return super::buffers::reason(job, hitch.as_ref()),
            Self::Obstacle(Obstacle::Unfit(_)) => "BadConstraints",
            Self::Obstacle(Obstacle::OverLimit(failure)) => match failure.code() {
                Code::InvalidTimeLimit => "PartitionTimeLimit",
                Code::InvalidNodeCount => "PartitionNodeLimit",
                Code::InvalidMemory => "MaxMemPerLimit",
                _ => "PartitionConfig",
            },
            Self::Obstacle(Obstacle::PartitionClosed(PartitionState::Down)) => "PartitionDown",
            Self::Obstacle(Obstacle::PartitionClosed(_)) => "PartitionInactive",
            Self::Obstacle(Obstacle::NodesUnavailable(_)) if job.request.shape().required_nodes.is_empty() => {
                "Nodes required for job are DOWN, DRAINED or reserved for jobs in higher priority partitions"
            }
            Self::Obstacle(Obstacle::NodesUnavailable(nodes)) => {
                return format!("ReqNodeNotAvail, UnavailableNodes:{nodes}");
            }
            Self::Obstacle(Obstacle::Reservation) => "Reservation",
            Self::Obstacle(Obstacle::ReservationGone) => "ReservationDeleted",
            Self::Obstacle(Obstacle::Reserved { for_maintenance: true, .. }) => {
                "ReqNodeNotAvail, Reserved for maintenance"
            }
            Self::Obstacle(Obstacle::Reserved { .. }) => "ReqNodeNotAvail, May be reserved for other job",
            Self::Obstacle(Obstacle::Limit(rule)) => return rule.reason(),
            Self::Obstacle(Obstacle::Barred(reason, _)) => reason,
            Self::Obstacle(Obstacle::Licenses) => "Licenses",
            Self::Obstacle(Obstacle::Resources) => "Resources",
            Self::Obstacle(Obstacle::Priority(_)) => "Priority",
        };
        word.to_owned()
    }
}

impl Control {
    pub(crate) fn pending_reason(&self, job: &Job) -> String {
        View::of(self).reason(job, self.now)
    }
}

impl View {
    pub(super) fn reason(&self, job: &Job, now: Timestamp) -> String {
        self.wait(job, now).map(|wait| wait.reason(job)).unwrap_or_default()
    }

    pub(super) fn wait(&self, job: &Job, now: Timestamp) -> Option<Wait> {
        let status = &job.status;
        Some(match &status.dependency {
            _ if status.state() != JobState::Pending => return None,
            _ if status.hold() != Hold::None => Wait::Held(status.hold()),
            Some(dependency) if Dependency::is_hopeless(dependency) => Wait::HopelessDependency,
            Some(_) => Wait::Dependency,
            None if status.eligible_time.is_some_and(|time| time > now) => Wait::BeginTime,
            None if !job.is_staged_in() => self.buffer_wait(job),
            None if self.jobs.is_throttled(job) => Wait::Throttle,
            None => Wait::Obstacle(self.obstacle(job)?),
        })
    }

    pub(super) fn waits_outside_plan(&self, job: &Job) -> bool {
        matches!(self.obstacle(job), Some(Obstacle::Limit(_))) && !self.verdicts_on(job).any(|it| it.has_lent)
    }

    pub(super) fn waits_for_licenses(&self, job: &Job) -> bool {
        self.obstacle(job) == Some(Obstacle::Licenses)
    }

    fn verdicts_on(&self, job: &Job) -> impl Iterator<Item = &Verdict> {
        job.request.partitions.iter().filter_map(|name| self.verdicts.get(&ClassKey::new(&job.request, name)))
    }

    /// Of a job's partitions, the one in which it is nearest to starting speaks.
    fn obstacle(&self, job: &Job) -> Option<Obstacle> {
        let obstacles = self.verdicts_on(job).map(|verdict| match verdict.obstacle {
            Obstacle::Resources if verdict.first != job.id() => Obstacle::Priority(verdict.first),
            _ => verdict.obstacle.clone(),
        });
        obstacles.min_by_key(|obstacle| match obstacle {
            Obstacle::Resources => 0,
            Obstacle::Priority(_) | Obstacle::Licenses => 1,
            Obstacle::Limit(_) => 2,
            _ => 3,
        })
    }
}

/// Fills in the jobs of one listing, fitting each class only once.
pub(super) struct Annotator<'a> {
    view: &'a View,
    now: Timestamp,
    fits: BTreeMap<ClassKey, Fit>,
}

impl<'a> Annotator<'a> {
    pub fn new(view: &'a View, now: Timestamp) -> Self {
        Self { view, now, fits: BTreeMap::new() }
    }

    pub fn fit(&mut self, job: &Job, partition: &str) -> &Fit {
        let entry = self.fits.entry(ClassKey::new(&job.request, partition));
        entry.or_insert_with(|| Fit::new(&self.view.site, &job.request, partition))
    }

    pub fn annotate(&mut self, job: &mut Job) {
        let (view, now) = (self.view, self.now);
        let wait = view.wait(job, now);
        if job.status.hold() != Hold::None {
            job.status.priority = 0;
        } else if !job.has_started() || view.config().priority.covers_running && is_charged(job) {
            let priorities =
                job.partitions().iter().map(|name| shown_priority(&view.site, self.fit(job, name), job, now));
            job.status.priority = priorities.max().unwrap_or(job.status.priority);
        }
        match wait {
            // A requeue that left the job held has already said so.
            Some(Wait::Held(_)) if !job.status.reason.is_empty() => {}
            Some(wait) => {
                expect_start(job, job.status.eligible_time.filter(|_| wait == Wait::BeginTime));
                job.status.reason = wait.reason(job);
            }
            None if job.is_staging_out() && job.status.buffer_failure.is_some() => {
                job.status.reason = job.buffer_complaint();
            }
            None if job.status.hold() != Hold::None && !job.status.state().has_ended() => {
                job.status.reason = Wait::Held(job.status.hold()).reason(job);
            }
            None => {}
        }
    }
}
