//! A run's cell: building it, sampling it, and reading it when the last process has gone.

use std::cell::OnceCell;
use std::io;
use std::time::Duration;

use drover_cgroup::{Binding, Cell, Fault};
use drover_model::{JobRef, OUT_OF_MEMORY};
use drover_sys::confine::Mask;
use drover_wire::agent::Outcome;
use drover_wire::stream::Task;

use super::{Run, Timer, measure};
use crate::failure::now;
use crate::protocol::Mark;

pub fn binding_of(task: &Task) -> Binding<'_> {
    Binding { cpus: &task.cpus, is_native: task.native_cpus, memory: task.memory.as_ref() }
}

impl Run {
    pub(super) fn enclose(&mut self) -> Result<(), Box<Outcome>> {
        let Some(enclosure) = self.start.enclosure.take() else { return Ok(()) };
        enclosure.renumber_gpus(&mut self.start.environment);
        self.start.tasks.iter_mut().for_each(|task| enclosure.renumber_gpus(&mut task.environment));
        let remedy = "Check what else manages cgroups there; `drover doctor` may say more";
        let unbuilt = |Fault { stage, error }| self.start.failed_by_node(&stage, error, remedy);
        self.cell = Cell::build(enclosure).map_err(unbuilt)?;
        self.plan_sample();
        let Some(own) = self.start.tasks.iter().find_map(|task| self.cell.bind(binding_of(task)).err()) else {
            return Ok(());
        };
        let cause = format!(
            "CPU binding outside of job step allocation, allocated CPUs are: {}",
            own.iter().copied().collect::<Mask>()
        );
        let remedy = "Give --cpu-bind only those, or take the whole node with --exclusive";
        Err(self.start.failed("bind a task to its CPUs", io::Error::other(cause), remedy).into())
    }

    /// Answers `verbose` in `--cpu-bind` and `--mem-bind`.
    pub(super) fn report_bindings(&mut self) {
        let (node, mut lines) = (&self.start.node, String::new());
        for (local_id, (spec, task)) in self.start.tasks.iter().zip(&self.tasks).enumerate() {
            let wanted = [spec.report_cpus, spec.memory.as_ref().is_some_and(|memory| memory.is_reported)];
            let Some(Ok(bound)) = wanted.contains(&true).then(|| self.cell.bind(binding_of(spec))) else { continue };
            let who = format!("{node}, task {:2} {local_id:2} [{}]", spec.id, task.pid().unwrap_or(0));
            let masks = [("cpu", bound.cpus), ("mem", bound.memory_nodes)].into_iter().zip(wanted);
            lines.extend(masks.filter(|(_, is_wanted)| *is_wanted).map(|((kind, mask), _)| match self.cell.binds() {
                true => format!("{kind}-bind=MASK - {who}: mask {mask} set\n"),
                false => format!("{kind}-bind=NONE - {who}: that takes task/affinity, and no more CPUs than it has\n"),
            }));
        }
        self.note(&lines);
    }

    fn plan_sample(&mut self) {
        if let Some(interval) = self.cell.sample_interval() {
            self.set(Timer::Sample, interval);
        }
    }

    pub(super) fn sample(&mut self) {
        let (mut cell, found) = (std::mem::take(&mut self.cell), OnceCell::new());
        let processes = || found.get_or_init(|| self.family().pids()).clone();
        let memory_kib = cell.sample(processes);
        let cpu_us = cell.cpu_us().unwrap_or_else(|| self.ended_cpu_us() + measure::living_cpu_us(&processes()));
        self.cell = cell;
        self.leave_mark(cpu_us, memory_kib);
        if self.cell.is_over_watched_limit() { self.stop(Duration::ZERO, "") } else { self.plan_sample() }
    }

    fn ended_cpu_us(&self) -> u64 {
        self.outcome.usage.map_or(0, |usage| usage.user_cpu_us + usage.system_cpu_us)
    }

    fn leave_mark(&mut self, cpu_us: u64, memory_kib: u64) {
        self.trail.add(Mark { time: now(), cpu_us, memory_kib });
        // A full spool costs a plot, and not the job.
        let _ = self.trail.save(&self.start.trail_file);
    }

    /// Call when no process is left. It does nothing a second time.
    pub(super) fn leave_cell(&mut self) {
        let usage = self.outcome.usage.get_or_insert_default();
        std::mem::take(&mut self.cell).measure(usage, self.tasks.len() as u64);
        let kills = usage.memory_kills;
        if self.trail.has_samples() {
            let last_kib = self.trail.marks.last().map_or(0, |mark| mark.memory_kib);
            self.leave_mark(self.ended_cpu_us(), last_kib);
            self.trail.marks.clear();
        }
        if kills > 0 && !std::mem::replace(&mut self.outcome.out_of_memory, true) {
            self.outcome.exit = Some(OUT_OF_MEMORY);
            let key = self.start.key.unwrap_or_default();
            let (job, step, plural) = (key.job, JobRef::step_name(key.step), if kills == 1 { "" } else { "s" });
            self.note(&format!(
                "error: Detected {kills} oom_kill event{plural} in StepId={job}.{step}. \
                 Some of the step tasks have been OOM Killed.\n`drover why {job}` says how much memory it had used.\n"
            ));
        }
    }
}
