//! A job's steps: their ids, and what can be worked out from their records.

use std::sync::LazyLock;

use crate::{
    Exit, Job, JobRef, JobState, NodeShare, Resources, Step, StepLayout, StepNode, StepRecord, StepRequest, Timestamp,
    Usage,
};

/// The id of the step that is a job's script.
pub const BATCH_STEP: u32 = 0xFFFF_FFFB;
/// Stands for whatever runs in a job outside its other steps.
pub const EXTERN_STEP: u32 = 0xFFFF_FFFC;
pub const INTERACTIVE_STEP: u32 = 0xFFFF_FFFA;
/// Numbered steps stay below this. The ids from here to the named ones are for `sbcast`'s copies.
pub const FIRST_TRANSFER_STEP: u32 = 0xF000_0000;

pub(super) const NAMED: [(u32, &str); 3] =
    [(BATCH_STEP, "batch"), (EXTERN_STEP, "extern"), (INTERACTIVE_STEP, "interactive")];

impl StepRequest {
    pub fn shape(&self) -> &Resources {
        self.resources.as_ref().unwrap_or(&super::NO_RESOURCES)
    }
}

impl StepRecord {
    pub fn id(&self) -> u32 {
        self.step().id
    }

    pub fn step(&self) -> &Step {
        static NOTHING: LazyLock<Step> = LazyLock::new(Step::default);
        self.step.as_ref().unwrap_or(&NOTHING)
    }

    pub fn step_mut(&mut self) -> &mut Step {
        self.step.get_or_insert_default()
    }

    pub fn request(&self) -> &StepRequest {
        static NOTHING: LazyLock<StepRequest> = LazyLock::new(StepRequest::default);
        self.request.as_ref().unwrap_or(&NOTHING)
    }

    /// It has ended, and its processes are gone.
    pub fn has_ended(&self) -> bool {
        self.step().state().has_ended()
    }
}

impl StepNode {
    pub fn name(&self) -> &str {
        self.share.as_ref().map_or("", |share| &share.node)
    }
}

impl StepLayout {
    pub fn shares(&self) -> impl Iterator<Item = &NodeShare> {
        self.nodes.iter().filter_map(|node| node.share.as_ref())
    }

    pub fn tasks(&self) -> u32 {
        self.nodes.iter().map(|node| node.task_ids.len() as u32).sum()
    }

    pub fn hostlist(&self) -> String {
        drover_hostlist::fold(self.shares().map(|share| share.node.as_str()))
    }
}

impl Step {
    pub fn is_numbered(&self) -> bool {
        self.id < FIRST_TRANSFER_STEP
    }

    pub fn is_transfer(&self) -> bool {
        (FIRST_TRANSFER_STEP..INTERACTIVE_STEP).contains(&self.id)
    }

    /// Slurm's word for how its tasks were dealt out to its nodes.
    pub fn layout_name(&self) -> &'static str {
        match self.distribution.split([':', ',', '=']).next().unwrap_or_default().to_lowercase().as_str() {
            _ if !self.is_numbered() => "Unknown",
            "cyclic" => "Cyclic",
            "plane" => "Plane",
            "arbitrary" => "Arbitrary",
            "block" => "Block",
            _ if self.tasks <= self.node_count => "Cyclic",
            _ => "Block",
        }
    }

    /// Seconds for which it has run, less the suspensions that are over.
    pub fn elapsed(&self, now: Timestamp) -> i64 {
        match self.state() {
            JobState::Pending => 0,
            _ => (self.end_time.unwrap_or(now) - self.start_time - self.suspended_seconds).max(0),
        }
    }
}

impl Usage {
    /// Adds what the same step used on another node.
    pub fn absorb(&mut self, other: &Self) {
        self.user_cpu_us = self.user_cpu_us.saturating_add(other.user_cpu_us);
        self.system_cpu_us = self.system_cpu_us.saturating_add(other.system_cpu_us);
        self.max_rss_kib = self.max_rss_kib.max(other.max_rss_kib);
        self.peak_kib = self.peak_kib.max(other.peak_kib);
        self.memory_kills = self.memory_kills.saturating_add(other.memory_kills);
        self.memory_limit_kib = self.memory_limit_kib.max(other.memory_limit_kib);
        self.read_bytes = self.read_bytes.saturating_add(other.read_bytes);
        self.written_bytes = self.written_bytes.saturating_add(other.written_bytes);
        if let Some(theirs) = other.gpus {
            let ours = self.gpus.get_or_insert_default();
            ours.busy_percent = ours.busy_percent.saturating_add(theirs.busy_percent);
            ours.memory_mib = ours.memory_mib.saturating_add(theirs.memory_mib);
        }
    }
}

impl Exit {
    /// Of two exits, the one that speaks for both: as in Slurm, the greater wait status.
    pub fn worse(self, other: Self) -> Self {
        std::cmp::max_by_key(self, other, |exit| (exit.code, exit.signal))
    }
}

impl Job {
    /// Every step, in the order of the accounts. Those that srun made are there only if the listing asked for them.
    pub fn steps(&self) -> impl Iterator<Item = Step> {
        // A job from Slurm has records of its batch and extern steps too.
        let made = |named| self.status.steps.iter().filter(move |it| (it.id >= INTERACTIVE_STEP) == named);
        let first = made(true).cloned().chain(self.batch_step()).chain(self.extern_step());
        first.chain(made(false).cloned())
    }

    /// The steps that have not ended, in the order of the queue.
    pub fn live_steps(&self) -> Vec<Step> {
        let mut steps: Vec<Step> = self.steps().filter(|step| !step.state().has_ended()).collect();
        steps.sort_by_key(|step| step.id);
        steps
    }

    /// `7.0`, `7_3.batch` or `7+1.2`.
    pub fn step_label(&self, step: &Step) -> String {
        format!("{}.{}", self.label(), JobRef::step_name(step.id))
    }

    /// The script's run as a step, as accounting shows it.
    pub fn batch_step(&self) -> Option<Step> {
        let run = self.status.script.as_ref()?;
        let share = self.status.allocation.as_ref()?.batch()?;
        Some(Step {
            state: run.state.unwrap_or(self.state_under_way().into()),
            end_time: run.end_time,
            exit: run.exit,
            usage: run.usage,
            ..self.implied_step(BATCH_STEP, std::slice::from_ref(share))
        })
    }

    fn extern_step(&self) -> Option<Step> {
        let has_ended = self.is_finished();
        (self.status.contained && self.has_launched()).then(|| Step {
            state: if has_ended { JobState::Completed } else { self.state_under_way() }.into(),
            end_time: self.status.end_time.filter(|_| has_ended),
            ..self.implied_step(EXTERN_STEP, self.shares())
        })
    }

    fn state_under_way(&self) -> JobState {
        if self.status.state() == JobState::Suspended { JobState::Suspended } else { JobState::Running }
    }

    fn implied_step(&self, id: u32, shares: &[NodeShare]) -> Step {
        let mut step = Step { id, name: JobRef::step_name(id), tasks: shares.len() as u32, ..Step::default() };
        step.start_time = self.status.start_time.unwrap_or_default();
        step.suspended_seconds = self.status.suspended_seconds;
        step.describe(shares.iter());
        step
    }
}

impl Step {
    /// Sets its nodes, and the totals of what it has on them.
    pub fn describe<'a>(&mut self, shares: impl Iterator<Item = &'a NodeShare>) {
        let shares: Vec<&NodeShare> = shares.collect();
        self.nodes = drover_hostlist::fold(shares.iter().map(|share| share.node.as_str()));
        self.node_count = shares.len() as u32;
        self.cpus = shares.iter().map(|share| share.cpus.len() as u32).sum();
        self.memory_mib = shares.iter().map(|share| share.memory_mib).sum();
        self.gres.clear();
        for gres in shares.iter().flat_map(|share| &share.gres) {
            match self.gres.iter_mut().find(|it| it.name == gres.name && it.kind == gres.kind) {
                Some(total) => total.count += gres.count,
                None => self.gres.push(gres.clone()),
            }
        }
    }
}
