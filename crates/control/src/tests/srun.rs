//! A short way to say what salloc and srun ask for, and what became of their steps.

use drover_model::*;
use drover_wire::agent::{Outcome, order};
use drover_wire::command::{CreateStep, Progress, Relinquish, StepPart, progress, reply};

use super::cluster::{Cluster, USER, request};
use crate::{Command, Event, Route, Subject};

/// Takes a job's options, and some that only steps have.
fn step_request(options: &str) -> StepRequest {
    let has = |option| options.split_whitespace().any(|it| it == option);
    let own = ["--exact", "--overlap", "--pty", "--resv-ports"];
    let job = request(&options.split_whitespace().filter(|it| !own.contains(it)).collect::<Vec<_>>().join(" "));
    StepRequest {
        resources: job.resources,
        time_limit: job.time_limit,
        no_kill: job.no_kill,
        exact: has("--exact"),
        overlap: has("--overlap"),
        needs_terminal: has("--pty"),
        reserved_ports: has("--resv-ports").then_some(0),
        ..StepRequest::default()
    }
}

/// Colons separate the components.
pub fn allocation(kind: JobKind, options: &str) -> Command {
    let component = |options: &str| JobRequest {
        kind: kind.into(),
        first_step: (kind == JobKind::OneStep).then(|| step_request(options).into()),
        ..request(&options.replace("--pty", ""))
    };
    let script = (kind == JobKind::Batch).then(Default::default);
    Command::Allocate { components: options.split(" : ").map(component).collect(), script, test_only: false }
}

pub fn step(job: JobId, options: &str) -> Command {
    let part = |(het_offset, options)| StepPart { het_offset, request: Some(step_request(options)) };
    let immediate_seconds = options.split("--immediate=").nth(1).and_then(|seconds| seconds.parse().ok());
    Command::CreateStep(CreateStep {
        job,
        parts: (0..).zip(options.split(" : ")).map(part).collect(),
        immediate_seconds,
    })
}

pub fn relinquish(job: JobId, code: u32) -> Command {
    Command::Relinquish(Relinquish { job, exit: Some(Exit { code, signal: 0 }), ..Relinquish::default() })
}

pub fn exited(code: u32, signal: u32) -> Outcome {
    Outcome { exit: Some(Exit { code, signal }), ..Outcome::default() }
}

impl Cluster {
    /// Sends a command, and attends what it has created.
    pub fn create(&mut self, command: Command) -> Result<Subject, Code> {
        let subject = match self.ask(USER, &[], command)? {
            reply::Body::Progress(Progress { body: Some(progress::Body::Created(it)) }) => {
                Subject { job: it.job, step: it.step }
            }
            reply::Body::Submitted(it) => Subject { job: it.id, step: None },
            other => panic!("{other:?} creates nothing"),
        };
        self.handle(Event::Attended { subject, attendant: 0 });
        Ok(subject)
    }

    pub fn salloc(&mut self, options: &str) -> JobId {
        self.create(allocation(JobKind::Attended, options)).unwrap().job
    }

    pub fn srun(&mut self, job: JobId, options: &str) -> Result<u32, Code> {
        self.create(step(job, options)).map(|subject| subject.step.unwrap())
    }

    pub fn desert(&mut self, subject: Subject, route: Route) {
        self.handle(Event::Deserted { subject, attendant: 0, route });
        self.commit();
    }

    /// Ends a step such as "1.0" on each of its nodes.
    pub fn end_step(&mut self, name: &str, outcome: Outcome) {
        let name: JobRef = name.parse().unwrap();
        for (node, key) in
            self.open_grants().into_iter().filter(|(_, it)| (it.job, Some(it.step)) == (name.id, name.step))
        {
            self.exit_grant(node, key, outcome.clone());
        }
        self.commit();
    }

    /// Every step in the store, as in "1.0:CD 1.1:R".
    pub fn step_states(&self) -> String {
        let show =
            |it: &std::sync::Arc<StepRecord>| format!("{}.{}:{}", it.job, it.id(), it.step().state().short_name());
        self.steps.values().map(show).collect::<Vec<_>>().join(" ")
    }

    /// The orders for steps since the last call, as in "n1:kill".
    pub fn orders(&mut self) -> String {
        let show = |(node, order)| match order {
            order::Body::Terminate(it) => format!("{node}:{}", if it.immediately { "kill" } else { "term" }),
            order::Body::Signal(it) => format!("{node}:{}", it.signal),
            order::Body::Suspend(_) => format!("{node}:suspend"),
            _ => format!("{node}:resume"),
        };
        self.step_orders.drain(..).map(show).collect::<Vec<_>>().join(" ")
    }
}
