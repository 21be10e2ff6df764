//! The one task that owns `Control`, and its group commit.
//!
//! While one batch is on its way to disk, events build the next. Nothing that a batch says or orders leaves the
//! controller before that batch is synced, or written if it has only steps.

mod disk;
mod links;
mod outage;

use std::collections::HashMap;
use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use drover_control::{
    Attendant, Batch, Caller, Command, Control, Effect, Errand, Event, ProgramResult, Route, Session, Subject, Ticket,
    View,
};
use drover_model::{Code, Failure, Timestamp};
use drover_store::Store;
use drover_wire::Hello;
use drover_wire::agent::{Register, Report, report};
use drover_wire::command::Reply;
use tokio::sync::{mpsc, oneshot};
use tracing::info;

use crate::buffers::BufferCalls;
use crate::errands::{Errands, Serial};
use crate::shared::{Shared, clock, lock, now, stopping};
use crate::site;
use disk::{Committed, Disk};
use links::Links;
pub use links::{Launching, OUTBOX_LENGTH, Outgoing};

/// Commands can fill half of it (see `Quotas`), so there is always room for reports.
pub const QUEUE_LENGTH: usize = 4096;
/// Handled between two looks at the commit and the sockets.
const EVENTS_AT_ONCE: usize = 512;
/// From so many jobs in memory on, speed counts for more than the last few megabytes.
const MANY_RECORDS: usize = 40_000;
/// Much of a commit's cost is the same at any size. So where many jobs run, a batch with many is followed by a pause.
const BUSY_SITE_JOBS: usize = 1000;
const BUSY_BATCH_JOBS: usize = 16;
const BUSY_PAUSE: Duration = Duration::from_millis(5);
/// A timer is checked against the wall clock this often, in case that has been set.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

pub enum Input {
    Command {
        key: Vec<u8>,
        caller: Arc<Caller>,
        command: Command,
        answer: oneshot::Sender<Reply>,
    },
    Connected {
        node: String,
        session: Session,
        hello: Box<Hello>,
        register: Box<Register>,
        outbox: mpsc::Sender<Outgoing>,
    },
    Reported {
        node: String,
        session: Session,
        report: Box<Report>,
    },
    Disconnected {
        node: String,
        session: Session,
        silent_seconds: u32,
    },
    Attended {
        subject: Subject,
        attendant: Attendant,
    },
    Deserted {
        subject: Subject,
        attendant: Attendant,
        route: Route,
    },
    ProgramEnded {
        errand: Errand,
        serial: Serial,
        result: ProgramResult,
    },
    BuffersSurveyed(Result<drover_model::BufferSurvey, String>),
    BufferAnswered(drover_model::BufferAnswer),
    /// Work for the disk, between two commits. Its sender waits for one before sending the next.
    Chore(Box<dyn FnOnce(&mut Store) + Send>),
    Stop,
}

/// A batch whose changes the disk is writing.
struct Commit {
    done: oneshot::Receiver<Committed>,
    view: View,
    effects: Vec<Effect>,
}

pub struct Owner {
    shared: Arc<Shared>,
    queue: mpsc::Receiver<Input>,
    disk: Disk,
    notices: crate::notices::Notices,
    errands: Errands,
    buffer_calls: BufferCalls,
    epoch: u64,
    links: Links,
    answers: HashMap<Ticket, oneshot::Sender<Reply>>,
    next_ticket: Ticket,
    last_reload: Option<Instant>,
    /// A commit that reported a failure may yet have reached the disk, and its effects are lost.
    may_have_missed_ends: bool,
}

impl Owner {
    pub fn new(shared: Arc<Shared>, store: Store, queue: mpsc::Receiver<Input>) -> io::Result<Self> {
        let epoch = store.epoch();
        let links = Links::new(site::welcome(shared.view().config(), epoch));
        let disk = Disk::start(store)?;
        Ok(Self {
            errands: Errands::new(&shared),
            shared,
            queue,
            disk,
            notices: crate::notices::Notices::start()?,
            buffer_calls: BufferCalls::default(),
            epoch,
            links,
            answers: HashMap::new(),
            next_ticket: 0,
            last_reload: None,
            may_have_missed_ends: false,
        })
    }

    /// `effects` are those of the batch from which the published view came. Fails if this controller's term is over.
    pub async fn run(mut self, mut control: Control, effects: Vec<Effect>) -> Result<(), Failure> {
        self.carry_out(effects);
        while let Err(failure) = self.serve(control).await {
            // The commit may still be on its way to the database. Only a higher epoch makes sure that it never lands.
            if failure.code() == Code::Unreachable && self.shared.post.location.is_shared() {
                return Err(failure);
            }
            match self.sit_out(failure).await {
                ControlFlow::Continue(restored) => control = restored,
                ControlFlow::Break(()) => break,
            }
        }
        Ok(())
    }

    /// Returns when told to stop, or when a commit fails and `control` is therefore ahead of the disk.
    async fn serve(&mut self, mut control: Control) -> Result<(), Failure> {
        let mut commit: Option<Commit> = None;
        let mut inputs = Vec::new();
        let (mut is_stopping, mut pause_end) = (false, None);
        loop {
            let (turn, began) = (now(), Instant::now());
            pause_end = pause_end.filter(|end| began < *end && !is_stopping);
            if commit.is_none() && pause_end.is_none() {
                let batch = aside_if(control.has_long_pass_due(turn), || control.take_batch(turn));
                control.time_batch(began.elapsed());
                pause_end = batch.as_ref().is_some_and(is_busy).then(|| began + BUSY_PAUSE);
                commit = batch.and_then(|batch| self.begin(batch));
            }
            let wait = match pause_end {
                _ if commit.is_some() => None,
                Some(end) => Some(end.saturating_duration_since(Instant::now())),
                None => control.next_deadline().map(|deadline| time_until(deadline, turn)),
            };
            if is_stopping && commit.is_none() {
                return Ok(());
            }
            tokio::select! {
                biased;
                result = outcome_of(&mut commit) => {
                    result?;
                    let Commit { view, effects, .. } = commit.take().expect("it has just ended");
                    self.conclude(view, effects);
                    // What came meanwhile belongs in the batch that is about to be taken.
                    let waiting = std::iter::from_fn(|| self.queue.try_recv().ok());
                    inputs.extend(waiting.take(if is_stopping { 0 } else { EVENTS_AT_ONCE }));
                }
                _ = self.queue.recv_many(&mut inputs, EVENTS_AT_ONCE), if !is_stopping => {}
                () = sleep(wait) => {}
            }
            let now = now();
            for input in inputs.drain(..) {
                is_stopping |= matches!(input, Input::Stop);
                let Some(event) = self.admit(input) else { continue };
                aside_if(event.may_take_long(), || control.handle(event, now));
            }
        }
    }

    /// Notes where answers should go, and returns the event for `control`. A chore and `Stop` have none.
    fn admit(&mut self, input: Input) -> Option<Event> {
        Some(match input {
            Input::Command { key, caller, command, answer } => {
                self.next_ticket += 1;
                self.answers.insert(self.next_ticket, answer);
                Event::Command { ticket: self.next_ticket, key, caller, command }
            }
            Input::Connected { node, session, hello, register, outbox } => {
                self.links.open(&node, session, outbox);
                Event::NodeConnected { node, session, hello: *hello, register }
            }
            Input::Reported { node, session, report } => {
                if matches!(report.body, Some(report::Body::Load(_))) {
                    self.links.send(session, Outgoing::alive());
                }
                Event::NodeReported { node, session, report: *report }
            }
            Input::Disconnected { node, session, silent_seconds } => {
                self.links.close(session);
                Event::NodeDisconnected { node, session, silent_seconds }
            }
            Input::Attended { subject, attendant } => Event::Attended { subject, attendant },
            Input::Deserted { subject, attendant, route } => Event::Deserted { subject, attendant, route },
            Input::ProgramEnded { errand, serial, result } => return self.errands.ended(errand, serial, result),
            Input::BuffersSurveyed(survey) => Event::BuffersSurveyed(survey),
            Input::BufferAnswered(answer) => {
                self.buffer_calls.note_answer(&answer);
                Event::BufferAnswered(answer)
            }
            Input::Chore(work) => {
                drop(self.disk.run(work));
                return None;
            }
            Input::Stop => return None,
        })
    }

    /// Sends the batch to the disk, unless it has nothing to write.
    fn begin(&mut self, Batch { changes, effects, view }: Batch) -> Option<Commit> {
        // A controller that has been replaced must find that out before it acts on what a node says it lacks.
        let is_weighty = |effect: &Effect| matches!(effect, Effect::Admit { .. } | Effect::Launch { .. });
        if changes.is_empty() && !(self.shared.post.location.is_shared() && effects.iter().any(is_weighty)) {
            self.conclude(view, effects);
            return None;
        }
        changes.payloads.iter().for_each(|(id, payload)| drop(self.shared.payloads.remember(id, payload)));
        Some(Commit { done: self.disk.commit(changes), view, effects })
    }

    fn conclude(&mut self, view: View, effects: Vec<Effect>) {
        let config = view.config().clone();
        drover_sys::allocator::set_thrifty(view.records() < MANY_RECORDS);
        if !Arc::ptr_eq(self.shared.publish(Arc::new(view)).config(), &config) {
            *lock(&self.shared.read_time) = now();
            self.shared.callers.forget_all();
            self.shared.post.roster.set_config(config.clone());
            self.links.welcome_again(site::welcome(&config, self.epoch));
        }
        if std::mem::take(&mut self.may_have_missed_ends) {
            self.shared.waiters.wake_all();
            self.shared.step_waiters.wake_all();
            self.shared.watchers.dismiss_all();
            self.shared.journal.start_over();
        }
        self.carry_out(effects);
    }

    fn carry_out(&mut self, effects: Vec<Effect>) {
        let mut changes = Vec::new();
        for effect in effects {
            match effect {
                Effect::Reply { ticket, reply } => {
                    if let Some(answer) = self.answers.remove(&ticket) {
                        drop(answer.send(*reply));
                    }
                }
                Effect::Admit { session } => self.links.admit(session),
                Effect::Refuse { session, failure } => self.links.refuse(session, failure),
                Effect::Launch { session, launch, variables, payload_id } => {
                    self.links.send(session, Outgoing::Launch(Box::new(Launching { launch, variables, payload_id })));
                }
                Effect::Order { session, order } => self.links.send(session, Outgoing::Order(order)),
                Effect::Finished(job) => self.shared.waiters.wake(job),
                Effect::StepEnded(job) => self.shared.step_waiters.wake(job),
                Effect::News { subject, news } => self.shared.watchers.tell(subject, &news),
                Effect::Notice(notice) => self.notices.send(notice, self.shared.view().config().clone()),
                Effect::RunProgram { errand, program } => self.errands.run(&self.shared, errand, *program),
                Effect::StopProgram(errand) => self.errands.stop(&errand),
                Effect::Buffer(call) => self.buffer_calls.make(&self.shared, call),
                Effect::Change(change) => changes.push(change),
                Effect::Log(line) => info!("{line}"),
            }
        }
        self.shared.journal.add(changes);
    }
}

/// Long work hands this thread's other tasks to another thread first, so that reads go on meanwhile.
fn aside_if<T>(is_long: bool, work: impl FnOnce() -> T) -> T {
    if is_long { tokio::task::block_in_place(work) } else { work() }
}

fn is_busy(batch: &Batch) -> bool {
    batch.changes.jobs.len() >= BUSY_BATCH_JOBS && batch.view.running() >= BUSY_SITE_JOBS
}

async fn outcome_of(commit: &mut Option<Commit>) -> Result<(), Failure> {
    match commit {
        Some(commit) => Ok((&mut commit.done).await.map_err(|_| stopping())?.0?),
        None => std::future::pending().await,
    }
}

/// Timers that were due at `last_turn` have fired, so nothing more can be due before the next second.
fn time_until(deadline: Timestamp, last_turn: Timestamp) -> Duration {
    Duration::from_secs(deadline.max(last_turn + 1).unsigned_abs()).saturating_sub(clock()).min(LONGEST_SLEEP)
}

async fn sleep(wait: Option<Duration>) {
    let Some(wait) = wait else { return std::future::pending().await };
    tokio::time::sleep(wait).await;
}
