//! Asking for resources and waiting for them, for the commands that stay with what they get.

use std::os::fd::AsFd;
use std::time::Duration;

use drover_client::{Client, Wakeup, Watcher, unexpected_reply, wait};
use drover_model::{Code, Exit, Failure, Gate, JobId, JobRef, LaunchFailure};
use drover_sys::signals::Signal::{self, *};
use drover_sys::signals::Signals;
use drover_wire::command::{Created, Ended, Granted, Relinquish, Waiting, progress, request};

use crate::common::{Console, Error, Result, chosen_code};

/// Any of these calls a request off while it waits.
const DECISIVE: [Signal; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];
const INCIDENTAL: [Signal; 5] = [SIGCHLD, SIGCONT, SIGTTIN, SIGTTOU, SIGWINCH];

/// A job or a step that this process has made, and that is ended if this process is.
pub struct Claim {
    pub client: Client,
    pub watcher: Watcher,
    pub signals: Signals,
    pub made: Created,
    /// The job was there before, and only the step is new.
    within: Option<JobId>,
}

/// What the user is told while a claim waits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Voice {
    Quiet,
    Srun,
    Salloc,
}

/// In Slurm's words, which differ for a step `within` a job that is there already.
pub fn refusal(within: Option<JobId>, failure: Failure) -> Error {
    let is_busy = failure.code() == Code::NodesBusy;
    let remedy = |job| format!("Check SLURM_JOB_ID environment variable. Expired or invalid job {job}");
    let error = match (within, failure.code()) {
        (None, _) => Error::during("Unable to allocate resources", failure),
        (Some(job), Code::InvalidJobId) => {
            Error::during(format_args!("Unable to confirm allocation for job {job}"), failure).explained(remedy(job))
        }
        (Some(job), Code::AlreadyCompleting) => Error::new(format_args!("Slurm job {job} has expired"), remedy(job)),
        (Some(job), _) => no_step(job, failure),
    };
    if is_busy { error.code(chosen_code("SLURM_EXIT_IMMEDIATE")) } else { error }
}

fn no_step(job: JobId, failure: Failure) -> Error {
    Error::during(format_args!("Unable to create step for job {job}"), failure)
}

impl Claim {
    /// Sends an `Allocate` or a `CreateStep`, and returns once the controller has taken it.
    pub fn make(client: Client, body: request::Body) -> Result<Self> {
        let within = if let request::Body::CreateStep(step) = &body { Some(step.job) } else { None };
        let watcher = client.create(body).map_err(|failure| refusal(within, failure))?;
        let signals = Signals::catch(&[&DECISIVE[..], &INCIDENTAL].concat())
            .map_err(|error| Error::new("Unable to catch signals", error))?;
        let mut claim = Self { client, watcher, signals, made: Created::default(), within };
        match claim.next()? {
            progress::Body::Created(made) => Ok(Self { made, ..claim }),
            _ => Err(refusal(within, unexpected_reply())),
        }
    }

    pub fn name(&self) -> JobRef {
        JobRef { step: self.made.step, ..JobRef::whole(self.made.job) }
    }

    pub fn wait_for_grant(&mut self, voice: Voice, console: &mut Console) -> Result<Granted> {
        let (mut told, mut is_allocated, mut is_configuring) = (None::<Waiting>, false, false);
        loop {
            match self.next()? {
                progress::Body::Waiting(_) if voice == Voice::Quiet => {}
                progress::Body::Waiting(waiting) if waiting.gate.is_some() => {
                    if !std::mem::replace(&mut is_allocated, true) {
                        self.tell_granted(told.is_some(), voice, console);
                    }
                    // Slurm says nothing of a node's prolog, unless it is told to run that at allocation.
                    let is_news = voice == Voice::Salloc && waiting.gate() != Gate::NodeProlog;
                    if is_news && !std::mem::replace(&mut is_configuring, true) {
                        console.note("Waiting for resource configuration");
                    }
                    waiting.explanation.lines().for_each(|line| console.note(line));
                }
                progress::Body::Waiting(waiting) => {
                    self.tell(&waiting, told.as_ref(), voice, console);
                    told = Some(waiting);
                }
                progress::Body::Granted(granted) => {
                    if !is_allocated {
                        self.tell_granted(told.is_some(), voice, console);
                    }
                    let allocation = granted.parts.first().and_then(|part| part.status.as_ref()?.allocation.as_ref());
                    if let Some(allocation) = allocation.filter(|_| is_configuring) {
                        console.note(format_args!("Nodes {} are ready for job", allocation.hostlist()));
                    }
                    return Ok(granted);
                }
                progress::Body::Notice(line) => console.note(line),
                progress::Body::Ended(ended) => return Err(self.never_granted(ended)),
                _ => {}
            }
        }
    }

    /// Ends what was claimed. It does not insist, since the controller does the same once this process is gone.
    pub fn relinquish(&self, exit: Option<Exit>, failure: Option<LaunchFailure>) -> Result<(), Failure> {
        let Created { job, step } = self.made;
        let request = request::Body::Relinquish(Relinquish { job, step, exit, failure });
        // A job's exit code is worth waiting for a controller that restarts.
        let away = if step.is_none() && exit.is_some() { self.client.patience().away } else { Duration::ZERO };
        let patience = drover_client::Patience { away, ..self.client.patience() };
        self.client.clone().with_patience(patience).call(request).map(drop)
    }

    pub fn signal_wakeup(&self) -> Wakeup<'_> {
        Wakeup::readable(self.signals.as_fd())
    }

    /// Takes a signal that has come, and gives it if it asks the command to stop.
    pub fn decisive_signal(&self) -> Option<Signal> {
        self.signals.take().filter(|signal| DECISIVE.contains(signal))
    }

    fn next(&mut self) -> Result<progress::Body> {
        loop {
            if let Some(news) = self.watcher.take() {
                return news.map_err(|failure| refusal(self.within, failure));
            }
            let due = wait(&[self.watcher.wakeup(), self.signal_wakeup()]);
            if due[0] {
                self.watcher.advance();
            } else if let Some(signal) = self.decisive_signal() {
                return Err(self.call_off(signal));
            }
        }
    }

    fn call_off(&self, signal: Signal) -> Error {
        if self.made.job == 0 {
            return Error::new(format_args!("Interrupted by {signal}"), "").unlabelled();
        }
        let _ = self.relinquish(None, None);
        let phrase = match self.within {
            None => format!("Job allocation {} has been revoked.", self.made.job),
            Some(_) => format!("Cancelled pending job step with signal {}", signal as i32),
        };
        Error::new(phrase, "").unlabelled()
    }

    fn tell_granted(&self, has_waited: bool, voice: Voice, console: &mut Console) {
        match self.within {
            _ if !has_waited => {}
            None => console.note(format_args!("job {} has been allocated resources", self.made.job)),
            Some(_) => console.note(format_args!("Step created for StepId={}", self.name())),
        }
        if voice == Voice::Salloc {
            console.note(format_args!("Granted job allocation {}", self.made.job));
        }
    }

    fn tell(&self, waiting: &Waiting, told: Option<&Waiting>, voice: Voice, console: &mut Console) {
        let job = self.made.job;
        match told {
            Some(told) if told.reason == waiting.reason => return,
            Some(_) => {}
            None if waiting.for_steps => console.note(format_args!(
                "Job {job} step creation temporarily disabled, retrying (Requested nodes are busy)"
            )),
            None if self.within.is_some() => console.note(format_args!("Job {job} is not running yet")),
            None => {
                if voice == Voice::Salloc {
                    console.note(format_args!("Pending job allocation {job}"));
                }
                console.note(format_args!("job {job} queued and waiting for resources"));
            }
        }
        waiting.explanation.lines().for_each(|line| console.note(line));
    }

    fn never_granted(&self, ended: Ended) -> Error {
        if let Some(failure) = ended.refusal {
            return refusal(self.within, failure);
        }
        let cause = ended.launch_failure.as_ref().map_or_else(|| ended.cause.clone(), ToString::to_string);
        match self.within {
            None => Error::new(format_args!("Job allocation {} has been revoked.", self.made.job), cause).unlabelled(),
            Some(job) => no_step(job, Code::AlreadyCompleting.because(cause)),
        }
    }
}
