//! Streams that commands open to this node's runs, on their way to a supervisor.

pub mod port;

use std::collections::VecDeque;
use std::os::fd::OwnedFd;
use std::time::Duration;

use drover_model::{Code, Failure, StepKind};
use drover_node::Standing;
use drover_supervisor::{Socket, break_news, refuse};
use drover_wire::agent::{Grant, Outcome, RunKey};
use drover_wire::channel::AWAITS_CONTROLLER;
use drover_wire::frame::MAX_BYTES;
use drover_wire::stream::open::Purpose;
use drover_wire::stream::{Finished, Open};
use prost::Message as _;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, timeout_at};

use crate::agent::Message;

/// How long a stream may be ahead of its grant. Its command then learns that this node is alive, and asks again.
const PATIENCE: Duration = Duration::from_secs(2);
/// Leaves room in a frame for what the agent adds.
const MAX_OPEN_BYTES: usize = MAX_BYTES / 2;
/// How many outcomes are kept for a command that comes, or comes back, after its run has been forgotten.
const REMEMBERED_OUTCOMES: usize = 256;

/// A command that wants to reach a run.
pub struct Caller {
    pub uid: u32,
    pub open: Open,
    pub socket: Socket,
}

pub struct Waiting {
    pub caller: Caller,
    deadline: Instant,
    /// Dropped when it waits no longer.
    _settled: oneshot::Sender<()>,
}

/// What to do with a stream.
pub enum Verdict {
    Wait,
    /// It takes up the grant.
    Start,
    /// The supervisor decides.
    Join,
    Refuse(Failure),
    Over(Box<Outcome>),
}

#[derive(Default)]
pub struct Lobby {
    pub waiting: Vec<Waiting>,
    recent: VecDeque<Outcome>,
}

impl Caller {
    pub fn new(uid: u32, open: Open, descriptor: OwnedFd, is_relayed: bool) -> Self {
        Self { uid, open, socket: Socket { descriptor, is_relayed } }
    }

    pub fn key(&self) -> RunKey {
        RunKey { job: self.open.job, attempt: self.open.attempt, step: self.open.step }
    }

    pub fn refuse(self, failure: Failure) {
        refuse(self.socket.descriptor, failure);
    }

    /// For a command whose run is over.
    pub fn tell(self, outcome: &Outcome) {
        let node = &self.open.node;
        let is_launcher = !matches!(self.open.purpose, Some(Purpose::Attach(_) | Purpose::Measure(_)));
        let detail = match &outcome.failure {
            Some(failure) if is_launcher => {
                return break_news(
                    self.socket.descriptor,
                    Finished { exit: outcome.exit, failure: Some(failure.clone()) },
                );
            }
            _ if outcome.abandoned => format!("{node} ended the step, having had no word from its srun in time"),
            _ => format!("the step has ended on {node}"),
        };
        self.refuse(Code::AlreadyCompleting.because(detail));
    }

    /// Gives it to the agent's loop, and returns once it has been passed on or refused.
    pub async fn present(self, inbox: &mpsc::Sender<Message>) {
        let (sender, mut settled) = oneshot::channel();
        let deadline = Instant::now() + PATIENCE;
        let _ = inbox.send(Message::Stream(Waiting { caller: self, deadline, _settled: sender }.into())).await;
        if timeout_at(deadline, &mut settled).await.is_err() {
            let _ = inbox.send(Message::StreamOverdue).await;
            let _ = settled.await;
        }
    }

    fn fits(&self, grant: &Grant) -> Verdict {
        let (node, granted, is_transfer) = (&self.open.node, grant.task_ids.len(), grant.kind() == StepKind::Transfer);
        if self.uid != 0 && grant.owner.as_ref().is_none_or(|owner| owner.uid != self.uid) {
            return Verdict::Refuse(Code::AccessDenied.because("the step belongs to another user"));
        }
        let refusal = match &self.open.purpose {
            Some(Purpose::Broadcast(_)) if is_transfer => return Verdict::Start,
            Some(Purpose::Launch(launch)) if !is_transfer => match launch.tasks.len() {
                asked if (1..=granted).contains(&asked) => return Verdict::Start,
                asked => Code::InvalidTaskCount.because(format!("the step has {granted} tasks on {node}, not {asked}")),
            },
            Some(Purpose::Launch(_) | Purpose::Broadcast(_)) => Code::Disabled.because("the step is of another kind"),
            Some(Purpose::Resume(_)) => Code::Other.because(format!("{node} has not started the step's tasks")),
            Some(Purpose::Attach(_) | Purpose::Measure(_)) | None => return Verdict::Wait,
        };
        Verdict::Refuse(refusal)
    }
}

impl Lobby {
    pub fn remember(&mut self, outcome: &Outcome) {
        if self.recent.len() == REMEMBERED_OUTCOMES {
            self.recent.pop_front();
        }
        self.recent.push_back(outcome.clone());
    }

    pub fn judge(&self, waiting: &Waiting, standing: Standing) -> Verdict {
        let (caller, node) = (&waiting.caller, &waiting.caller.open.node);
        let verdict = match standing {
            _ if caller.open.encoded_len() > MAX_OPEN_BYTES => {
                let limit = MAX_OPEN_BYTES >> 20;
                Verdict::Refuse(
                    Code::TooLarge.because(format!("a node's tasks may have {limit} MiB of arguments and variables")),
                )
            }
            Standing::Running => Verdict::Join,
            Standing::Granted(grant) => caller.fits(grant),
            Standing::Preparing => Verdict::Wait,
            Standing::Ended(outcome) => Verdict::Over(outcome.clone().into()),
            Standing::Unknown => match self.recent.iter().rfind(|outcome| outcome.key == Some(caller.key())) {
                Some(outcome) => Verdict::Over(outcome.clone().into()),
                None if matches!(caller.open.purpose, Some(Purpose::Resume(_))) => {
                    Verdict::Refuse(Code::AlreadyCompleting.because(format!("the step is no longer on {node}")))
                }
                None => Verdict::Wait,
            },
        };
        if !matches!(verdict, Verdict::Wait) || Instant::now() < waiting.deadline {
            return verdict;
        }
        let remedy = "check that it is in touch with the controller: see `drover doctor`";
        Verdict::Refuse(awaits_controller(format!("{node} has not been given the step; {remedy}")))
    }
}

fn awaits_controller(detail: String) -> Failure {
    Failure { phrase: AWAITS_CONTROLLER.to_owned(), ..Code::Unreachable.because(detail) }
}
