//! A snapshot of the committed state. It answers questions on other threads, so that reads never occupy `control`.

mod browse;
mod buffers;
mod causes;
mod doctor;
mod forecast;
mod history;
mod limits_in_use;
mod memory;
mod outline;
mod power;
mod progress;
mod reasons;
mod reservations;
mod shares;
mod why;
mod why_buffers;
mod why_policy;

use std::collections::BTreeMap;
use std::sync::Arc;

use drover_config::Config;
use drover_model::{
    Accounts, Code, Failure, IndexSet, Job, JobFilter, JobId, JobRef, JobState, NodeInfo, Partition, Timestamp,
};
use drover_wire::command::{
    EditionQuery, EditionReport, LicenseUse, Licenses, ListJobs, PartitionInfo, SiteFacts, Statistics,
};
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
        let (running, classes) = (self.holders.len() as u64, self.verdicts.len() as u64);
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

    /// The jobs of a listing, with their reasons and priorities.
    pub fn jobs<'a>(
        &'a self,
        list: &'a ListJobs,
        caller: &'a Caller,
        now: Timestamp,
    ) -> Result<impl Iterator<Item = Job> + 'a, Failure> {
        static ANY: std::sync::LazyLock<JobFilter> = std::sync::LazyLock::new(JobFilter::default);
        let filter = list.filter.as_ref().unwrap_or(&ANY);
        let candidates: Box<dyn Iterator<Item = Arc<Job>>> = if !filter.jobs.is_empty() {
            Box::new(self.named(&filter.jobs)?.into_values().cloned())
        } else if filter.states().any(JobState::has_ended) {
            Box::new(self.jobs.iter())
        } else {
            Box::new(self.jobs.in_queue(&filter.uids))
        };
        let sees_all = list.hidden || caller.is_operator() || !filter.jobs.is_empty() || !filter.partitions.is_empty();
        let hidden: Vec<_> = self.site.partitions.iter().filter(|it| !sees_all && is_hidden(it, caller)).collect();
        let is_visible = move |job: &Job| {
            self.shows(job, caller) && !job.partitions().iter().all(|name| hidden.iter().any(|it| it.name == *name))
        };
        let takes_any = JobState::any().all(|state| filter.states.contains(&state.into()));
        let in_state = move |job: &Job| match filter.states[..] {
            [] => !job.is_finished() || job.is_staging_out(),
            _ => takes_any || job.is_shown_as_any(&filter.states),
        };
        let mut annotator = Annotator::new(self, now);
        let forecast = std::cell::LazyCell::new(move || self.forecast(now));
        Ok(candidates.filter(move |job| in_state(job) && filter.admits(job) && is_visible(job)).map(move |job| {
            let mut job = narrowed(Arc::unwrap_or_clone(job), &filter.jobs);
            annotator.annotate(&mut job);
            if list.with_steps {
                job.status.steps = self.listed_steps(job.id());
            }
            if list.estimate_starts
                && crate::queue::is_eligible(&job, now)
                && let Some(slot) = forecast.get(&job.id())
            {
                forecast::show(&mut job, slot);
            }
            job
        }))
    }

    /// Whether a listing is sure to read only a few jobs, and to make no plan.
    pub fn lists_few(&self, list: &ListJobs) -> bool {
        const FEW: usize = 32;
        let Some(filter) = list.filter.as_ref().filter(|_| !list.estimate_starts && !list.with_steps) else {
            return false;
        };
        match (&filter.jobs[..], &filter.uids[..]) {
            ([], [uid]) => !filter.states().any(JobState::has_ended) && self.jobs.in_queue_at_most(*uid, FEW),
            ([], _) => false,
            (names, _) => names.len() <= FEW && names.iter().all(|name| self.jobs.array(name.id).is_none()),
        }
    }

    fn named(&self, names: &[JobRef]) -> Result<BTreeMap<JobId, &Arc<Job>>, Failure> {
        if !names.iter().flat_map(|name| &name.tasks).all(IndexSet::is_well_formed) {
            return Err(Code::InvalidArray.because("the indexes are out of order or out of range"));
        }
        match names {
            [name] if self.jobs.family_of(name.id).is_none() && self.jobs.array(name.id).is_none() => {
                let id = name.id;
                Err(Code::InvalidJobId.because(format!("job {id} is not in the queue; `sacct -j {id}` knows old jobs")))
            }
            _ => Ok(names.iter().flat_map(|name| self.jobs.find(name)).map(|job| (job.id(), job)).collect()),
        }
    }

    /// The records in memory that `name` names.
    pub fn find(&self, name: &JobRef) -> Vec<Job> {
        let names = std::slice::from_ref(name);
        self.named(names).unwrap_or_default().into_values().map(|job| narrowed(Job::clone(job), names)).collect()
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

/// The record, standing only for the tasks that were named.
fn narrowed(mut job: Job, names: &[JobRef]) -> Job {
    let Some(waiting) = job.waiting_tasks() else { return job };
    let named: Option<Vec<&IndexSet>> =
        names.iter().filter(|name| name.names(&job)).map(|name| name.tasks.as_ref()).collect();
    if let Some(named) = named.filter(|named| !named.is_empty()) {
        let tasks: IndexSet =
            named.into_iter().flat_map(IndexSet::iter).filter(|task| waiting.contains(*task)).collect();
        let part = job.status.array.get_or_insert_default();
        (part.task, part.waiting) = if tasks.len() == 1 { (tasks.first(), None) } else { (None, Some(tasks)) };
    }
    job
}
