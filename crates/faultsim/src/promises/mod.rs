//! A checker for each promise. They compare what is on the disk, on the machines and shown to users with what the
//! simulator itself has done, and never look inside `control`.

mod abilities;
mod accounts;
mod attempts;
mod buffers;
mod durability;
mod editions;
mod facts;
mod gates;
mod reasons;
mod resources;
mod waits;

use drover_model::{Changes, Job, JobId};
use drover_wire::agent::{Grant, Launch};

pub use facts::Facts;

use crate::world::World;

/// Fails the run unless the condition holds. The first word names the promise.
macro_rules! require {
    ($promise:literal, $condition:expr, $($message:tt)*) => {
        assert!($condition, "{}: {}", $promise, format_args!($($message)*))
    };
}
use require;

impl World {
    /// A record is about to be written. Returns its id if this gives it resources.
    pub fn check_record(&mut self, job: &Job, only_steps: bool) -> Option<JobId> {
        self.check_launch_record(job);
        self.note_failed_teardown(job);
        let old = self.disk.attempt(job.id(), job.status.attempt);
        self.check_identity(job, old, only_steps);
        self.check_attempt(job, old);
        self.check_edition(job);
        let starts = job.has_started() && !old.is_some_and(Job::has_started);
        if job.is_finished() && !old.is_some_and(Job::is_finished) {
            self.check_epilogs_ran(job);
            self.marks.add("attempts", job.status.state().name());
            if job.status.stopped_at.is_some() {
                let topic = if job.status.launch_failure.is_some() { "failures at" } else { "other ends at" };
                self.marks.add(topic, job.status.stopped_at().name());
            }
        }
        if starts {
            self.facts.allocated.insert((job.id(), job.status.attempt), self.agenda.now);
        }
        starts.then(|| job.id())
    }

    /// The nodes that are out of service from before these changes until after them.
    pub fn nodes_closed_throughout(&self, changes: &Changes) -> Vec<String> {
        let closed = self.disk.nodes.values().filter(|record| record.down || record.drain);
        closed.filter(|old| changes.nodes.iter().all(|new| new.name != old.name)).map(|it| it.name.clone()).collect()
    }

    /// A transaction has been written, which gave resources to the `started`.
    pub fn check_commit(&self, started: &[JobId], closed: &[String]) {
        self.check_allocations();
        self.check_limits();
        for job in started.iter().filter_map(|id| self.disk.job(*id)).filter(|job| job.has_started()) {
            self.check_placement(job, closed);
            self.check_turn_had_come(job);
            self.check_was_staged_in(job);
        }
    }

    /// Nothing is going to happen for a second or more.
    pub fn check_at_rest(&mut self) {
        self.check_running_jobs_were_launched();
        self.check_processes();
        // Reading the whole view costs more than all the rest.
        if self.dice.one_in(40) {
            self.check_view();
        }
    }

    /// Returns the queue as it is shown, unless the controller is away or busy.
    fn check_view(&self) -> Option<Vec<Job>> {
        let view = self.controller.settled_view()?;
        let queue = self.check_queue_agrees(view);
        self.check_usage(view);
        self.check_waits_are_explained(view, &queue);
        Some(queue)
    }

    pub fn check_launch(&mut self, machine: usize, launch: &Launch) {
        self.check_first_start(machine, launch.key.unwrap_or_default());
        self.check_script(launch);
    }

    pub fn check_grant(&mut self, machine: usize, grant: &Grant) {
        self.check_first_start(machine, grant.key.unwrap_or_default());
        self.check_step_cpus(grant);
    }

    /// The faults have stopped long ago, but nothing has been repaired.
    pub fn check_waits_have_ended(&self) {
        self.check_deadlines();
        self.check_reasons_are_true(&self.check_view().expect("the controller is back, and has nothing to do"));
    }

    pub fn check_all_is_done(&self) {
        self.check_nothing_is_left();
        self.check_no_buffer_is_left();
        self.check_nothing_acknowledged_is_missing();
    }
}
