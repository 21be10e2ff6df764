//! A controller with a pretend store and pretend agents.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use drover_config::Config;
use drover_model::*;
use drover_wire::Hello;
use drover_wire::agent::{HookKey, Outcome, Register, Report, RunKey, Signal, Terminate, order, report};
use drover_wire::command::{Action, ListJobs, Reply, UpdateJobs, reply};

pub use super::commands::{act, request, submission, update};
use crate::{Caller, Command, Control, Effect, Errand, Event, View};

pub const SITE: &str = "
SlurmdParameters=config_overrides SlurmdTimeout=100 ReturnToService=2 MinJobAge=600 KillWait=5
SelectType=select/cons_tres SelectTypeParameters=CR_Core_Memory DefMemPerCPU=100 Licenses=matlab:2 GresTypes=gpu
NodeName=n[1-2] CPUs=4 RealMemory=1000 Gres=gpu:2
PartitionName=main Nodes=n[1-2] Default=YES MaxTime=120
PartitionName=one Nodes=n1 MaxTime=120
";
pub const NODES: [&str; 2] = ["n1", "n2"];
pub const USER: u32 = 1000;

type Attempt = (JobId, u32);

#[derive(Clone, Debug)]
pub struct BufferCall {
    pub step: BufferStep,
    pub serial: u64,
    /// Absent for one that the daemon makes.
    pub agent: Option<(String, u64)>,
}

#[derive(Default)]
struct Agent {
    session: Option<u64>,
    boots: u32,
    /// The markers: each with its exit, once it has ended.
    runs: BTreeMap<Attempt, Option<Exit>>,
    grants: BTreeMap<RunKey, Option<Outcome>>,
}

pub struct Cluster {
    pub now: Timestamp,
    pub view: View,
    control: Control,
    agents: BTreeMap<String, Agent>,
    /// The store: every attempt, and the rest.
    pub records: BTreeMap<Attempt, Job>,
    pub steps: BTreeMap<RunKey, Arc<StepRecord>>,
    pub stored: Stored,
    /// The orders for steps since this was last emptied, each with its node.
    pub step_orders: Vec<(String, order::Body)>,
    pub launched: BTreeSet<Attempt>,
    /// The hooks that have been asked for and have not ended: the nodes', and the controller's.
    pub node_hooks: BTreeSet<(String, HookKey)>,
    pub hooks: BTreeSet<Errand>,
    /// The last call about each job's burst buffer, until it is answered.
    pub buffer_calls: BTreeMap<JobId, BufferCall>,
    /// Those that have been told to stop.
    pub terminated: BTreeSet<Attempt>,
    pub killed: BTreeSet<Attempt>,
    /// The kind of each mail.
    pub mails: Vec<&'static str>,
    /// The programs asked for, and the orders about modes and reboots, since each was last emptied.
    pub node_programs: Vec<(crate::Errand, crate::Program)>,
    pub boot_orders: Vec<(String, order::Body)>,
    replies: Vec<Reply>,
    sessions: u64,
}

impl Cluster {
    pub fn new() -> Self {
        Self::with("")
    }

    pub fn with(settings: &str) -> Self {
        Self::with_accounts(settings, Vec::new())
    }

    pub fn with_accounts(settings: &str, accounts: Vec<AccountRecord>) -> Self {
        Self::with_config(Config::parse(&format!("{SITE}{settings}")).unwrap(), accounts)
    }

    pub fn with_config(config: Config, accounts: Vec<AccountRecord>) -> Self {
        let stored = Stored { accounts, ..Stored::default() };
        let (now, config) = (1_800_000_000, Arc::new(config));
        let control = Control::restore(config, stored.clone(), now);
        let mut cluster = Self {
            now,
            view: View::of(&control),
            control,
            agents: NODES.iter().map(|name| (name.to_string(), Agent::default())).collect(),
            records: BTreeMap::new(),
            steps: BTreeMap::new(),
            step_orders: Vec::new(),
            stored,
            launched: BTreeSet::new(),
            node_hooks: BTreeSet::new(),
            hooks: BTreeSet::new(),
            buffer_calls: BTreeMap::new(),
            terminated: BTreeSet::new(),
            killed: BTreeSet::new(),
            mails: Vec::new(),
            node_programs: Vec::new(),
            boot_orders: Vec::new(),
            replies: Vec::new(),
            sessions: 0,
        };
        NODES.iter().for_each(|name| cluster.connect(name));
        cluster.commit();
        cluster
    }

    pub fn handle(&mut self, event: Event) {
        self.control.handle(event, self.now);
        self.control.check_invariants();
    }

    /// Commits what has happened, and carries out the effects.
    pub fn commit(&mut self) {
        let Some(batch) = self.control.take_batch(self.now) else { return };
        self.control.check_invariants();
        let is_known = |job: &Job| {
            self.records.get(&(job.id(), job.status.attempt)).is_some_and(|it| it.shown_state() == job.shown_state())
        };
        assert!(!batch.changes.only_steps || batch.changes.jobs.iter().all(is_known), "a job's state is not synced");
        self.stored.settings = batch.changes.settings.clone().unwrap_or(std::mem::take(&mut self.stored.settings));
        self.stored.buffers = batch.changes.buffers.clone().unwrap_or(self.stored.buffers.clone());
        let Changes { reservations, jobs, steps, accounts, nodes, partitions, counters, receipts, usage, .. } =
            batch.changes;
        self.stored.usage.extend(usage);
        self.stored.accounts.extend(accounts);
        self.records.extend(jobs.into_iter().map(|job| ((job.id(), job.status.attempt), job)));
        self.stored.reservations.extend(reservations);
        let key = |record: &StepRecord| RunKey { job: record.job, attempt: record.attempt, step: record.id() };
        self.steps.extend(steps.into_iter().map(|record| (key(&record), record)));
        let live: BTreeMap<_, _> = self.control.steps.iter().map(|record| (key(record), record)).collect();
        assert!(self.steps.iter().filter(|(_, it)| !it.has_ended()).map(|(key, it)| (*key, it)).eq(live));
        self.stored.nodes.extend(nodes);
        self.stored.receipts.extend(receipts);
        self.stored.counters = counters.unwrap_or(self.stored.counters);
        self.stored.partitions = partitions.unwrap_or(self.stored.partitions.take());
        for job in self.control.jobs.iter() {
            assert_eq!(self.records.get(&(job.id(), job.status.attempt)), Some(&*job), "the store disagrees");
        }
        self.view = batch.view;
        batch.effects.into_iter().for_each(|effect| self.carry_out(effect));
    }

    fn carry_out(&mut self, effect: Effect) {
        let session = match &effect {
            Effect::Reply { reply, .. } => return self.replies.push(Reply::clone(reply)),
            Effect::Notice(crate::Notice::Mail { kind, .. }) => return self.mails.push(kind),
            Effect::RunProgram { errand: errand @ crate::Errand::Nodes { .. }, program } => {
                return self.node_programs.push((errand.clone(), crate::Program::clone(program)));
            }
            Effect::RunProgram { errand: errand @ Errand::Hook { .. }, .. } => {
                return self.hooks.extend([errand.clone()]);
            }
            Effect::StopProgram(errand @ Errand::Hook { .. }) => return self.hooks.retain(|it| it != errand),
            Effect::Launch { session, .. } | Effect::Order { session, .. } => *session,
            Effect::Buffer(crate::BufferCall::Step { job, .. }) => {
                let (step, serial) = job.buffer().map(|buffer| (buffer.step(), buffer.serial)).unwrap();
                return drop(self.buffer_calls.insert(job.id(), BufferCall { step, serial, agent: None }));
            }
            _ => return,
        };
        let Some((name, agent)) = self.agents.iter_mut().find(|(_, agent)| agent.session == Some(session)) else {
            return;
        };
        let attempt = |key: Option<RunKey>| key.map(|key| (key.job, key.attempt)).unwrap();
        match effect {
            Effect::Launch { launch, .. } => {
                assert!(self.launched.insert(attempt(launch.key)), "{:?} was launched twice", launch.key);
                agent.runs.insert(attempt(launch.key), None);
            }
            Effect::Order { order, .. } => match *order {
                order::Body::Grant(grant) => {
                    let is_new = agent.grants.insert(grant.key.unwrap(), None).is_none();
                    assert!(is_new, "{:?} was granted twice", grant.key);
                }
                order::Body::ReadModes(_) | order::Body::Reboot(_) => self.boot_orders.push((name.clone(), *order)),
                order::Body::RunHook(hook) => drop(self.node_hooks.insert((name.clone(), hook.key.unwrap()))),
                order::Body::Stage(stage) => {
                    let agent = Some((name.clone(), session));
                    self.buffer_calls.insert(stage.job, BufferCall { step: stage.step(), serial: stage.serial, agent });
                }
                order::Body::Forget(key) if key.step != BATCH_STEP => drop(agent.grants.remove(&key)),
                order::Body::Terminate(Terminate { key: Some(key), .. })
                | order::Body::Signal(Signal { key: Some(key), .. })
                | order::Body::Suspend(key)
                | order::Body::Resume(key)
                    if key.step != BATCH_STEP =>
                {
                    self.step_orders.push((name.clone(), *order));
                }
                order::Body::Forget(key) => drop(agent.runs.remove(&attempt(Some(key)))),
                order::Body::Terminate(terminate) => {
                    self.terminated.insert(attempt(terminate.key));
                    self.killed.extend(terminate.immediately.then(|| attempt(terminate.key)));
                }
                _ => {}
            },
            _ => {}
        }
    }

    /// Hands in a command, and leaves it uncommitted.
    pub fn send(&mut self, uid: u32, key: &[u8], command: Command) {
        let identity = Identity { uid, gid: uid, groups: Vec::new() };
        let caller =
            Arc::new(Caller { identity, user_name: format!("u{uid}"), is_admin: uid == 0, ..Caller::default() });
        let caller = caller.ranked(self.view.accounts(), true);
        self.handle(Event::Command { ticket: 0, key: key.to_vec(), caller, command });
    }

    pub fn ask(&mut self, uid: u32, key: &[u8], command: Command) -> Result<reply::Body, Code> {
        self.send(uid, key, command);
        self.commit();
        match self.replies.pop().unwrap().body.unwrap() {
            reply::Body::Failure(failure) => Err(failure.code()),
            reply::Body::Acted(acted) if !acted.failures.is_empty() => Err(acted.failures[0].code()),
            body => Ok(body),
        }
    }

    pub fn try_submit(&mut self, key: &[u8], options: &str) -> Result<JobId, Code> {
        match self.ask(USER, key, submission(options))? {
            reply::Body::Submitted(submitted) => Ok(submitted.id),
            other => panic!("{other:?} answers no submission"),
        }
    }

    pub fn submit(&mut self, options: &str) -> JobId {
        self.try_submit(&[], options).unwrap()
    }

    pub fn submit_all(&mut self, jobs: &[&str]) {
        for options in jobs {
            self.submit(options);
        }
    }

    /// In one batch, and without checking the invariants after each.
    pub fn submit_at_once(&mut self, jobs: impl Iterator<Item = String>) {
        let caller = Arc::new(Caller { identity: Identity { uid: USER, ..Identity::default() }, ..Caller::default() });
        for command in jobs.map(|options| submission(&options)) {
            self.control
                .handle(Event::Command { ticket: 0, key: Vec::new(), caller: caller.clone(), command }, self.now);
        }
        self.commit();
    }

    pub fn act(&mut self, uid: u32, action: Action, jobs: &str) -> Result<(), Code> {
        self.ask(uid, &[], act(action, jobs)).map(drop)
    }

    pub fn update(&mut self, uid: u32, jobs: &str, changes: UpdateJobs) -> Result<(), Code> {
        self.ask(uid, &[], update(jobs, changes)).map(drop)
    }

    /// The attempts whose processes are alive.
    pub fn alive(&self) -> Vec<Attempt> {
        self.agents
            .values()
            .flat_map(|agent| &agent.runs)
            .filter(|(_, exit)| exit.is_none())
            .map(|(key, _)| *key)
            .collect()
    }

    /// Ends a run on its node, and leaves the report uncommitted.
    pub fn exit(&mut self, attempt: Attempt, code: u32) {
        let (name, agent) = self.agents.iter_mut().find(|(_, agent)| agent.runs.contains_key(&attempt)).unwrap();
        agent.runs.insert(attempt, Some(Exit { code, signal: 0 }));
        let name = name.clone();
        self.report(&name);
    }

    /// Ends the run of a job such as "2" or "2_1".
    pub fn end(&mut self, job: &str, code: u32) {
        let job = &self.view.find(&job.parse().unwrap())[0];
        self.exit((job.id(), job.status.attempt), code);
        self.commit();
    }

    /// The steps' runs whose processes are alive, each with its node.
    pub fn open_grants(&self) -> Vec<(&'static str, RunKey)> {
        let open = |node: &'static str| {
            self.agents[node].grants.iter().filter(|it| it.1.is_none()).map(move |it| (node, *it.0))
        };
        NODES.into_iter().flat_map(open).collect()
    }

    /// Ends a step's run on one node, and leaves the report uncommitted.
    pub fn exit_grant(&mut self, node: &str, key: RunKey, outcome: Outcome) {
        let outcome = Outcome { key: Some(key), end_time: self.now, ..outcome };
        self.agents.get_mut(node).unwrap().grants.insert(key, Some(outcome));
        self.report(node);
    }

    fn report(&mut self, name: &str) {
        let Agent { session: Some(session), runs, grants, .. } = &self.agents[name] else { return };
        let session = *session;
        let scripts = runs.iter().filter(|(_, exit)| exit.is_some()).map(|(attempt, exit)| Outcome {
            key: Some(run_key(*attempt)),
            exit: *exit,
            end_time: self.now,
            ..Outcome::default()
        });
        for outcome in scripts.chain(grants.values().flatten().cloned()).collect::<Vec<_>>() {
            let report = Report { body: Some(report::Body::Ended(outcome)) };
            self.handle(Event::NodeReported { node: name.to_owned(), session, report });
        }
    }

    pub fn tell(&mut self, name: &str, body: report::Body) {
        let session = self.agents[name].session.unwrap();
        self.handle(Event::NodeReported { node: name.to_owned(), session, report: Report { body: Some(body) } });
    }

    pub fn connect(&mut self, name: &str) {
        self.connect_as(name, Register::default());
    }

    pub fn connect_as(&mut self, name: &str, register: Register) {
        self.sessions += 1;
        let agent = self.agents.entry(name.to_owned()).or_default();
        agent.session = Some(self.sessions);
        let runs = agent.runs.keys().copied().map(run_key).chain(agent.grants.keys().copied()).collect();
        let register = Box::new(Register { boot_id: format!("boot {}", agent.boots), runs, ..register });
        self.handle(Event::NodeConnected {
            node: name.to_owned(),
            session: self.sessions,
            hello: Hello::ours(),
            register,
        });
        self.report(name);
    }

    pub fn disconnect(&mut self, name: &str) {
        if let Some(session) = self.agents.get_mut(name).unwrap().session.take() {
            self.handle(Event::NodeDisconnected { node: name.to_owned(), session, silent_seconds: 0 });
        }
    }

    pub fn reboot(&mut self, name: &str) {
        self.disconnect(name);
        let agent = self.agents.get_mut(name).unwrap();
        *agent = Agent { boots: agent.boots + 1, ..Agent::default() };
    }

    /// Loses all that was not committed, and starts again from the store with no node connected.
    pub fn crash(&mut self) {
        let last: BTreeMap<JobId, &Job> = self.records.values().map(|job| (job.id(), job)).collect();
        let steps = self.steps.values().filter(|it| !it.has_ended()).map(|it| StepRecord::clone(it)).collect();
        let stored = Stored {
            jobs: last.into_values().map(drover_model::PackedJob::new).collect(),
            steps,
            ..self.stored.clone()
        };
        self.control = Control::restore(self.view.config().clone(), stored, self.now);
        self.control.check_invariants();
        self.agents.values_mut().for_each(|agent| agent.session = None);
        self.buffer_calls.clear();
    }

    pub fn wait(&mut self, seconds: i64) {
        let until = self.now + seconds;
        self.commit();
        while let Some(due) = self.control.next_deadline().filter(|due| *due <= until) {
            assert!(due > self.now, "a timer that is due was left unfired");
            self.now = due;
            self.commit();
        }
        self.now = until;
    }

    pub fn next_deadline(&self) -> Option<Timestamp> {
        self.control.next_deadline()
    }

    /// Changes one record of the accounts, as sacctmgr would.
    pub fn put_record(&mut self, record: account_record::Kind) {
        let mut accounts = Accounts::clone(self.view.accounts());
        accounts.put(record.clone());
        self.stored.accounts.push(record.into());
        self.control.adopt_accounts(Arc::new(accounts));
        self.commit();
    }

    pub fn unfinished(&self) -> Vec<Job> {
        self.view.jobs(&ListJobs::default(), &Caller::default(), self.now).unwrap().collect()
    }

    /// The queue, as in "1:R 2:Resources": a pending job shows its reason.
    pub fn queue(&self) -> String {
        let show = |job: &Job| match job.shown_state() {
            JobState::Pending => format!("{}:{}", job.label(), job.status.reason),
            state => format!("{}:{}", job.label(), state.short_name()),
        };
        let mut jobs = self.unfinished();
        jobs.sort_by_key(|job| (job.submitted_id(), job.task().or_else(|| job.waiting_tasks()?.first())));
        jobs.iter().map(show).collect::<Vec<_>>().join(" ")
    }

    /// The stored state of each attempt of a job.
    pub fn history(&self, id: JobId) -> Vec<&'static str> {
        self.records.range((id, 0)..(id + 1, 0)).map(|(_, job)| job.status.state().name()).collect()
    }
}

fn run_key((job, attempt): Attempt) -> RunKey {
    RunKey { job, attempt, step: BATCH_STEP }
}
