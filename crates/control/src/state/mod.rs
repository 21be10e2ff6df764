//! The state, and the way in and out of it.

pub(crate) mod census;
mod index;
#[cfg(test)]
mod invariants;
mod receipts;
mod record;
mod site;
mod table;
mod timers;

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::sync::Arc;

use drover_config::Config;
use drover_model::{
    Accounts, Changes, Code, Counters, Failure, Job, JobId, NodeRecord, Partition, Stored, Timestamp, Trigger,
};
use drover_wire::command::{Empty, Reply, Statistics, reply};

pub(crate) use index::{Indexes, holds_resources};
pub(crate) use record::Record;
pub(crate) use site::Site;
pub(crate) use table::JobTable;
pub(crate) use timers::Timer;

use self::receipts::Receipts;
use crate::buffers::Buffers;
use crate::editions::Editions;
use crate::nodes::{Link, PowerDesk};
use crate::policy::UsageRecords;
use crate::reservations::Calendar;
use crate::steps::{Attendance, StepTable};
use crate::{Batch, Caller, Command, Effect, Errand, Event, Subject, Ticket, View};

pub struct Control {
    pub(crate) now: Timestamp,
    pub(crate) site: Arc<Site>,
    pub(crate) jobs: JobTable,
    pub(crate) steps: StepTable,
    pub(crate) editions: Editions,
    pub(crate) buffers: Buffers,
    /// For each job and step that must have a command waiting for it.
    pub(crate) attendance: BTreeMap<Subject, Attendance>,
    pub(crate) node_records: BTreeMap<String, NodeRecord>,
    /// The partitions, if scontrol has changed them since the configuration was read.
    pub(crate) edited_partitions: Option<Vec<Partition>>,
    pub(crate) edited_settings: Vec<(String, String)>,
    pub(crate) power: PowerDesk,
    pub(crate) calendar: Arc<Calendar>,
    pub(crate) triggers: Arc<Vec<Trigger>>,
    pub(crate) statistics: Statistics,
    pub(crate) crontabs: imbl::OrdMap<u32, Arc<str>>,
    pub(crate) counters: Counters,
    pub(crate) usage: UsageRecords,
    receipts: Receipts,
    /// Every agent that has connected, by name, whether or not the configuration declares it.
    pub(crate) links: imbl::OrdMap<String, Arc<Link>>,
    /// Nodes that have never connected are waited for from this time.
    pub(crate) started: Timestamp,
    /// The programs whose results are awaited.
    pub(crate) errands: BTreeSet<Errand>,
    pub(crate) index: Indexes,
    pub(crate) out: Outbox,
}

/// What has happened since the last batch.
#[derive(Default)]
pub(crate) struct Outbox {
    pub changes: Changes,
    pub edited_jobs: BTreeSet<JobId>,
    /// A job has changed in more than its count of steps and what they came to.
    pub jobs_moved: bool,
    /// The jobs whose keepers are to look at them, and whether each has just arrived at its gate.
    pub gates_due: BTreeMap<JobId, bool>,
    pub effects: Vec<Effect>,
    /// The view is out of date.
    pub stale: bool,
}

impl Control {
    pub fn restore(config: Arc<Config>, stored: Stored, now: Timestamp) -> Self {
        let site = Arc::new(Site::new(
            config,
            Arc::new(Accounts::new(stored.accounts)),
            None,
            &BTreeMap::new(),
            Default::default(),
        ));
        let records: Vec<_> = stored.jobs.into_iter().map(Record::packed).collect();
        let mut control = Self {
            now,
            index: Indexes::new(&site),
            jobs: JobTable::holding(&records),
            steps: StepTable::restore(stored.steps),
            editions: Editions::restore(stored.scripts),
            buffers: Buffers::restore(stored.buffers),
            attendance: BTreeMap::new(),
            node_records: stored.nodes.into_iter().map(|record| (record.name.clone(), record)).collect(),
            edited_partitions: stored.partitions,
            edited_settings: stored.settings,
            power: PowerDesk::default(),
            calendar: Arc::new(Calendar::new(&site, stored.reservations)),
            triggers: Arc::new(stored.triggers),
            statistics: Statistics { since: now, ..Statistics::default() },
            crontabs: stored.crontabs.into_iter().map(|it| (it.uid, Arc::<str>::from(it.text))).collect(),
            counters: stored.counters,
            usage: stored.usage.into_iter().map(|record| (record.payer(), Arc::new(record))).collect(),
            receipts: Receipts::restore(stored.receipts),
            links: imbl::OrdMap::new(),
            started: now,
            errands: BTreeSet::new(),
            out: Outbox::default(),
            site,
        };
        // As `adopt` does, but each job is unpacked only once.
        let config = control.with_edited_settings(control.site.config.clone());
        let (accounts, mut attended, mut outdated) = (control.accounts_under(&config), Vec::new(), Vec::new());
        control.begin_indexes(config, accounts);
        let mut job = Job::default();
        for record in records {
            control.jobs.restore(&record, &mut job);
            attended.extend(Subject::awaiting(&job));
            outdated.extend(control.index_afresh(&job));
        }
        stored.failed_tasks.iter().for_each(|(array, failed)| control.jobs.restore_failures(*array, failed));
        outdated.sort_unstable();
        control.expect_all_attendants(attended);
        control.complete_indexes(outdated);
        control.resume_boots();
        control.extend_gate_deadlines();
        control.apply_declared_states();
        control.reset_usage_if_asked();
        control.note_cluster_event(stored.cluster_event.as_ref());
        control
    }

    pub fn handle(&mut self, event: Event, now: Timestamp) {
        self.now = now;
        self.out.stale = true;
        self.float_reservations();
        match event {
            Event::Command { ticket, key, caller, command } => self.on_command(ticket, key, &caller, command),
            Event::NodeConnected { node, session, hello, register } => {
                self.on_node_connected(&node, session, &hello, *register);
            }
            Event::ProgramEnded { errand, result } => self.on_program_ended(errand, result),
            Event::BuffersSurveyed(answer) => self.on_buffers_surveyed(answer),
            Event::BufferAnswered(answer) => self.on_buffer_answered(answer),
            Event::Attended { subject, attendant } => self.on_attended(subject, attendant),
            Event::Deserted { subject, attendant, route } => self.on_deserted(subject, attendant, route),
            Event::NodeReported { node, session, report } => self.on_node_reported(&node, session, report),
            Event::NodeDisconnected { node, session, silent_seconds } => {
                self.on_node_disconnected(&node, session, silent_seconds);
            }
        }
        self.settle_dependents();
    }

    /// Fires the timers that are due, starts what can start, and hands over all that must be committed.
    pub fn take_batch(&mut self, now: Timestamp) -> Option<Batch> {
        self.now = now;
        self.float_reservations();
        self.adopt_abilities();
        self.fire_timers();
        self.keep_policy_time();
        self.start_what_can_start();
        while self.replace_reserved_nodes() {
            self.fire_timers();
            self.start_what_can_start();
        }
        self.conclude_policy();
        self.index.queue.starts = 0;
        self.out.changes.only_steps = !self.out.jobs_moved && self.out.changes.could_be_only_steps();
        for id in take(&mut self.out.edited_jobs) {
            let Some(job) = self.jobs.read(id) else { continue };
            self.jobs.shelve(&job);
            self.out.changes.jobs.push(Arc::unwrap_or_clone(job));
        }
        self.forget_old_jobs();
        if !self.out.stale {
            return None;
        }
        self.refresh_node_infos();
        self.note_node_events();
        let Outbox { changes, effects, .. } = take(&mut self.out);
        Some(Batch { changes, effects, view: View::of(self) })
    }

    fn start_what_can_start(&mut self) {
        self.tend_nodes(false);
        loop {
            self.schedule();
            // A gate that fails a job, or a first step that is refused, makes room for another.
            let jobs_moved = self.tend_buffers() | self.attend_gates() | self.start_waiting_steps();
            if !(self.tend_nodes(!jobs_moved) || jobs_moved) {
                return;
            }
            self.settle_dependents();
        }
    }

    /// Whether `take_batch` would go through a large queue.
    pub fn has_long_pass_due(&self, now: Timestamp) -> bool {
        self.index.queue.has_long_pass_due(now)
    }

    /// When `take_batch` next has something to do if no event comes.
    pub fn next_deadline(&self) -> Option<Timestamp> {
        let (timer, pass) = (self.index.timers.next(), self.index.queue.next_pass());
        [timer, pass, self.next_forgetting(), self.next_policy_deadline()].into_iter().flatten().min()
    }

    fn fire_timers(&mut self) {
        while let Some(timer) = self.index.timers.pop_due(self.now) {
            self.out.stale = true;
            match timer {
                Timer::Job(id) => self.on_job_timer(id),
                Timer::Dependency(id) => self.index.dependents.wake(id),
                Timer::Step(job, step) => self.on_step_timer(job, step),
                Timer::WaitingSteps(job) => self.index.step_lines.wake(job),
                Timer::Attendant(subject) => self.on_attendant_timer(subject),
                Timer::Node(node) => self.on_node_timer(node),
                Timer::HealthChecks(due) => self.on_health_timer(due),
                Timer::Buffer(id) => self.wake_buffer(id),
                Timer::BufferSurvey => self.on_survey_timer(),
                Timer::Triggers => self.on_trigger_timer(),
                Timer::Power(node) => _ = self.index.stale_nodes.insert(node),
                Timer::Reservations => {
                    self.on_reservation_timer();
                    self.review_reserved_nodes();
                }
                Timer::Pass(_) => self.index.queue.touch(),
            }
            self.settle_dependents();
        }
    }

    fn on_command(&mut self, ticket: Ticket, key: Vec<u8>, caller: &Caller, command: Command) {
        let uid = caller.identity.uid;
        let reply = self.receipts.find(uid, &key).unwrap_or_else(|| match self.obey(caller, command) {
            Ok(reply) => {
                self.out.changes.receipts.extend(self.receipts.add(uid, key, &reply, self.now));
                reply
            }
            Err(failure) => failure.into(),
        });
        self.out.effects.push(Effect::Reply { ticket, reply: Box::new(reply) });
    }

    fn obey(&mut self, caller: &Caller, command: Command) -> Result<Reply, Failure> {
        match command {
            Command::Submit { request, payload, test_only } => {
                return self.submit(caller, *request, payload, test_only);
            }
            Command::Allocate { components, script, test_only } => {
                return self.allocate(caller, components, script, test_only);
            }
            Command::Refused(failure) => return Err(*failure),
            Command::CreateStep(create) => return self.create_step(caller, create),
            Command::Relinquish(done) => self.relinquish(caller, done)?,
            Command::Act(act) => return self.act(caller, &act),
            Command::UpdateJobs(update) => return self.update_jobs(caller, &update),
            Command::EditAccounts(edit) => return self.edit_accounts(caller, &edit),
            Command::AmendJobs { amend, stored } => return self.amend_jobs(caller, &amend, stored),
            Command::Import(arrivals) => return self.import(*arrivals),
            Command::UpdateNodes(update) => self.update_nodes(caller.as_admin("change nodes")?, &update)?,
            Command::CreateNodes(line) => self.create_nodes(caller.as_admin("create nodes")?, &line)?,
            Command::DeleteNodes(nodes) => self.delete_nodes(caller.as_admin("delete nodes")?, &nodes)?,
            Command::EditExclusion(setting) => self.edit_exclusion(caller.as_admin("change settings")?, &setting)?,
            Command::EditPartition(edit) => self.edit_partition(caller.as_admin("change partitions")?, &edit)?,
            Command::EditReservation(edit) => return self.edit_reservation(caller, &edit),
            Command::SetTrigger(trigger) => self.set_trigger(caller, *trigger)?,
            Command::ClearTriggers(which) => self.clear_triggers(caller, which)?,
            Command::ResetStatistics => caller.as_admin("reset the counts").map(|_| self.reset_statistics())?,
            Command::SetCrontab(crontab, entries) => self.set_crontab(caller, crontab, entries)?,
            Command::Reconfigure(config) => self.reconfigure(caller.as_admin("reconfigure")?, config),
        }
        Ok(reply::Body::Done(Empty {}).into())
    }

    fn reconfigure(&mut self, caller: &Caller, config: Arc<Config>) {
        self.log(format!("uid {} had the configuration read again", caller.identity.uid));
        if !config.keep_partitions_on_reconfigure && self.edited_partitions.take().is_some() {
            self.out.changes.partitions = Some(None);
        }
        if !config.power.keeps_exclusions && !take(&mut self.edited_settings).is_empty() {
            self.out.changes.settings = Some(Vec::new());
        }
        self.drop_node_overrides();
        self.adopt(self.with_edited_settings(config));
        self.apply_declared_states();
        self.pull_reconfig_triggers();
        (0..self.site.nodes.len()).for_each(|node| self.describe_node(node));
        (0..self.site.nodes.len()).for_each(|node| self.read_modes(node));
        self.reset_usage_if_asked();
        self.note_cluster_event(None);
    }

    /// Works out the site and every index afresh from the records. Only starting and administration come here.
    pub(crate) fn adopt(&mut self, config: Arc<Config>) {
        let accounts = self.accounts_under(&config);
        self.adopt_with(config, accounts);
    }

    pub(crate) fn adopt_with(&mut self, config: Arc<Config>, accounts: Arc<Accounts>) {
        self.begin_indexes(config, accounts);
        let outdated = self.jobs.clone().iter().filter_map(|job| self.index_afresh(&job)).collect();
        self.complete_indexes(outdated);
    }

    fn begin_indexes(&mut self, config: Arc<Config>, accounts: Arc<Accounts>) {
        self.settle_usage();
        let site =
            Site::new(config, accounts, self.edited_partitions.as_deref(), &self.node_records, self.unable_nodes());
        self.site = Arc::new(site);
        self.index = Indexes::new(&self.site);
        self.out.stale = true;
        self.calendar = Arc::new(self.calendar.on(&self.site));
        self.index.timers.set(Timer::Reservations, Some(self.now));
        self.index.timers.set(Timer::Triggers, Some(self.now));
        self.plan_health_checks(self.now);
        self.adopt_buffers();
        self.adopt_nodes();
    }

    /// Returns the job's id if the new site may call for a change to it.
    fn index_afresh(&mut self, job: &Job) -> Option<JobId> {
        self.reindex(None, job);
        self.may_need_adapting(job).then(|| job.id())
    }

    fn complete_indexes(&mut self, outdated: Vec<JobId>) {
        let jobs = self.jobs.clone();
        self.adopt_policy();
        self.adopt_steps();
        self.await_nodes_that_are_down();
        outdated.into_iter().filter_map(|id| jobs.read(id)).for_each(|job| self.adapt_job(&job));
        self.index.holders.clone().into_iter().for_each(|id| self.review_gate(id));
        self.settle_dependents();
    }

    pub(crate) fn log(&mut self, line: String) {
        self.out.effects.push(Effect::Log(line));
    }
}

impl Caller {
    fn as_admin(&self, deed: &str) -> Result<&Self, Failure> {
        if self.is_admin {
            Ok(self)
        } else {
            Err(Code::InvalidUserId.because(format!("only an administrator may {deed}")))
        }
    }
}
