//! One run, from its first process to the end of its last.

mod family;
mod login;
mod note;
mod plan;

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use drover_model::{Exit, Usage};
use drover_sys::children::{self, Ended};
use drover_sys::processes::ticks_since_boot;
use drover_sys::spawn::{Child, Plan};
use drover_wire::agent::Outcome;
use libc::{SIGCONT, SIGKILL, SIGTERM, SIGTSTP};
use rustix::io::Errno;

use self::family::Family;
use self::login::LoginShell;
pub use self::plan::{Context, name_of};
use crate::failure::now;
use crate::protocol::{Session, Signal, Start, Terminate};

/// How long a line for standard error may hold up what follows it.
const NOTE_PATIENCE: Duration = Duration::from_secs(1);
/// Further lines are dropped while this many are stuck on their way to standard error.
const MAX_NOTE_WRITERS: usize = 16;
/// How long a process that handles TSTP has before it is stopped.
const STOP_GRACE: Duration = Duration::from_secs(1);
const KILL_INTERVAL: Duration = Duration::from_secs(1);

enum Phase {
    /// A login shell is printing the user's environment.
    Login(Child, LoginShell),
    Running(Child),
    /// The outcome is known, and is reported once no process is left.
    Clearing(Outcome),
    Done(Outcome),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    LoginTooSlow,
    Stop,
    Term,
    Kill,
}

pub struct Run {
    start: Start,
    phase: Phase,
    session: Option<Session>,
    usage: Usage,
    timers: BTreeMap<Timer, Instant>,
    note_writers: Vec<u32>,
    /// The time between TERM and KILL, once the run has been told to end.
    grace: Option<Duration>,
}

impl Run {
    pub fn begin(start: Start, context: &Context) -> Self {
        let mut run = Self {
            start,
            phase: Phase::Done(Outcome::default()),
            session: None,
            usage: Usage::default(),
            timers: BTreeMap::new(),
            note_writers: Vec::new(),
            grace: None,
        };
        if let Err(outcome) = run.launch(context) {
            run.conclude(*outcome);
            run.clear(false);
        }
        run
    }

    fn launch(&mut self, context: &Context) -> Result<(), Box<Outcome>> {
        let Some(login) = &self.start.login else { return self.launch_script(&[], context) };
        let patience = Duration::from_secs(login.deadline_seconds.into());
        let (shell, plan) = LoginShell::plan(&self.start, login)?;
        self.phase = Phase::Login(self.spawn(plan)?, shell);
        self.set(Timer::LoginTooSlow, patience);
        Ok(())
    }

    fn launch_script(&mut self, login_environment: &[Vec<u8>], context: &Context) -> Result<(), Box<Outcome>> {
        let plan = plan::of_script(&self.start, login_environment, context)?;
        self.phase = Phase::Running(self.spawn(plan)?);
        Ok(())
    }

    fn spawn(&mut self, plan: Plan) -> Result<Child, Box<Outcome>> {
        let remedy = "Check the node's free memory and its limit on processes";
        let child = Child::spawn(plan).map_err(|error| self.start.failed_by_node("start a process", error, remedy))?;
        self.session = Some(Session { leader: child.pid(), started_by: ticks_since_boot() });
        Ok(child)
    }

    pub fn session(&self) -> Option<Session> {
        self.session
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.timers.values().copied().min()
    }

    /// The outcome, once every process is gone.
    pub fn take_outcome(&mut self) -> Option<Outcome> {
        let Phase::Done(outcome) = &mut self.phase else { return None };
        Some(Outcome { key: self.start.key, usage: Some(self.usage), end_time: now(), ..std::mem::take(outcome) })
    }

    pub fn on_children_ended(&mut self, ended: &[Ended], any_left: bool, context: &Context) {
        for child in ended {
            self.note_writers.retain(|&writer| writer != child.pid);
            add_usage(&mut self.usage, child);
            if self.leader() == Some(child.pid) {
                self.on_leader_ended(child, context);
            }
        }
        if self.note_writers.is_empty() && self.timers.contains_key(&Timer::Term) {
            self.fire(Timer::Term);
        }
        self.clear(any_left);
    }

    fn on_leader_ended(&mut self, ended: &Ended, context: &Context) {
        let number = |value: Option<i32>| value.map_or(0, i32::unsigned_abs);
        let exit = Exit { code: number(ended.status.code()), signal: number(ended.status.signal()) };
        let exited = Outcome { exit: Some(exit), ..Outcome::default() };
        self.timers.remove(&Timer::LoginTooSlow);
        match &self.phase {
            Phase::Login(_, shell) if self.grace.is_none() => {
                if let Err(outcome) = self.launch_script(&shell.environment(), context) {
                    self.conclude(*outcome);
                }
            }
            Phase::Running(child) => {
                self.conclude(child.failure().map_or(exited, |(stage, errno)| self.start.failed_at(stage, errno)));
            }
            Phase::Login(..) | Phase::Clearing(_) | Phase::Done(_) => self.conclude(exited),
        }
    }

    fn conclude(&mut self, outcome: Outcome) {
        if let Some(failure) = &outcome.failure {
            self.note(&format!("error: {failure}\n"));
        }
        self.timers.clear();
        self.phase = Phase::Clearing(outcome);
    }

    /// Once the outcome is known, kills what is left, or finds that nothing is.
    fn clear(&mut self, any_left: bool) {
        let Phase::Clearing(outcome) = &mut self.phase else { return };
        if !self.note_writers.is_empty() {
            self.timers.entry(Timer::Kill).or_insert_with(|| Instant::now() + NOTE_PATIENCE);
        } else if any_left {
            self.fire(Timer::Kill);
        } else {
            self.phase = Phase::Done(std::mem::take(outcome));
        }
    }

    pub fn on_time(&mut self, now: Instant) {
        while let Some((&timer, _)) = self.timers.iter().find(|&(_, &due)| due <= now) {
            self.fire(timer);
        }
    }

    fn set(&mut self, timer: Timer, delay: Duration) {
        self.timers.insert(timer, Instant::now() + delay);
    }

    fn fire(&mut self, timer: Timer) {
        self.timers.remove(&timer);
        match (timer, self.grace) {
            (Timer::LoginTooSlow, _) => {
                let remedy = "Make the user's login scripts finish sooner, or submit with --export=ALL or NIL";
                self.conclude(self.start.failed("read the user's login environment", Errno::TIMEDOUT, remedy));
                self.clear(true);
            }
            (Timer::Stop, _) => Family::stop(self.leader()),
            (Timer::Term, Some(grace)) if !grace.is_zero() => {
                let family = Family::find(self.leader());
                family.signal(SIGCONT);
                family.signal(SIGTERM);
                self.set(Timer::Kill, grace);
            }
            (Timer::Term | Timer::Kill, _) => {
                Family::find(self.leader()).signal(SIGKILL);
                self.set(Timer::Kill, KILL_INTERVAL);
            }
        }
    }

    /// The child that the run waits for, until it is reaped.
    fn leader(&self) -> Option<u32> {
        match &self.phase {
            Phase::Login(child, _) | Phase::Running(child) => Some(child.pid()),
            Phase::Clearing(_) | Phase::Done(_) => None,
        }
    }

    pub fn signal(&mut self, order: &Signal) {
        // A login shell is not the script, which has no handlers yet to be told anything.
        let (Phase::Running(child), Ok(signal)) = (&self.phase, i32::try_from(order.signal)) else { return };
        if order.descendants {
            Family::find(Some(child.pid())).signal(signal);
        } else {
            children::signal(child.pid(), signal);
        }
    }

    pub fn terminate(&mut self, order: &Terminate) {
        if self.leader().is_none() {
            return;
        }
        let grace = Duration::from_secs(order.grace_seconds.into());
        if self.grace.is_none() {
            self.grace = Some(grace);
            self.timers.clear();
            self.note(&order.note);
            self.set(Timer::Term, if self.note_writers.is_empty() { Duration::ZERO } else { NOTE_PATIENCE });
        } else if grace.is_zero() {
            self.fire(Timer::Kill);
        }
    }

    pub fn suspend(&mut self) {
        if self.grace.is_some() || self.leader().is_none() {
            return;
        }
        self.timers.remove(&Timer::LoginTooSlow);
        // MPI launchers handle TSTP, to stop their ranks elsewhere.
        let family = Family::find(self.leader());
        if family.handles(SIGTSTP) {
            family.signal(SIGTSTP);
            self.set(Timer::Stop, STOP_GRACE);
        } else {
            self.fire(Timer::Stop);
        }
    }

    pub fn resume(&mut self) {
        self.timers.remove(&Timer::Stop);
        Family::find(self.leader()).signal(SIGCONT);
        if let (Phase::Login(..), Some(login), None) = (&self.phase, &self.start.login, self.grace) {
            self.set(Timer::LoginTooSlow, Duration::from_secs(login.deadline_seconds.into()));
        }
    }

    pub fn note(&mut self, text: &str) {
        if !text.is_empty() && self.note_writers.len() < MAX_NOTE_WRITERS {
            self.note_writers.extend(note::write(&self.start, text));
        }
    }
}

fn add_usage(total: &mut Usage, child: &Ended) {
    total.user_cpu_us += child.user_cpu_us;
    total.system_cpu_us += child.system_cpu_us;
    total.max_rss_kib = total.max_rss_kib.max(child.max_rss_kib);
    total.read_bytes += child.read_bytes;
    total.written_bytes += child.written_bytes;
}
