//! A snapshot of the committed state. It answers questions on other threads, so that reads never occupy `control`.

mod browse;
mod buffers;
mod doctor;
mod forecast;
mod history;
mod limits_in_use;
mod listing;
mod outline;
mod power;
mod progress;
mod reasons;
mod reservations;
mod shares;
mod why;

use std::collections::BTreeMap;
use std::sync::Arc;

use drover_config::Config;
use drover_model::{Accounts, Code, Failure, Job, JobId, NodeInfo, Partition, Timestamp};
use drover_wire::command::{EditionQuery, EditionReport, LicenseUse, Licenses, PartitionInfo, SiteFacts, Statistics};
use imbl::{OrdMap, OrdSet};

pub use self::progress::Stage;
use self::reasons::Annotator;
use crate::editions::Scripts;
use crate::nodes::Link;
use crate::nodes::kinds::Kinds;
use crate::policy::UsageRecords;
use crate::queue::{ClassKey, Verdict};
use crate::state::census::Census;
use crate::state::{JobTable, Site};
use crate::steps::StepTable;
use crate::{Caller, Control};

#[derive(Clone)]
pub struct View {
    site: Arc<Site>,
    triggers: Arc<Vec<drover_model::Trigger>>,
    statistics: Statistics,
    next_job: JobId,
    crontabs: OrdMap<u32, Arc<str>>,
    jobs: JobTable,
    buffers: Arc<crate::buffers::Depot>,
    calendar: Arc<crate::reservations::Calendar>,
    steps: StepTable,
    scripts: Scripts,
    holders: OrdSet<JobId>,
    verdicts: OrdMap<Arc<ClassKey>, Verdict>,
    booked: Arc<drover_sched::NodeSet>,
    nodes: imbl::Vector<Arc<NodeInfo>>,
    kinds: Kinds,
    links: OrdMap<String, Arc<Link>>,
    usage: UsageRecords,
    licenses_used: Arc<BTreeMap<String, u32>>,
}

impl View {
    pub(crate) fn of(control: &Control) -> Self {
        Self {
            site: control.site.clone(),
            triggers: control.triggers.clone(),
            statistics: control.statistics,
            next_job: control.counters.next_job,
            crontabs: control.crontabs.clone(),
            jobs: control.jobs.clone(),
            buffers: control.buffers.depot.clone(),
            calendar: control.calendar.clone(),
            steps: control.steps.clone(),
            scripts: control.editions.scripts.clone(),
            holders: control.index.holders.clone(),
            verdicts: control.index.queue.verdicts.clone(),
            booked: control.index.queue.booked.clone(),
            nodes: control.index.node_infos.clone(),
            kinds: control.index.sorting.kinds.clone(),
            links: control.links.clone(),
            usage: control.usage.clone(),
            licenses_used: control.index.licenses_used.clone(),
        }
    }

    pub fn config(&self) -> &Arc<Config> {
        &self.site.config
    }

    pub fn next_job_id(&self) -> JobId {
        self.next_job.max(self.config().first_job_id).max(1)
    }

    /// How many records of jobs are in memory.
    pub fn records(&self) -> usize {
        self.jobs.size()
    }

    /// How many jobs hold resources.
    pub fn running(&self) -> usize {
        self.holders.len()
    }

    pub fn accounts(&self) -> &Arc<Accounts> {
        &self.site.accounts
    }

    pub fn edition_report(&self, query: &EditionQuery, caller: &Caller) -> Result<EditionReport, Failure> {
        let to =
            query.to.parse().map_err(|invalid: drover_model::text::Invalid| Code::NotSupported.because(invalid.0))?;
        Ok(self.scripts.page(query, to, caller))
    }

    pub fn crontab(&self, caller: &Caller, uid: u32) -> Result<String, Failure> {
        if caller.identity.uid != uid && !caller.is_admin {
            return Err(Code::AccessDenied.because("only its owner or an administrator may read a crontab"));
        }
        Ok(self.crontabs.get(&uid).map(ToString::to_string).unwrap_or_default())
    }

    pub fn triggers(&self) -> &[drover_model::Trigger] {
        &self.triggers
    }

    pub fn statistics(&self) -> Statistics {
        let (running, classes) = (self.running() as u64, self.verdicts.len() as u64);
        Statistics {
            pending: self.jobs.unfinished_tasks().saturating_sub(running),
            running,
            classes,
            ..self.statistics
        }
    }

    /// It reads no job, unless PrivateData leaves the caller only their own.
    pub fn census(&self, caller: &Caller) -> drover_wire::command::Census {
        let mut own = Census::default();
        let sees_all = !self.config().accounting.private.jobs || caller.is_operator();
        if !sees_all {
            self.jobs.unfinished_of(&[caller.identity.uid]).for_each(|job| own.add(&job));
        }
        drover_wire::command::Census { counts: if sees_all { &self.jobs.census } else { &own }.counts() }
    }

    pub fn site_facts(&self, now: Timestamp) -> SiteFacts {
        let config = self.config();
        let withheld = config.accounting.stored.unset().map(str::to_owned).collect();
        let (cluster, release) = (config.cluster_name.clone(), drover_model::RELEASE.to_owned());
        SiteFacts { cluster, tracked_tres: config.tracked_tres.clone(), now, withheld, release }
    }

    /// Whether the job, or any task of the array, has yet to finish.
    pub fn is_unfinished(&self, id: JobId) -> bool {
        self.jobs.is_unfinished(id)
    }

    /// As in Slurm, `sbatch --wait` does not wait for the epilogs of a plain job.
    pub fn is_awaited(&self, id: JobId) -> bool {
        let is_plain = |job: &Job| job.status.array.is_none() && job.status.het.is_none();
        self.is_unfinished(id) && !self.jobs.get(id).is_some_and(|job| is_plain(job) && job.is_over())
    }

    /// Whether this attempt of the job waits or runs.
    pub fn is_under_way(&self, id: JobId, attempt: u32) -> bool {
        self.jobs.get(id).is_some_and(|job| job.status.attempt == attempt && !job.is_cleared())
    }

    /// Fills in the reason and the priority of a job that waits.
    pub fn annotate(&self, job: &mut Job, now: Timestamp) {
        Annotator::new(self, now).annotate(job);
    }

    pub fn partitions(&self, caller: &Caller) -> Vec<PartitionInfo> {
        self.describe_partitions(&self.site.partitions, caller)
    }

    fn describe_partitions(&self, partitions: &[Partition], caller: &Caller) -> Vec<PartitionInfo> {
        let site = &self.config().selection;
        let info = |partition: &Partition| PartitionInfo {
            hidden_from_caller: !caller.is_operator() && is_hidden(partition, caller),
            partition: Some(Partition {
                default_memory: partition.default_memory.or(site.default_memory),
                max_memory: partition.max_memory.or(site.max_memory),
                preempt_mode: partition.preempt_mode.or(Some(self.config().preemption.mode.into())),
                billing_rule: self.config().priority.billing_rule.into(),
                ..partition.clone()
            }),
        };
        partitions.iter().map(info).collect()
    }

    /// The partitions that admit the caller.
    pub fn partitions_of<'a>(&'a self, caller: &'a Caller) -> impl Iterator<Item = &'a Partition> {
        self.site.partitions.iter().filter(|it| caller.may_use(it) && (caller.is_admin || !it.root_only))
    }

    pub fn licenses(&self, now: Timestamp) -> Licenses {
        let licenses = self.config().licenses.iter().map(|license| LicenseUse {
            name: license.name.clone(),
            total: license.count,
            reserved: self
                .calendar
                .iter()
                .filter(|it| it.is_active(now))
                .map(|it| it.license_count(&license.name))
                .sum(),
            used: self.licenses_used.get(&license.name).copied().unwrap_or_default(),
        });
        Licenses { licenses: licenses.collect() }
    }

    fn holders(&self) -> impl Iterator<Item = &Arc<Job>> {
        self.holders.iter().filter_map(|id| self.jobs.get(*id))
    }
}

fn is_hidden(partition: &Partition, caller: &Caller) -> bool {
    partition.hidden || !caller.may_use(partition)
}
