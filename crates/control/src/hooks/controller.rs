//! PrologSlurmctld and EpilogSlurmctld. After a restart they run again from the first.

use drover_model::{Gate, Job, JobId, LaunchFailure};

use super::{REPORTING_SECONDS, setback, variables};
use crate::gates::{Fate, Keeper, Setback, Verdict};
use crate::{Control, Errand, Program, ProgramResult, View};

const MAX_QUOTED_BYTES: usize = 200;

pub(crate) struct ControllerHook(pub Gate);

impl ControllerHook {
    fn programs<'a>(&self, control: &'a Control) -> &'a [String] {
        let hooks = &control.site.config.hooks;
        if self.0.is_exit() { &hooks.controller_epilogs } else { &hooks.controller_prologs }
    }

    fn seconds(&self, control: &Control) -> u32 {
        let hooks = &control.site.config.hooks;
        if self.0.is_exit() { hooks.epilog_seconds() } else { hooks.prolog_seconds() }
    }

    fn errand(&self, job: &Job, position: usize) -> Errand {
        Errand::Hook { job: job.id(), attempt: job.status.attempt, gate: self.0, position }
    }

    fn running(&self, control: &Control, job: &Job) -> Option<Errand> {
        control.errands.range(self.errand(job, 0)..=self.errand(job, usize::MAX)).next().cloned()
    }

    /// Returns whether there is a program at that position.
    fn run(&self, control: &mut Control, job: &Job, position: usize) -> bool {
        let Some(path) = self.programs(control).get(position).cloned() else { return false };
        let context = if self.0.is_exit() { "epilog_slurmctld" } else { "prolog_slurmctld" };
        let variables = variables::of_job(&control.site, job, context);
        let pairs = variables.iter().filter_map(|entry| entry.split_once('='));
        let variables = pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        let program = Program { path, variables, seconds: self.seconds(control), ..Program::default() };
        control.run_program(self.errand(job, position), program);
        true
    }

    fn setback(&self, job: &Job, cause: String) -> Setback {
        let failure = LaunchFailure {
            node: "the controller".to_owned(),
            stage: format!("run {}", self.0.name()),
            errno: 0,
            cause,
            remedy: "Ask an administrator to check that program".to_owned(),
        };
        setback(job, Fate::Retry, failure)
    }
}

impl Keeper for ControllerHook {
    fn seconds_allowed(&self, control: &Control, job: &Job) -> Option<u32> {
        let count = self.programs(control).len();
        if count == 0 || (self.0.is_exit() && !job.reached(Gate::ControllerProlog)) {
            return None;
        }
        let turns = 1 + (control.errands.len() + control.out.gates_due.len()) / Errand::AT_ONCE;
        let runs = u32::try_from(count * turns).unwrap_or(u32::MAX);
        Some(self.seconds(control).saturating_mul(runs).saturating_add(REPORTING_SECONDS))
    }

    fn attend(&self, control: &mut Control, job: &Job) -> Verdict {
        let is_running = self.running(control, job).is_some() || self.run(control, job, 0);
        if is_running { Verdict::Wait(Vec::new()) } else { Verdict::Pass }
    }

    fn overdue(&self, control: &mut Control, job: &Job) -> Setback {
        self.abandon(control, job);
        self.setback(job, "it had not ended by its deadline".to_owned())
    }

    fn abandon(&self, control: &mut Control, job: &Job) {
        self.running(control, job).into_iter().for_each(|errand| control.stop_program(&errand));
    }

    fn awaited(&self, view: &View, _job: &Job) -> String {
        format!("{} to end on the controller", view.config().hooks.named_by(self.0.name()).join(" and "))
    }
}

impl Control {
    pub(crate) fn on_controller_hook_ended(
        &mut self,
        (id, attempt, gate): (JobId, u32, Gate),
        position: usize,
        result: ProgramResult,
    ) {
        let Some(job) = self.standing_at(id, attempt, gate).cloned() else { return };
        let hook = ControllerHook(gate);
        if let Some(failure) = result.failure {
            let path = hook.programs(self).get(position).map_or("it", String::as_str);
            let said = result.stderr.lines().map(str::trim).rfind(|line| !line.is_empty());
            let said = said.map(|line| format!(", saying {:?}", &line[..line.floor_char_boundary(MAX_QUOTED_BYTES)]));
            let setback = hook.setback(&job, format!("{path} {failure}{}", said.unwrap_or_default()));
            self.settle_gate(id, attempt, gate, Err(setback));
        } else if !hook.run(self, &job, position + 1) {
            self.settle_gate(id, attempt, gate, Ok(()));
        }
    }
}
