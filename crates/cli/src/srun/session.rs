//! Staying with a step from its launch to its end: one loop over the nodes, the controller and signals.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use drover_client::{Heard, Wakeup};
use drover_model::{Code, Exit, Failure, JobRef, JobState, LaunchFailure, LaunchSettings};
use drover_sys::signals::Signal;
use drover_wire::command::{Ended, progress};
use drover_wire::stream::frame::Body;
use drover_wire::stream::{Exited, Finished, Terminate};
use rustix::io::Errno;

use super::invocation::Invocation;
use super::mpi::Ranks;
use super::options::Interrupt;
use crate::grant::Claim;
use crate::task_io::{RawTerminal, Roster, TaskIo, exit_code, window_size};

/// Failures are gathered for this long, so that one line tells of many tasks and follows their output.
const GATHERING: Duration = Duration::from_millis(200);
const DOUBLE_INTERRUPT: Duration = Duration::from_secs(1);
/// How long the nodes and the controller may lag each other in saying that the step is over.
const LAG: Duration = Duration::from_secs(10);
const OUT_OF_MEMORY: u8 = 253;

pub struct Rules {
    quiet: bool,
    /// Not in the tasks' own file, nor once a reader has gone and ended them.
    tells_exits: bool,
    kill_on_bad_exit: bool,
    /// How long the other tasks may outlive the first.
    wait: Option<Duration>,
    /// Between asking the tasks to end and their being gone.
    grace: Duration,
    survives_nodes: bool,
    interrupt: Interrupt,
    ignored_signals: Vec<u32>,
}

impl Rules {
    pub fn new(invocation: &Invocation, site: &LaunchSettings) -> Self {
        let own = invocation.settings();
        let wait_seconds = own.wait_seconds.unwrap_or(site.wait_seconds);
        Self {
            quiet: invocation.quiet || own.is_async,
            tells_exits: !own.is_async,
            kill_on_bad_exit: own.kill_on_bad_exit.unwrap_or(site.kill_on_bad_exit),
            wait: (wait_seconds > 0).then(|| Duration::from_secs(wait_seconds.into())),
            grace: Duration::from_secs(u64::from(site.kill_wait_seconds) + 2),
            survives_nodes: invocation.parts[0].request.no_kill,
            interrupt: own.interrupt,
            ignored_signals: own.ignored_signals.clone(),
        }
    }
}

#[derive(Default)]
struct Timers {
    tell_failures: Option<Instant>,
    end_stragglers: Option<Instant>,
    /// Set by whichever of the nodes and the controller has the last word first.
    lag: Option<Instant>,
    /// For a user who has asked `srun` to go, even a reader that has stalled must not keep it.
    leave: Option<Instant>,
}

pub struct Session {
    step: JobRef,
    io: TaskIo,
    roster: Roster,
    rules: Rules,
    terminal: Option<RawTerminal>,
    ranks: Option<Ranks>,
    /// What MPI says that `srun` exits with, whatever the tasks that were then killed did.
    mpi_code: Option<u8>,
    timers: Timers,
    last_interrupt: Option<Instant>,
    is_ending: bool,
    /// The least exit code, whatever the tasks' are.
    floor: u8,
    told: BTreeSet<String>,
    /// The controller has said all that it will.
    is_recorded: bool,
}

impl Session {
    pub fn new(
        step: JobRef,
        io: TaskIo,
        roster: Roster,
        rules: Rules,
        terminal: Option<RawTerminal>,
        ranks: Option<Ranks>,
    ) -> Self {
        Self {
            step,
            io,
            roster,
            rules,
            terminal,
            ranks,
            mpi_code: None,
            timers: Timers::default(),
            last_interrupt: None,
            is_ending: false,
            floor: 0,
            told: BTreeSet::new(),
            is_recorded: false,
        }
    }

    /// Gives `srun`'s exit code.
    pub fn run(mut self, claim: &mut Claim) -> u8 {
        loop {
            while let Some(news) = claim.watcher.take() {
                self.on_controller(news);
            }
            self.tend_ranks();
            if self.mind_time(claim) {
                self.io.outlet.write();
                return self.mpi_code.unwrap_or(self.roster.worst()).max(self.floor);
            }
            let Timers { tell_failures, end_stragglers, lag, leave } = self.timers;
            let ranks = self.ranks.as_ref().and_then(Ranks::deadline);
            let timer = Wakeup::at([tell_failures, end_stragglers, lag, leave, ranks].into_iter().flatten().min());
            let ([controller, signalled, _], news) =
                self.io.turn([claim.watcher.wakeup(), claim.signal_wakeup(), timer]);
            if controller {
                claim.watcher.advance();
            }
            news.into_iter().for_each(|(node, heard)| self.on_node(node, heard, claim));
            if let Some(signal) = signalled.then(|| claim.signals.take()).flatten() {
                self.on_signal(signal);
            }
            if let Some(error) = self.io.outlet.take_failure() {
                self.on_unwritable(error);
            }
        }
    }

    /// Acts on the timers that have run out, and says whether it is time to go.
    fn mind_time(&mut self, claim: &Claim) -> bool {
        let now = Instant::now();
        let has_run_out = |timer: &mut Option<Instant>| timer.take_if(|time| *time <= now).is_some();
        if has_run_out(&mut self.timers.tell_failures) {
            self.tell_failures(None);
        }
        if has_run_out(&mut self.timers.end_stragglers) && self.io.has_streams() && !self.is_ending {
            self.note(format_args!("First task exited {}s ago", self.rules.wait.unwrap_or_default().as_secs()));
            self.show_tasks();
            self.terminate(true);
        }
        if has_run_out(&mut self.timers.leave) {
            self.floor = self.floor.max(1);
            return true;
        }
        let is_drained = self.io.outlet.backlog() == 0;
        // A controller that is away learns of the end from the nodes.
        let is_recorded = self.is_recorded || claim.watcher.descriptor().is_none();
        match (self.io.has_streams(), self.is_recorded) {
            (false, _) if is_recorded => {
                self.timers.lag = None;
                return is_drained;
            }
            (true, false) => {}
            _ if !is_drained => self.timers.lag = None,
            (has_streams, _) if has_run_out(&mut self.timers.lag) => {
                if has_streams {
                    self.io
                        .outlet
                        .error(format_args!("Timed out waiting for job step to complete: no word in {LAG:?}"));
                    self.floor = self.floor.max(1);
                }
                return true;
            }
            _ => drop(self.timers.lag.get_or_insert(now + LAG)),
        }
        if self.io.take_progress() && self.timers.lag.is_some() {
            self.timers.lag = Some(now + LAG);
        }
        false
    }

    fn tend_ranks(&mut self) {
        let verdict = self.ranks.as_mut().and_then(|ranks| ranks.tend(&mut self.io));
        if let Some(verdict) = verdict.filter(|_| !self.is_ending) {
            self.tell_failures(None);
            self.io.outlet.error(verdict.why);
            self.mpi_code = Some(verdict.code);
            self.terminate(true);
        }
    }

    fn on_controller(&mut self, news: Result<progress::Body, Failure>) {
        match news {
            Ok(progress::Body::Notice(line)) => self.io.outlet.note(line),
            Ok(progress::Body::Ending(ending)) => self.on_verdict(&ending),
            Ok(progress::Body::Ended(ended)) => {
                self.is_recorded = true;
                self.on_verdict(&ended);
                // Nothing more will come from a node that is lost.
                let lost = ended.launch_failure.as_ref().filter(|_| ended.state() == JobState::NodeFail);
                let streams = self.io.nodes.iter_mut().map(|node| &mut node.stream);
                streams.filter(|it| lost.is_some_and(|lost| lost.node == it.node())).for_each(|it| it.close());
            }
            Ok(_) => {}
            // The tasks do not need the controller, and their nodes say how they end.
            Err(failure) => {
                self.io.outlet.warn(format_args!("cannot follow step {} at the controller: {failure}", self.step));
            }
        }
    }

    fn on_verdict(&mut self, verdict: &Ended) {
        self.tell_failure(verdict.launch_failure.as_ref());
        if verdict.state() == JobState::OutOfMemory {
            self.floor = OUT_OF_MEMORY;
        } else if verdict.state() != JobState::Completed && !verdict.cause.is_empty() {
            self.floor = self.floor.max(1);
        }
        if verdict.cause.is_empty() || !self.told.insert(verdict.cause.clone()) {
            return;
        }
        if !std::mem::replace(&mut self.is_ending, true) {
            self.tell_of_abort();
        }
        // Otherwise the first node says so, and it may be the one that is lost.
        if verdict.state() == JobState::NodeFail {
            self.io.outlet.error(format_args!("StepId={} is cancelled {}", self.step, verdict.cause));
        }
    }

    fn on_node(&mut self, node: usize, heard: Heard, claim: &Claim) {
        match heard {
            Heard::Frame(Body::Started(_)) => self.roster.start(node),
            Heard::Frame(Body::Exited(Exited { task, exit, failure })) => {
                self.tell_failure(failure.as_ref());
                self.on_exit(node, task, exit.unwrap_or_default());
            }
            Heard::Frame(Body::Finished(finished)) => self.on_finished(node, finished),
            Heard::Frame(Body::Exchange(bytes)) => self.ranks.iter_mut().for_each(|ranks| ranks.on_bytes(node, &bytes)),
            Heard::Frame(_) => {}
            Heard::Silence(limit) => {
                let name = self.io.nodes[node].stream.node().to_owned();
                self.note(format_args!("{name} does not answer; trying for up to {limit:?}"));
            }
            Heard::Unready(why) => self.note(format_args!("waiting to launch the step: {why}")),
            Heard::Lost(failure) => self.on_lost(node, failure, claim),
        }
    }

    fn on_exit(&mut self, node: usize, task: u32, exit: Exit) {
        self.roster.end(node, task, exit);
        self.ranks.iter_mut().for_each(|ranks| ranks.on_task_ended(task, exit_code(exit)));
        if let Some(wait) = self.rules.wait {
            self.timers.end_stragglers.get_or_insert_with(|| Instant::now() + wait);
        }
        if !exit.is_success() {
            self.timers.tell_failures.get_or_insert_with(|| Instant::now() + GATHERING);
            if self.rules.kill_on_bad_exit && !self.is_ending {
                self.tell_failures(None);
                self.terminate(false);
            }
        }
    }

    fn on_finished(&mut self, node: usize, finished: Finished) {
        self.tell_failure(finished.failure.as_ref());
        let remaining = self.roster.remaining(node);
        remaining.iter().for_each(|task| self.on_exit(node, *task, finished.exit.unwrap_or_default()));
        self.tell_failures(Some(node));
        if finished.failure.is_some() && !remaining.is_empty() {
            self.floor = self.floor.max(1);
            self.terminate(true);
        }
    }

    fn on_lost(&mut self, node: usize, failure: Failure, claim: &Claim) {
        let (name, has_started) = (self.io.nodes[node].stream.node().to_owned(), self.roster.has_started(node));
        self.floor = self.floor.max(1);
        self.tell_failures(Some(node));
        for task in self.roster.remaining(node) {
            self.ranks.iter_mut().for_each(|ranks| ranks.on_task_ended(task, 1));
        }
        // A node refuses a step that has been cancelled, and the user knows of that already.
        if self.is_ending && !has_started {
            return;
        }
        let stage = if has_started { "go on with the step" } else { "launch the step" }.to_owned();
        let (cause, remedy) = match failure.code() {
            Code::Unreachable => (failure.detail, format!("`drover doctor` says how it stands; -x {name} avoids it")),
            _ => (failure.phrase, failure.detail),
        };
        let failure = LaunchFailure { node: name, stage, errno: 0, cause, remedy };
        self.tell_failure(Some(&failure));
        if !(has_started && self.rules.survives_nodes) {
            self.terminate(true);
            let _ = claim.relinquish(Some(Exit { code: 1, signal: 0 }), Some(failure));
            self.is_recorded = true;
        }
    }

    fn on_signal(&mut self, signal: Signal) {
        match signal {
            _ if self.rules.ignored_signals.contains(&(signal as u32)) => {}
            Signal::SIGINT => self.on_interrupt(),
            Signal::SIGTERM | Signal::SIGHUP | Signal::SIGQUIT => {
                if !self.is_ending {
                    self.note("forcing job termination");
                }
                self.terminate(false);
                self.timers.leave.get_or_insert(Instant::now() + self.rules.grace);
            }
            Signal::SIGUSR1 | Signal::SIGUSR2 | Signal::SIGALRM => self.io.send_to_all(&Body::Signal(signal as u32)),
            Signal::SIGWINCH | Signal::SIGCONT => {
                if let Some((terminal, size)) = self.terminal.as_ref().and_then(|it| Some((it, window_size()?))) {
                    terminal.renew();
                    self.io.send_to_all(&Body::Resize(size));
                }
            }
            _ => {}
        }
    }

    fn on_interrupt(&mut self) {
        let now = Instant::now();
        let is_second = self.last_interrupt.replace(now).is_some_and(|last| now - last < DOUBLE_INTERRUPT);
        if self.timers.leave.is_some() {
            self.io.send_to_all(&Body::Terminate(Terminate { immediately: true }));
            self.timers.leave = Some(now + GATHERING);
        } else if is_second || self.rules.interrupt != Interrupt::ShowTasks {
            self.note(format!("sending Ctrl-C to StepId={}", self.step));
            self.io.send_to_all(&Body::Signal(Signal::SIGINT as u32));
            if is_second || self.rules.interrupt == Interrupt::Quit {
                self.tell_of_abort();
                self.terminate(false);
                self.timers.leave = Some(now + self.rules.grace);
            }
        } else {
            self.io.outlet.note("interrupt (one more within 1 sec to abort)");
            self.show_tasks();
        }
    }

    fn on_unwritable(&mut self, error: Errno) {
        self.floor = self.floor.max(1);
        if error == Errno::PIPE {
            self.rules.tells_exits = false;
            self.io.send_to_all(&Body::Signal(Signal::SIGPIPE as u32));
            self.terminate(false);
        } else {
            self.io.outlet.error(format_args!("cannot write the tasks' output, and the rest of it is lost: {error}"));
        }
    }

    fn terminate(&mut self, immediately: bool) {
        if !std::mem::replace(&mut self.is_ending, true) || immediately {
            self.io.send_to_all(&Body::Terminate(Terminate { immediately }));
        }
    }

    fn tell_of_abort(&mut self) {
        let seconds = self.rules.grace.as_secs();
        self.note(format_args!("Job step aborted: Waiting up to {seconds} seconds for job step to finish."));
    }

    fn tell_failure(&mut self, failure: Option<&LaunchFailure>) {
        if let Some(text) = failure.map(ToString::to_string).filter(|text| self.told.insert(text.clone())) {
            self.io.outlet.error(text);
        }
    }

    fn tell_failures(&mut self, node: Option<usize>) {
        let lines = self.roster.take_failures(node);
        lines.into_iter().filter(|_| self.rules.tells_exits).for_each(|line| self.io.outlet.error(line));
    }

    fn show_tasks(&mut self) {
        self.roster
            .states()
            .into_iter()
            .for_each(|line| self.io.outlet.note(format_args!("StepId={} {line}", self.step)));
    }

    fn note(&mut self, text: impl std::fmt::Display) {
        if !self.rules.quiet {
            self.io.outlet.note(text);
        }
    }
}
