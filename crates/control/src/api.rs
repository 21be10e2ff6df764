//! What goes into `control`, and what comes out.

use std::collections::BTreeSet;
use std::sync::Arc;

use drover_config::Config;
use drover_model::{Changes, Failure, Identity, Job, JobId, JobRequest, Payload};
use drover_wire::Hello;
use drover_wire::agent::{Launch, Register, Report, order};
use drover_wire::command::{
    Act, AmendJobs, CreateStep, EditAccounts, EditPartition, Import, Relinquish, Reply, UpdateJobs, UpdateNodes,
    progress,
};

use crate::{Errand, Program, ProgramResult, View};

/// Tells the daemon whom a reply is for.
pub type Ticket = u64;
/// Tells one connection of a node from its next.
pub type Session = u64;

/// Tells one watching command from another.
pub type Attendant = u64;

/// A job or a step that a command follows. A heterogeneous job goes by its leader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Subject {
    pub job: JobId,
    pub step: Option<u32>,
}

impl Subject {
    pub fn of(job: &Job, step: Option<u32>) -> Self {
        Self { job: *job.family().start(), step }
    }
}

/// How a command is connected. Only on the controller's own socket does a closed connection prove that it has gone.
#[derive(Clone, Debug)]
pub enum Route {
    Direct,
    Agent(String),
}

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
    /// The site's plugins have set a priority, a nice value or the like, and the caller has asked for no such thing.
    pub has_site_standing: bool,
    /// Slurm has found room for the job, so the limits on how many may wait are not applied again.
    pub is_migrating: bool,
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
    /// A job without a script, or one of several components. The daemon has set each `kind` and `payload_id`.
    Allocate {
        components: Vec<JobRequest>,
        script: Option<Arc<Payload>>,
        test_only: bool,
    },
    /// The site's plugins have refused the request. A retry of one that was obeyed still gets its first reply.
    Refused(Box<Failure>),
    CreateStep(CreateStep),
    Relinquish(Relinquish),
    Act(Box<Act>),
    UpdateJobs(Box<UpdateJobs>),
    UpdateNodes(UpdateNodes),
    CreateNodes(String),
    DeleteNodes(String),
    EditExclusion(drover_wire::command::Setting),
    EditPartition(EditPartition),
    EditReservation(Box<drover_wire::command::EditReservation>),
    SetTrigger(Box<drover_model::Trigger>),
    ClearTriggers(drover_wire::command::ClearTriggers),
    ResetStatistics,
    /// The daemon has set each request's `payload_id`.
    SetCrontab(drover_model::Crontab, Vec<(JobRequest, Arc<Payload>)>),
    EditAccounts(EditAccounts),
    /// The daemon has read the jobs from the store.
    AmendJobs {
        amend: AmendJobs,
        stored: Vec<Job>,
    },
    Import(Box<Arrivals>),
    /// The daemon has read the files again, having checked that the caller is an administrator.
    Reconfigure(Arc<Config>),
}

/// What has come from Slurm. The daemon has checked that the caller may speak for every user.
#[derive(Debug)]
pub struct Arrivals {
    /// Each request has its `payload_id`.
    pub import: Import,
    /// Whose the waiting job is.
    pub owner: Option<Arc<Caller>>,
    /// Every attempt that the store has under the ids of those jobs.
    pub stored: Vec<Job>,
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
    /// Answers `Effect::RunProgram`.
    ProgramEnded {
        errand: Errand,
        result: ProgramResult,
    },
    BuffersSurveyed(Result<drover_model::BufferSurvey, String>),
    BufferAnswered(drover_model::BufferAnswer),
    /// A command has begun to wait for a job or step.
    Attended {
        subject: Subject,
        attendant: Attendant,
    },
    /// Its connection has closed.
    Deserted {
        subject: Subject,
        attendant: Attendant,
        route: Route,
    },
}

/// To be carried out in order, once the batch's changes are on disk. One for a session that has ended is dropped.
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "a reply is the commonest, and is moved once")]
pub enum Effect {
    Reply {
        ticket: Ticket,
        reply: Box<Reply>,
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
    /// Send the launch, with `variables`, and the payload from the store, filled in.
    Launch {
        session: Session,
        launch: Box<Launch>,
        variables: drover_model::Variables,
        payload_id: Vec<u8>,
    },
    Order {
        session: Session,
        order: Box<order::Body>,
    },
    /// The job, or the last task of the array, has finished, or has only its exit gates left.
    Finished(JobId),
    /// A step of this job, or of one of its components, has ended.
    StepEnded(JobId),
    /// Those who watch should look at the view again, and be given the news if there is any.
    News {
        subject: Subject,
        news: Option<Box<progress::Body>>,
    },
    /// Gets `Event::ProgramEnded`, unless it is stopped. One that is already running is not started again.
    RunProgram {
        errand: Errand,
        program: Box<Program>,
    },
    StopProgram(Errand),
    Buffer(crate::BufferCall),
    Notice(Notice),
    /// For `drover events`.
    Change(Box<drover_wire::command::Change>),
    /// A line for the controller's log.
    Log(String),
}

/// For the site's own programs and files.
#[derive(Debug)]
pub enum Notice {
    Finished(Arc<drover_model::Job>),
    /// `kind` is a word of `--mail-type`.
    Mail {
        job: Arc<drover_model::Job>,
        kind: &'static str,
    },
    Trigger(Box<drover_model::Trigger>),
}

/// One group commit.
pub struct Batch {
    pub changes: Changes,
    pub effects: Vec<Effect>,
    /// The state once `changes` are on disk. Publish it before the effects.
    pub view: View,
}

impl Event {
    /// Whether handling it may cost in proportion to the queue or to the site.
    pub fn may_take_long(&self) -> bool {
        use Command::{Allocate, CreateStep, Refused, Relinquish, Submit};
        let Self::Command { command, .. } = self else { return false };
        !matches!(command, Submit { .. } | Allocate { .. } | CreateStep(_) | Relinquish(_) | Refused(_))
    }
}
