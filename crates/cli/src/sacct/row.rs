//! A job or a step, as accounting tells of it.

use drover_model::text::size::{self, Unit};
use drover_model::{Exit, Job, JobRef, JobState, Step, Stream, Timestamp, Tres, TresOrder, Usage};
use drover_wire::command::SiteFacts;

use super::selection::Window;
use crate::common::{Clock, waiting_tasks_text};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Units {
    #[default]
    Scaled,
    AsKept,
    In(Unit),
}

impl Units {
    pub fn format(self, amount: u64, unit: Unit) -> String {
        match self {
            Self::Scaled => size::format(amount, unit),
            Self::AsKept => size::format_in(amount, unit, unit),
            Self::In(shown) => size::format_in(amount, unit, shown),
        }
    }
}

/// The options that change how values are written.
#[derive(Debug, Default)]
pub struct Display {
    pub units: Units,
    pub truncate: bool,
    pub expand_patterns: bool,
    pub local_uid: bool,
}

pub struct Context<'a> {
    pub site: &'a SiteFacts,
    pub clock: &'a Clock,
    pub display: &'a Display,
    /// Starts and ends are cut to this.
    pub bounds: Window,
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub context: &'a Context<'a>,
    pub job: &'a Job,
    /// Absent on the job's own row.
    pub step: Option<&'a Step>,
    /// All the job's steps that are listed.
    pub steps: &'a [Step],
}

/// Why a job was kept from starting, unless it merely waited its turn.
pub fn reason(job: &Job) -> &str {
    let reason = job.status.reason.as_str();
    if job.has_started() || ["", "Priority", "Resources"].contains(&reason) { "None" } else { reason }
}

impl<'a> Row<'a> {
    pub fn of(self, step: &'a Step) -> Self {
        Self { step: Some(step), ..self }
    }

    pub fn label(self) -> String {
        let job = self.job;
        waiting_tasks_text(job).map_or_else(|| job.label(), |tasks| format!("{}_[{tasks}]", job.submitted_id()))
    }

    /// Adds the step's part to an id of the job.
    pub fn with_step(self, mut id: String) -> String {
        if let Some(step) = self.step {
            id.push('.');
            id += &JobRef::step_name(step.id);
        }
        id
    }

    /// Unique to one run of one job.
    pub fn serial(self, attempt: u32) -> u64 {
        u64::from(attempt) << 32 | u64::from(self.job.id())
    }

    pub fn name(self) -> &'a str {
        self.step.map_or(&self.job.request.name, |step| &step.name)
    }

    pub fn state(self) -> JobState {
        match self.step.map_or(self.job.status.state(), Step::state) {
            JobState::Configuring => JobState::Running,
            state => state,
        }
    }

    pub fn cancelled_by(self) -> Option<u32> {
        let uid = self.step.map_or(self.job.status.cancelled_by, |step| step.cancelled_by);
        uid.filter(|_| self.state() == JobState::Cancelled)
    }

    pub fn submit_line(self) -> &'a str {
        self.step.map_or(&self.job.request.submit_line, |step| &step.submit_line)
    }

    pub fn exit(self) -> Exit {
        self.step.map_or(self.job.status.exit, |step| step.exit).unwrap_or_default()
    }

    /// Slurm may have none for a step of a job that was requeued there.
    pub fn has_exit(self) -> bool {
        let ran_in_slurm = self.job.request.migration.is_some_and(|it| it.digest == 0);
        !ran_in_slurm || self.step.is_none_or(|step| step.exit.is_some())
    }

    pub fn submitted(self) -> Timestamp {
        self.step.map_or(self.job.status.submit_time, |step| step.start_time)
    }

    pub fn eligible(self) -> Option<Timestamp> {
        self.step.map_or(self.job.status.eligible_time, |step| Some(step.start_time))
    }

    pub fn start(self) -> Option<Timestamp> {
        let (of_job, bounds) = (self.job.status.start_time.filter(|_| self.job.has_started()), self.context.bounds);
        let start = self.step.map_or(of_job, |step| Some(step.start_time));
        // Cut to a window, a job that never ran takes no time at the window's end.
        start.map(|time| bounds.clamp(time)).or_else(|| bounds.until.and(self.end()))
    }

    pub fn end(self) -> Option<Timestamp> {
        let (status, bounds) = (&self.job.status, self.context.bounds);
        let of_job = status.end_time.filter(|_| status.state().has_ended());
        self.step.map_or(of_job, |step| step.end_time).map(|time| bounds.clamp(time)).or(bounds.until)
    }

    pub fn suspended(self) -> i64 {
        let status = &self.job.status;
        let since = status.suspend_time.filter(|_| self.state() == JobState::Suspended);
        self.step.map_or(status.suspended_seconds, |step| step.suspended_seconds)
            + since.map_or(0, |since| (self.context.site.now - since).max(0))
    }

    pub fn elapsed(self) -> i64 {
        let end = self.end().unwrap_or(self.context.site.now);
        let is_at_a_gate = self.step.is_none() && self.job.status.state() == JobState::Configuring;
        self.start().filter(|_| !is_at_a_gate).map_or(0, |start| (end - start - self.suspended()).max(0))
    }

    /// Seconds for which the job was eligible and had not started.
    pub fn waited(self) -> i64 {
        let until = self.start().or(self.end()).unwrap_or(self.context.site.now);
        self.eligible().map_or(0, |eligible| (until - eligible).max(0))
    }

    pub fn cpus(self) -> u32 {
        self.step.map_or_else(|| self.job.cpu_count(), |step| step.cpus)
    }

    pub fn allocated_cpus(self) -> u32 {
        if self.job.has_started() { self.cpus() } else { 0 }
    }

    pub fn requested_cpus(self) -> u32 {
        self.step.map_or(self.job.status.requested.unwrap_or_default().cpus, |step| step.cpus)
    }

    pub fn cpu_seconds(self) -> i64 {
        self.elapsed().saturating_mul(self.cpus().into())
    }

    pub fn waited_cpu_seconds(self) -> i64 {
        self.waited().saturating_mul(self.requested_cpus().into())
    }

    pub fn nodes(self) -> u32 {
        self.step.map_or_else(|| self.job.node_count(), |step| step.node_count)
    }

    pub fn allocated_nodes(self) -> u32 {
        if self.job.has_started() { self.nodes() } else { 0 }
    }

    pub fn requested_nodes(self) -> u32 {
        self.step.map_or(self.job.status.requested.unwrap_or_default().nodes, |step| step.node_count)
    }

    pub fn node_list(self) -> String {
        match self.step {
            Some(step) => step.nodes.clone(),
            None if self.job.has_started() => self.job.node_list(),
            None => "None assigned".to_owned(),
        }
    }

    pub fn allocated_tres(self) -> Tres {
        self.step.map_or_else(|| self.job.allocated_tres(), Step::tres)
    }

    pub fn tres_text(self, tres: &Tres) -> String {
        tres.to_text(&self.context.site.tracked_tres, TresOrder::Alphabetical, |mib| self.size(mib, Unit::Mebi))
    }

    pub fn size(self, amount: u64, unit: Unit) -> String {
        self.context.display.units.format(amount, unit)
    }

    /// Microseconds of CPU time, which for a job are those of its listed steps.
    pub fn cpu_time(self, part: fn(&Usage) -> u64) -> u64 {
        let steps = self.step.map_or(self.steps, std::slice::from_ref);
        steps.iter().filter_map(|step| step.usage.as_ref()).map(part).fold(0, u64::saturating_add)
    }

    /// Empty for an error stream that goes with the output.
    pub fn path(self, stream: Stream, expanded: bool) -> String {
        match stream {
            Stream::Error if self.job.request.stderr.is_empty() => String::new(),
            _ if expanded => self.job.path(stream),
            _ => self.job.path_pattern(stream),
        }
    }
}

/// How the job came to start.
pub fn flags(job: &Job) -> &'static [&'static str] {
    match job.status.backfilled {
        _ if !job.has_started() => &[],
        true => &["SchedBackfill", "StartReceived"],
        false => &["SchedMain", "StartReceived"],
    }
}
