//! What goes into `control`, and what comes out.

use std::collections::BTreeSet;
use std::sync::Arc;

use drover_config::Config;
use drover_model::{Changes, Failure, Identity, JobId, JobRequest, Payload};
use drover_wire::Hello;
use drover_wire::agent::{Launch, Register, Report, order};
use drover_wire::command::{Act, EditPartition, Reply, UpdateJobs, UpdateNodes};

use crate::View;

/// Tells the daemon whom a reply is for.
pub type Ticket = u64;
/// Tells one connection of a node from its next.
pub type Session = u64;

/// Who asks. The daemon has done the look-ups.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    pub identity: Identity,
    pub user_name: String,
    pub group_name: String,
    /// Of every group that the caller is in.
    pub group_names: Vec<String>,
    /// Root, SlurmUser, the user as whom the controller runs, or one with AdminLevel=Administrator.
    pub is_admin: bool,
    pub has_operator_level: bool,
    /// The accounts that the caller coordinates, with those beneath them.
    pub coordinated: BTreeSet<String>,
}

/// A request that may change something.
#[derive(Debug)]
pub enum Command {
    /// The daemon has set the request's `payload_id`.
    Submit {
        request: Box<JobRequest>,
        payload: Arc<Payload>,
        test_only: bool,
    },
    Act(Box<Act>),
    UpdateJobs(Box<UpdateJobs>),
    UpdateNodes(UpdateNodes),
    EditPartition(EditPartition),
    /// The daemon has read the files again, having checked that the caller is an administrator.
    Reconfigure(Arc<Config>),
}

#[derive(Debug)]
pub enum Event {
    /// Gets exactly one `Effect::Reply`.
    Command {
        ticket: Ticket,
        key: Vec<u8>,
        caller: Arc<Caller>,
        command: Command,
    },
    /// Gets `Effect::Admit` or `Effect::Refuse`. It replaces the node's earlier session.
    NodeConnected {
        node: String,
        session: Session,
        hello: Hello,
        register: Box<Register>,
    },
    NodeReported {
        node: String,
        session: Session,
        report: Report,
    },
    /// The link is gone, or has been silent for `silent_seconds`.
    NodeDisconnected {
        node: String,
        session: Session,
        silent_seconds: u32,
    },
}

/// To be carried out in order, once the batch's changes are on disk. One for a session that has ended is dropped.
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "a reply is the commonest, and is moved once")]
pub enum Effect {
    Reply {
        ticket: Ticket,
        reply: Reply,
    },
    /// Send the welcome, from the batch's configuration.
    Admit {
        session: Session,
    },
    /// Send the refusal and close.
    Refuse {
        session: Session,
        failure: Failure,
    },
    /// Send the launch, with the payload from the store filled in.
    Launch {
        session: Session,
        launch: Box<Launch>,
        payload_id: Vec<u8>,
    },
    Order {
        session: Session,
        order: Box<order::Body>,
    },
    /// The job, or the last task of the array, has finished.
    Finished(JobId),
    /// A line for the controller's log.
    Log(String),
}

/// One group commit.
pub struct Batch {
    pub changes: Changes,
    pub effects: Vec<Effect>,
    /// The state once `changes` are on disk. Publish it before the effects.
    pub view: View,
}
