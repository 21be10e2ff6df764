//! Signalling, suspending and ending a run's processes.

use std::time::Duration;

use drover_sys::children;
use libc::{SIGCONT, SIGKILL, SIGTERM, SIGTSTP};

use super::family::Family;
use super::{NOTE_PATIENCE, Phase, Run, Timer};
use crate::mpi::Mpi;
use crate::protocol::{Signal, Terminate};

/// How long a process that handles TSTP has before it is stopped.
const STOP_GRACE: Duration = Duration::from_secs(1);
const KILL_INTERVAL: Duration = Duration::from_secs(1);
/// How long a copy that is stopped has to remove its draft.
const COPY_GRACE: Duration = Duration::from_secs(2);

impl Run {
    /// The children that the run waits for, until they are reaped.
    pub(super) fn leaders(&self) -> Vec<u32> {
        match &self.phase {
            Phase::Preparing(child, _) => vec![child.pid()],
            _ => self.tasks.iter().filter_map(|task| task.pid()).collect(),
        }
    }

    /// Epilogs, labellers and the PMIx server are left out: they work on after the tasks, and have deadlines of their own.
    pub(super) fn family(&self) -> Family {
        let epilogs = self.tasks.iter().filter_map(|task| task.epilog()).chain(self.mpi.as_ref().and_then(Mpi::child));
        Family::find(
            self.leaders(),
            epilogs.chain(self.labellers.iter().map(|labeller| labeller.child.pid())).collect(),
        )
    }

    pub fn signal(&mut self, order: &Signal) {
        let Ok(signal) = i32::try_from(order.signal) else { return };
        match self.phase {
            // The tasks have no handlers yet to be told anything, but a launch that is stuck must be able to end.
            Phase::Preparing(..) | Phase::AwaitingPmix if signal == SIGKILL => self.stop(Duration::ZERO, ""),
            Phase::Running if order.descendants => self.family().signal(signal),
            Phase::Running => self.leaders().into_iter().for_each(|task| children::signal(task, signal)),
            _ => {}
        }
    }

    pub fn terminate(&mut self, order: &Terminate) {
        self.is_hurried = true;
        // The node with a step's first task speaks for them all.
        let speaks = self.start.grant().is_none_or(|grant| grant.task_ids.contains(&0));
        self.stop(Duration::from_secs(order.grace_seconds.into()), if speaks { &order.note } else { "" });
    }

    /// Ends the run's processes, with `grace` between TERM and KILL.
    pub(super) fn stop(&mut self, mut grace: Duration, note: &str) {
        if let Phase::AwaitingPmix = self.phase {
            self.forgo_tasks();
        }
        if !matches!(self.phase, Phase::Preparing(..) | Phase::Running) {
            return;
        }
        if self.start.broadcast().is_some() {
            self.tasks.iter().for_each(|task| self.streams.end_input_of(task.id));
            grace = COPY_GRACE;
        }
        if self.grace.is_none() {
            self.grace = Some(grace);
            self.timers.clear();
            self.note(note);
            self.set(Timer::Term, if self.note_writers.is_empty() { Duration::ZERO } else { NOTE_PATIENCE });
        } else if grace.is_zero() {
            self.kill();
        }
    }

    pub(super) fn ask_to_end(&mut self) {
        let Some(grace) = self.grace.filter(|grace| !grace.is_zero()) else { return self.kill() };
        let family = self.family();
        family.signal(SIGCONT);
        family.signal(SIGTERM);
        self.set(Timer::Kill, grace);
    }

    pub(super) fn kill(&mut self) {
        self.family().signal(SIGKILL);
        self.set(Timer::Kill, KILL_INTERVAL);
    }

    pub fn suspend(&mut self) {
        if self.grace.is_some() || self.leaders().is_empty() {
            return;
        }
        self.timers.remove(&Timer::PreparationTooSlow);
        // MPI launchers handle TSTP, to stop their ranks elsewhere.
        let family = self.family();
        if family.handles(SIGTSTP) {
            family.signal(SIGTSTP);
            self.set(Timer::Stop, STOP_GRACE);
        } else {
            self.fire(Timer::Stop);
        }
    }

    pub fn resume(&mut self) {
        self.timers.remove(&Timer::Stop);
        self.family().signal(SIGCONT);
        if let (Phase::Preparing(..), None) = (&self.phase, self.grace) {
            self.set(Timer::PreparationTooSlow, self.preparation_time());
        }
    }
}
