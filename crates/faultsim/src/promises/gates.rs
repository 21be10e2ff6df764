//! A job passes its gates in order, nothing is RUNNING that was not launched, and time counts from the launch.

use drover_model::{BATCH_STEP, BufferKind, Gate, Job, JobState};
use drover_node::Standing;
use drover_wire::agent::RunKey;

use super::facts::Attempt;
use super::require;
use crate::agenda::SECOND;
use crate::site::{BOOT_SECONDS, node_index};
use crate::world::{Limitation, World};

/// A gate, and the machine on which its work is done unless that is the controller's.
type Task = (Gate, Option<usize>);

/// Written out here, so that the order is checked and not taken on trust.
const ORDER: [Gate; 3] = [Gate::BufferMount, Gate::ControllerProlog, Gate::NodeProlog];

impl World {
    /// What must really have been done for a job at one of the gates in `ORDER`.
    fn tasks_at(&self, job: &Job, gate: Gate) -> Vec<Task> {
        let machines = job.shares().iter().map(|share| (gate, Some(node_index(&share.node))));
        match gate {
            Gate::BufferMount if job.request.buffer.is_some() && !self.skips_mount(job) => vec![(gate, None)],
            Gate::ControllerProlog if self.site.hooks.on_controller() => vec![(gate, None)],
            Gate::NodeProlog if self.site.hooks.on_nodes() => machines.collect(),
            _ => Vec::new(),
        }
    }

    /// A shared directory needs no mounting, only a look, which an older agent cannot take.
    fn skips_mount(&self, job: &Job) -> bool {
        let host = job.batch_host().map(|node| &self.machines[node_index(node)]);
        self.site.buffers == BufferKind::Directory
            && host.is_some_and(|it| it.first_limitation == Some(Limitation::Lacks("buffers")))
    }

    /// Requires the work of every gate before `next` to have succeeded. Returns the second in which the last did.
    fn check_gates_before(&self, job: &Job, next: Option<Gate>) -> i64 {
        let attempt = (job.id(), job.status.attempt);
        // What a node is told may reach it late, and says nothing of when the controller decided.
        if next != Some(Gate::NodeProlog) {
            self.check_nodes_have_booted(job, next.map_or("launch", Gate::name));
        }
        let earlier = ORDER.into_iter().take_while(|gate| Some(*gate) != next);
        let times = earlier.flat_map(|gate| self.tasks_at(job, gate)).map(|task| {
            let (time, next) = (self.facts.passed.get(&(attempt, task)), next.map_or("launch", Gate::name));
            require!("gates", time.is_some(), "{} has come to its {next} without {task:?}", job.label());
            time.map_or(0, |time| time / SECOND)
        });
        times.max().unwrap_or_default()
    }

    fn check_nodes_have_booted(&self, job: &Job, next: &str) {
        let (label, shape) = (job.label(), job.request.shape());
        let allocated = self.facts.allocated.get(&(job.id(), job.status.attempt)).copied().unwrap_or(self.agenda.now);
        for node in job.shares().iter().map(|share| &share.node) {
            let Some((booted, mode)) = self.standing_boot(node_index(node)) else {
                panic!("gates: {label} has come to its {next} while {node} is going down");
            };
            let is_fit = shape.constraint.is_empty() || shape.constraint == mode;
            require!("gates", is_fit, "{label} has come to its {next} with {node} in the mode {mode}");
            // A boot that was under way when it was given the node will do.
            let is_fresh = !shape.reboot || booted >= allocated - BOOT_SECONDS * SECOND;
            require!("gates", is_fresh, "{label} has come to its {next}, and {node} was not rebooted for it");
        }
    }

    /// The work of a gate begins.
    pub fn check_gate_begins(&self, (id, attempt): Attempt, gate: Gate, machine: Option<usize>) {
        let job = self.disk.attempt(id, attempt).expect("an attempt is stored before its gates");
        if ORDER.contains(&gate) {
            // An order that was late may find the job gone.
            if job.status.state() == JobState::Configuring {
                self.check_gates_before(job, Some(gate));
            }
            return;
        }
        require!(
            "gates",
            job.status.state().has_ended(),
            "{} has not ended, and its {} runs",
            job.label(),
            gate.name()
        );
        let mut processes = machine.iter().flat_map(|machine| &self.machines[*machine].processes);
        let is_busy = processes.any(|(key, it)| (key.job, key.attempt) == (id, attempt) && it.counts());
        require!("gates", !is_busy, "{} still has processes, and its {} runs", job.label(), gate.name());
    }

    /// A record is about to be written.
    pub(super) fn check_launch_record(&mut self, job: &Job) {
        let (label, status, attempt) = (job.label(), &job.status, (job.id(), job.status.attempt));
        let is_running = matches!(status.state(), JobState::Running | JobState::Suspended) || status.script.is_some();
        if status.state() == JobState::Timeout && !self.facts.launched.contains_key(&attempt) {
            // The end of its reservation is a time limit too.
            let has_cause = status.het.is_some() || !job.request.reservation.is_empty();
            require!("gates", has_cause, "{label} has reached its time limit, and was never launched");
        }
        if !is_running || self.facts.launched.contains_key(&attempt) {
            return;
        }
        self.check_nodes_are_able(job);
        let (ready, start) = (self.check_gates_before(job, None), status.start_time.unwrap_or_default());
        require!("gates", start >= ready, "{label} counts its time from {start}, and passed its gates at {ready}");
        if status.state() == JobState::Running && status.suspend_time.is_none() {
            let allowed = status.end_time.map(|end| end - start);
            require!("gates", allowed == Some(i64::from(status.time_limit) * 60), "{label} is allowed {allowed:?} s");
        }
        if let Some(gate) = self.disk.attempt(job.id(), status.attempt).and_then(Job::gate) {
            self.marks.add("launches after a wait at", gate.name());
        }
        let has_booted = |node| {
            self.standing_boot(node_index(node)).map(|(time, _)| time) > self.facts.allocated.get(&attempt).copied()
        };
        if self.facts.allocated.contains_key(&attempt) && job.shares().iter().any(|share| has_booted(&share.node)) {
            let needs = [
                ("a mount", job.request.buffer.is_some()),
                ("a mode", !job.request.shape().constraint.is_empty()),
                ("a Prolog", self.site.hooks.on_nodes()),
            ];
            needs
                .into_iter()
                .filter(|(_, is_needed)| *is_needed)
                .for_each(|(need, _)| self.marks.add("launches after a boot, with", need));
        }
        self.facts.launched.insert(attempt, start);
    }

    /// A supervisor is given a script or tasks.
    pub(super) fn check_was_launched(&self, machine: usize, key: RunKey) {
        let job = self.disk.attempt(key.job, key.attempt).expect("an attempt is stored before it runs");
        let node = self.machines[machine].name;
        require!("gates", job.status.state() != JobState::Configuring, "{node} runs {key:?}, which is at a gate");
        let (wanted, mode) = (&job.request.shape().constraint, self.machines[machine].mode);
        require!("gates", wanted.is_empty() || wanted == mode, "{node} runs {key:?} in the mode {mode}");
    }

    pub(super) fn check_running_jobs_were_launched(&self) {
        for job in self.disk.holders().filter(|job| job.status.state() == JobState::Running) {
            let has_script = job.has_script() && *job.family().start() == job.id();
            let host = job.batch_host().filter(|_| has_script);
            let Some(agent) = host.and_then(|host| self.settled_agent(node_index(host))) else { continue };
            let key = RunKey { job: job.id(), attempt: job.status.attempt, step: BATCH_STEP };
            let is_there = matches!(agent.node.standing(key), Standing::Preparing | Standing::Running);
            require!("gates", is_there, "{} is RUNNING, and {} is not running it", job.label(), job.node_list());
        }
    }

    /// An attempt that was launched has just given up its nodes.
    pub(super) fn check_epilogs_ran(&self, job: &Job) {
        let attempt = (job.id(), job.status.attempt);
        if !self.facts.launched.contains_key(&attempt) || self.has_met_a_fault(attempt) {
            return;
        }
        for (exit, entry) in [(Gate::NodeEpilog, Gate::NodeProlog), (Gate::ControllerEpilog, Gate::ControllerProlog)] {
            for (_, place) in self.tasks_at(job, entry) {
                let has_run = self.facts.passed.contains_key(&(attempt, (exit, place)));
                require!("gates", has_run, "{} has left its nodes without its {}", job.label(), exit.name());
            }
        }
    }
}
