use drover_model::NodeSpec;
use drover_wire::agent::{Grant, Launch, Notify, Order, Outcome, RunKey, Signal, Terminate, Welcome};

#[derive(Clone, Debug, PartialEq)]
#[allow(clippy::large_enum_variant, reason = "each is moved once")]
pub enum Event {
    /// From the controller.
    Order(Order),
    /// The connection to the controller is gone.
    Disconnected,
    /// A command has taken up a grant.
    Opened(RunKey),
    /// Time has passed.
    Tick,
    /// Answers [`Effect::LookUp`].
    AccountFound(RunKey),
    /// All of a run's processes are gone, or it could not be started.
    Ended(Outcome),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Apply the controller's settings.
    Configure(Welcome),
    /// Take note of what this node is declared to have.
    Describe(NodeSpec),
    /// Drop the connection, for this reason.
    HangUp(String),
    /// Find the groups and home of a run's owner, which can take a while.
    LookUp {
        key: RunKey,
        uid: u32,
        gid: u32,
    },
    /// Hand the run to a supervisor.
    Start(Box<Launch>),
    /// Hand the grant to a supervisor, with the stream that opened it.
    StartStep(Box<Grant>),
    Control(RunKey, Control),
    /// Tell the controller.
    Report(Outcome),
    /// The outcome is safe with the controller, so the run's marker, if it has one, can go.
    Release(RunKey),
}

/// An order for a run's supervisor.
#[derive(Clone, Debug, PartialEq)]
pub enum Control {
    Signal(Signal),
    Terminate(Terminate),
    Suspend,
    Resume,
    Notify(Notify),
}
