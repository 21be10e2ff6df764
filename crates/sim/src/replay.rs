//! The event loop of a replay. At each instant come all ends, then all arrivals, then one scheduling pass.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use drover_config::Config;
use drover_control::{Caller, Command, Control, Effect, Event, Session};
use drover_model::{AccountRecord, DeclaredState, Exit, JobId, Stored, Timestamp};
use drover_wire::Hello;
use drover_wire::agent::{Outcome, Register, Report, RunKey, order, report};
use drover_wire::command::reply;

use crate::{Arrival, Figures};

/// A job on its node.
struct Run {
    session: Session,
    cpus: u32,
    start: Timestamp,
    end: Timestamp,
    /// It is suspended, with this long left to run.
    paused: Option<i64>,
    /// It was told to stop before its work was done.
    is_cut_short: bool,
}

struct Replay<'a> {
    control: Control,
    now: Timestamp,
    nodes: Vec<String>,
    arrivals: &'a [Arrival],
    /// Each job that has not run to its end, as a position among the arrivals.
    open: BTreeMap<JobId, usize>,
    runs: BTreeMap<RunKey, Run>,
    ends: BTreeSet<(Timestamp, RunKey)>,
    figures: Figures,
}

/// `arrivals` are in order of time. `progress` is told how many have come.
pub fn replay(
    mut config: Config,
    accounts: Vec<AccountRecord>,
    arrivals: &[Arrival],
    mut progress: impl FnMut(usize),
) -> Figures {
    // These guard a real controller and its nodes, and would only distort a replay.
    (config.max_job_count, config.min_job_age, config.config_overrides) = (u32::MAX, 1, true);
    // No program of the site's is run, so nothing may wait for one. Every node is up, and in all of its modes.
    (config.hooks, config.power, config.helpers, config.buffers) = Default::default();
    for node in &mut config.nodes {
        node.set_declared_state(DeclaredState::Unknown);
        node.modes.clear();
    }
    // In strict order, jobs behind one that waits change nothing. Keeping them back spares every pass their classes.
    let is_strict =
        !config.backfill && !config.priority.multifactor && config.partitions.len() == 1 && accounts.is_empty();
    let mut replay = Replay::new(config, accounts, arrivals);
    let mut next = 0;
    loop {
        let may_submit = |replay: &Replay| !is_strict || replay.open.len() == replay.runs.len();
        let arrival = arrivals.get(next).filter(|_| may_submit(&replay) || replay.runs.is_empty()).map(|it| it.time);
        let end = replay.ends.first().map(|(time, _)| *time);
        let Some(due) = arrival.into_iter().chain(end).min() else { break };
        // Timers matter only to jobs that wait, and to those that run past their limits.
        let timer = replay.control.next_deadline().filter(|timer| *timer > replay.now);
        replay.now = due.min(timer.unwrap_or(due)).max(replay.now);
        replay.report_ends();
        while arrival.is_some() && arrivals.get(next).is_some_and(|it| it.time <= replay.now) {
            replay.submit(next);
            next += 1;
            progress(next);
            if is_strict {
                break;
            }
        }
        replay.schedule();
    }
    replay.figures.stuck = replay.open.len() as u64;
    replay.figures
}

impl<'a> Replay<'a> {
    fn new(config: Config, accounts: Vec<AccountRecord>, arrivals: &'a [Arrival]) -> Self {
        let now = arrivals.first().map_or(0, |first| first.time);
        let nodes: Vec<_> = config.nodes.iter().map(|node| node.name.clone()).collect();
        let mut figures = Figures::default();
        figures.cpus = config.nodes.iter().map(|node| u64::from(node.cpus)).sum();
        let mut control = Control::restore(Arc::new(config), Stored { accounts, ..Stored::default() }, now);
        for (session, node) in (0..).zip(&nodes) {
            let register = Box::new(Register::default());
            control.handle(Event::NodeConnected { node: node.clone(), session, hello: Hello::ours(), register }, now);
        }
        Self {
            control,
            now,
            nodes,
            arrivals,
            open: BTreeMap::new(),
            runs: BTreeMap::new(),
            ends: BTreeSet::new(),
            figures,
        }
    }

    fn submit(&mut self, position: usize) {
        let request = Box::new(self.arrivals[position].request.clone());
        let caller = Arc::new(Caller {
            identity: request.owner.clone().unwrap_or_default(),
            user_name: request.user_name.clone(),
            group_name: request.group_name.clone(),
            // What was admitted once is not turned away for its groups or its nice value.
            is_admin: true,
            ..Caller::default()
        });
        let command = Command::Submit { request, payload: Arc::default(), test_only: false };
        self.control.handle(Event::Command { ticket: position as u64, key: Vec::new(), caller, command }, self.now);
    }

    fn report_ends(&mut self) {
        while let Some(&(end, key)) = self.ends.first().filter(|(end, _)| *end <= self.now) {
            self.ends.pop_first();
            let Some(run) = self.runs.remove(&key) else { continue };
            if !run.is_cut_short
                && let Some(position) = self.open.remove(&key.job)
            {
                let arrival = &self.arrivals[position];
                self.figures.add(arrival.time, run.start.max(end - arrival.run_seconds), end, run.cpus);
            }
            let outcome = Outcome { key: Some(key), exit: Some(Exit::default()), end_time: end, ..Outcome::default() };
            let report = Report { body: Some(report::Body::Ended(outcome)) };
            let node = self.nodes[run.session as usize].clone();
            self.control.handle(Event::NodeReported { node, session: run.session, report }, self.now);
        }
    }

    fn schedule(&mut self) {
        self.take_batch();
        while self.control.has_pass_to_finish() {
            self.take_batch();
        }
    }

    fn take_batch(&mut self) {
        let Some(batch) = self.control.take_batch(self.now) else { return };
        let mut cpus = BTreeMap::new();
        for job in &batch.changes.jobs {
            cpus.insert(job.id(), job.cpu_count());
        }
        for effect in batch.effects {
            match effect {
                Effect::Reply { ticket, reply } => self.on_reply(ticket as usize, reply.body),
                Effect::Launch { session, launch, .. } => {
                    let key = launch.key.unwrap_or_default();
                    let end = self.now + self.open.get(&key.job).map_or(0, |at| self.arrivals[*at].run_seconds);
                    let cpus = cpus.get(&key.job).copied().unwrap_or_default();
                    self.runs
                        .insert(key, Run { session, cpus, start: self.now, end, paused: None, is_cut_short: false });
                    self.ends.insert((end, key));
                }
                Effect::Order { order, .. } => self.on_order(*order),
                _ => {}
            }
        }
    }

    fn on_reply(&mut self, position: usize, reply: Option<reply::Body>) {
        match reply {
            Some(reply::Body::Submitted(submitted)) => drop(self.open.insert(submitted.id, position)),
            Some(reply::Body::Failure(failure)) => {
                self.figures.refused += 1;
                self.figures.first_refusal.get_or_insert_with(|| failure.to_string());
            }
            _ => {}
        }
    }

    fn on_order(&mut self, order: order::Body) {
        let key = match &order {
            order::Body::Terminate(terminate) => terminate.key.unwrap_or_default(),
            order::Body::Suspend(key) | order::Body::Resume(key) => *key,
            _ => return,
        };
        let Some(run) = self.runs.get_mut(&key) else { return };
        self.ends.remove(&(run.end, key));
        match order {
            order::Body::Suspend(_) => return run.paused = Some(run.end - self.now),
            order::Body::Resume(_) => run.end = run.paused.take().map_or(run.end, |left| self.now + left),
            _ => (run.end, run.is_cut_short) = (self.now, true),
        }
        self.ends.insert((run.end, key));
    }
}
