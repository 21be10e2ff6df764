use drover_model::{Mode, NodeSpec};
use drover_wire::agent::{
    Grant, HookEnded, Launch, ModesRead, Notify, Order, Outcome, ReadModes, Reboot, Rebooting, RunHook, RunKey, Signal,
    Terminate, Welcome, report,
};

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
    /// Answers [`Effect::ReadModes`].
    ModesRead(ModesRead),
    /// Answers [`Effect::SetModes`].
    ModesSet { failure: Option<String> },
    /// May follow [`Effect::Reboot`].
    RebootFailed(Rebooting),
    /// Answers [`Effect::RunHook`].
    HookEnded(HookEnded),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// A step for a burst buffer, which is safe to repeat. Its answer goes straight to the controller.
    Stage(Box<drover_wire::buffers::Stage>),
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
    ReadModes(ReadModes),
    /// Give each mode to its helper, stopping at the first that fails.
    SetModes {
        modes: Vec<Mode>,
        seconds: u32,
    },
    /// Run the order's program.
    Reboot(Reboot),
    /// Tell the controller, if there is one. It asks again for what it has missed.
    TellOfBoot(report::Body),
    /// Run the site's programs, and kill them at their timeout.
    RunHook(RunHook),
    /// Tell the controller.
    ReportHook(HookEnded),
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
