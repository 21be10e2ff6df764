//! One run, from its first process to the end of its last: a batch script, or a step's tasks on this node.

mod commands;
mod enclosure;
mod family;
mod files;
mod hooks;
mod launch;
mod login;
mod measure;
mod note;
mod plan;
mod ranks;
mod signals;
mod task;
mod trail;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use drover_cgroup::Cell;
use drover_sys::children::Ended;
use drover_sys::processes::ticks_since_boot;
use drover_sys::spawn::{Child, Plan, Then};
use drover_wire::agent::Outcome;
use drover_wire::stream::frame::Body;
use rustix::io::Errno;

use self::family::Family;
use self::launch::{Labeller, Launcher};
use self::login::LoginShell;
pub use self::plan::{Context, credentials, name_of};
use self::task::{Task, exit_of};
use crate::failure::now;
use crate::mpi::Mpi;
use crate::protocol::{Session, Start, Trail};
use crate::streams::{Role, Socket, Streams};

/// How long a line for standard error may hold up what follows it.
const NOTE_PATIENCE: Duration = Duration::from_secs(1);
/// Further lines are dropped while this many are stuck on their way to standard error.
const MAX_NOTE_WRITERS: usize = 16;
/// After this, a command is told of a task that has not yet become its program.
const SLOW_START: Duration = Duration::from_secs(5);
/// For emptying files before the tasks, and for finishing labelled ones after.
const FILE_PATIENCE: Duration = Duration::from_secs(60);
/// How long output that nobody reads may hold up a run that the controller has ended.
const READER_PATIENCE: Duration = Duration::from_secs(10);
/// How long the end of a run waits for commands other than its launcher.
const WATCHER_PATIENCE: Duration = Duration::from_secs(1);
/// So that they fit in the marker.
const MAX_RECORDED_SESSIONS: usize = 256;

enum Phase {
    /// A login shell is printing the user's environment, or else the files that tasks share are being emptied.
    Preparing(Child, Option<LoginShell>),
    /// PMIx was asked for by name, and its server has yet to find its library.
    AwaitingPmix,
    Running,
    /// The tasks are over, and whatever they left is being killed.
    Clearing,
    /// No process is left, but output may be.
    Draining,
    /// The last frame is on its way.
    Parting,
    Done,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    SlowStart,
    PreparationTooSlow,
    Sample,
    Stop,
    Term,
    Kill,
    LabellersTooSlow,
    PmixTooSlow,
    ReaderTooSlow,
    WatchersTooSlow,
}

pub struct Run {
    pub streams: Streams,
    start: Start,
    cell: Cell,
    trail: Trail,
    phase: Phase,
    tasks: Vec<Task>,
    labellers: Vec<Labeller>,
    mpi: Option<Mpi>,
    emptied: BTreeSet<Vec<u8>>,
    session: Option<Session>,
    /// So far: the worst exit, the first failure, and what has been used.
    outcome: Outcome,
    timers: BTreeMap<Timer, Instant>,
    note_writers: Vec<u32>,
    /// The time between TERM and KILL, once the run has been told to end.
    grace: Option<Duration>,
    /// The controller wants it gone.
    is_hurried: bool,
    has_children: bool,
}

impl Run {
    pub fn begin(mut start: Start, launcher: Option<Socket>, context: &Context) -> Self {
        if start.step.is_none() {
            start.tasks = vec![plan::script_task(&start)];
        }
        let mut run = Self {
            streams: Streams::default(),
            cell: Cell::default(),
            trail: Trail::beginning(now()),
            phase: Phase::Running,
            tasks: Vec::new(),
            labellers: Vec::new(),
            emptied: if start.append { BTreeSet::new() } else { files::shared(&start.tasks) },
            mpi: None,
            session: None,
            outcome: Outcome { key: start.key, usage: Some(Default::default()), ..Outcome::default() },
            timers: BTreeMap::new(),
            note_writers: Vec::new(),
            grace: None,
            is_hurried: false,
            has_children: false,
            start,
        };
        if let Some(socket) = launcher {
            run.streams.admit(Role::Launcher, socket, None, Vec::new());
            run.set(Timer::SlowStart, SLOW_START);
            // Many tasks take a while to start, and the command should not take that for silence.
            if run.start.tasks.len() > 1 {
                run.streams.tend();
            }
        }
        if let Err(outcome) = run.enclose().and_then(|()| run.prepare(context)) {
            run.abort(*outcome);
        }
        run
    }

    fn prepare(&mut self, context: &Context) -> Result<(), Box<Outcome>> {
        self.offer_mpi()?;
        let start = &self.start;
        let (child, shell) = if let Some(login) = &start.login {
            let (shell, plan) = LoginShell::plan(start, login, context)?;
            (Child::spawn(Plan { confinement: self.cell.confinement(), ..plan }), Some(shell))
        } else if self.emptied.is_empty() {
            return self.launch(context);
        } else {
            let plan = Plan::as_user(plan::credentials(start).map_err(|errno| start.unprepared(errno.into()))?);
            let empty = |_| {
                files::empty(&self.emptied);
                Ok(Then::Exit)
            };
            (Child::fork(&plan, empty), None)
        };
        self.phase = Phase::Preparing(child.map_err(|error| start.no_process(error))?, shell);
        self.note_children();
        self.set(Timer::PreparationTooSlow, self.preparation_time());
        Ok(())
    }

    fn preparation_time(&self) -> Duration {
        self.start.login.as_ref().map_or(FILE_PATIENCE, |login| Duration::from_secs(login.deadline_seconds.into()))
    }

    fn launch(&mut self, context: &Context) -> Result<(), Box<Outcome>> {
        self.phase = Phase::Running;
        if self.wait_for_pmix()? {
            return Ok(());
        }
        let Self { start, cell, streams, labellers, mpi, emptied, tasks, .. } = self;
        let launched = start.tasks.iter().enumerate().try_for_each(|(position, task)| {
            tasks.iter_mut().for_each(Task::shed);
            let launcher =
                Launcher { start, cell, context, streams, labellers, mpi: mpi.as_mut(), emptied, lent: Vec::new() };
            launcher.launch(task).map(|child| tasks.push(Task::new(task.id, position, child)))
        });
        self.note_children();
        self.report_bindings();
        launched.map(|()| self.streams.tell(self.started()))
    }

    fn note_children(&mut self) {
        let leaders = self.leaders();
        self.has_children |= !leaders.is_empty() || !self.labellers.is_empty();
        self.session = leaders.split_first().map(|(&leader, others)| Session {
            leader,
            other_leaders: others.iter().copied().take(MAX_RECORDED_SESSIONS).collect(),
            started_by: ticks_since_boot(),
        });
    }

    /// Gives up on the whole run.
    fn abort(&mut self, failed: Outcome) {
        self.record(failed);
        if let Phase::Preparing(..) | Phase::AwaitingPmix = self.phase {
            self.phase = Phase::Running;
        }
        if !self.tasks.is_empty() {
            self.stop(Duration::ZERO, "");
        }
    }

    fn record(&mut self, part: Outcome) {
        let outcome = &mut self.outcome;
        outcome.exit = outcome.exit.into_iter().chain(part.exit).max_by_key(|exit| (exit.code, exit.signal));
        if let (None, Some(failure)) = (&outcome.failure, part.failure) {
            let line = format!("error: {failure}\n");
            (outcome.failure, outcome.node_at_fault) = (Some(failure), part.node_at_fault);
            // A step's command gets the failure itself.
            if self.start.step.is_none() {
                self.note(&line);
            }
        }
    }

    pub fn session(&self) -> Option<&Session> {
        self.session.as_ref()
    }

    pub fn deadline(&self) -> Option<Instant> {
        let epilogs = self.tasks.iter().filter_map(Task::deadline);
        self.timers.values().copied().chain(epilogs).chain(self.streams.deadline()).min()
    }

    pub fn on_children_ended(&mut self, ended: &[Ended], any_left: bool, context: &Context) {
        self.has_children = any_left;
        for child in ended {
            self.note_writers.retain(|&writer| writer != child.pid);
            measure::add_ended(self.outcome.usage.get_or_insert_default(), child);
            self.on_child_ended(child, context);
            self.mpi.iter_mut().for_each(|mpi| mpi.on_child_ended(child));
        }
        self.end_wait_for_pmix(context);
        if self.note_writers.is_empty() && self.timers.contains_key(&Timer::Term) {
            self.fire(Timer::Term);
        }
    }

    fn on_child_ended(&mut self, ended: &Ended, context: &Context) {
        let pid = Some(ended.pid);
        if let Some(task) = self.tasks.iter_mut().find(|task| task.pid().or(task.epilog()) == pid) {
            let was_running = task.pid().is_some();
            let complaint = task.on_child_ended(ended, &self.start, &self.cell, context);
            if let Some(exited) = task.ending.clone().filter(|_| was_running) {
                self.streams.end_input_of(exited.task);
                self.record(Outcome { exit: exited.exit, failure: exited.failure.clone(), ..Outcome::default() });
                self.streams.tell(Body::Exited(exited));
            }
            self.note(&complaint.unwrap_or_default());
        } else if let Some(position) = self.labellers.iter().position(|labeller| labeller.child.pid() == ended.pid) {
            let Labeller { child, path } = self.labellers.swap_remove(position);
            if let Some(fault) = child.fault() {
                self.abort(self.start.failed_to_label(&path, fault));
            }
        } else if let Phase::Preparing(child, shell) = &self.phase
            && child.pid() == ended.pid
        {
            self.timers.remove(&Timer::PreparationTooSlow);
            self.start.default_environment.splice(..0, shell.iter().flat_map(LoginShell::environment));
            if self.grace.is_some() {
                self.abort(Outcome { exit: Some(exit_of(ended)), ..Outcome::default() });
            } else if let Err(outcome) = self.launch(context) {
                self.abort(*outcome);
            }
        }
    }

    /// Call after anything has happened. Returns the outcome once every process is gone and all output is sent.
    pub fn advance(&mut self) -> Option<Outcome> {
        loop {
            let time = Instant::now();
            self.tasks.iter_mut().for_each(|task| task.on_time(time));
            while let Some((&timer, _)) = self.timers.iter().find(|&(_, &due)| due <= time) {
                self.fire(timer);
            }
            self.move_on();
            self.streams.tend();
            match self.phase {
                Phase::Parting if self.streams.behind().next().is_none() => self.phase = Phase::Done,
                Phase::Parting if self.streams.behind().all(|role| role != Role::Launcher) => {
                    self.set_once(Timer::WatchersTooSlow, WATCHER_PATIENCE);
                    return None;
                }
                Phase::Parting => return None,
                Phase::Done => return Some(Outcome { end_time: now(), ..std::mem::take(&mut self.outcome) }),
                _ if self.streams.has_lost_launcher() && !self.outcome.abandoned => {
                    self.outcome.abandoned = true;
                    self.stop(Duration::ZERO, "");
                }
                _ => return None,
            }
        }
    }

    fn move_on(&mut self) {
        if matches!(self.phase, Phase::Running) && self.tasks.iter().all(Task::is_over) {
            self.timers.clear();
            self.phase = Phase::Clearing;
            self.close_mpi();
            if self.has_children {
                self.set(Timer::LabellersTooSlow, FILE_PATIENCE);
            }
        }
        self.send_mpi_mail();
        if let Phase::Clearing = self.phase {
            if !self.has_children {
                self.leave_cell();
            }
            if !self.note_writers.is_empty() {
                self.set_once(Timer::Kill, NOTE_PATIENCE);
            } else if !self.has_children {
                self.timers.clear();
                self.phase = Phase::Draining;
            } else {
                self.kill();
            }
        }
        if matches!(self.phase, Phase::Draining) && self.streams.drain() {
            self.streams.tell(self.finished());
            self.phase = Phase::Parting;
        }
        if matches!(self.phase, Phase::Draining | Phase::Parting) && self.is_hurried {
            self.set_once(Timer::ReaderTooSlow, READER_PATIENCE);
        }
    }

    fn set(&mut self, timer: Timer, delay: Duration) {
        self.timers.insert(timer, Instant::now() + delay);
    }

    fn set_once(&mut self, timer: Timer, delay: Duration) {
        self.timers.entry(timer).or_insert_with(|| Instant::now() + delay);
    }

    fn fire(&mut self, timer: Timer) {
        self.timers.remove(&timer);
        match timer {
            Timer::PreparationTooSlow if self.start.login.is_some() => {
                let remedy = "Make the user's login scripts finish sooner, or submit with --export=ALL or NIL";
                self.abort(self.start.failed("read the user's login environment", Errno::TIMEDOUT, remedy));
            }
            Timer::PreparationTooSlow | Timer::LabellersTooSlow => {
                if timer == Timer::PreparationTooSlow || !std::mem::take(&mut self.labellers).is_empty() {
                    self.abort(self.start.failed("write the output files", Errno::TIMEDOUT, "Check their file server"));
                }
            }
            Timer::SlowStart => self.explain_slow_start(),
            Timer::PmixTooSlow => self.give_up_on_pmix(),
            Timer::Sample => self.sample(),
            Timer::Stop => Family::stop(|| self.family()),
            Timer::Term => self.ask_to_end(),
            Timer::Kill => self.kill(),
            Timer::ReaderTooSlow | Timer::WatchersTooSlow => self.phase = Phase::Done,
        }
    }

    /// Text for the run's standard error.
    pub fn note(&mut self, text: &str) {
        if text.is_empty() || matches!(self.phase, Phase::Draining | Phase::Parting | Phase::Done) {
            return;
        }
        if self.start.step.is_some() {
            self.streams.tell(Body::Note(text.to_owned()));
        } else if self.note_writers.len() < MAX_NOTE_WRITERS {
            self.note_writers.extend(note::write(&self.start, text));
        }
    }
}
