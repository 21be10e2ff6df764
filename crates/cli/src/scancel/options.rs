//! The options of `scancel`, and the request that they add up to.

use std::ffi::OsString;

use drover_getopt::{Opt, Order, Table};
use drover_model::text::signal;
use drover_model::{JobFilter, JobRef, JobState};
use drover_wire::command::{Act, Action, SignalScope};

use crate::common::{Choice, Error, Result, uid_named};
use crate::job_options::read_hosts;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Account,
    Batch,
    Clusters,
    Full,
    /// It asks for what Drover does anyway.
    Hurry,
    Implied,
    Interactive,
    Me,
    Name,
    Nodes,
    Partition,
    Qos,
    Quiet,
    Reservation,
    Signal,
    State,
    User,
    Verbose,
    Wckey,
}

pub const TABLE: Table<Key> = Table {
    command: "scancel",
    operands: "[JOB[_TASKS][.STEP]...]",
    about: "Cancels or signals the jobs that match all of the ids and filters given.",
    order: Order::Permute,
    sections: &[("Filters", FILTERS), ("Signals", SIGNALS), ("General", GENERAL)],
};

const FILTERS: &[Opt<Key>] = &[
    Opt::value(Key::Account, "account", "NAME", "jobs charged to this account").short('A').env(&["SCANCEL_ACCOUNT"]),
    Opt::flag(Key::Me, "me", "your own jobs"),
    Opt::value(Key::Name, "name", "NAME", "jobs of this name").short('n').aliases(&["jobname"]).env(&["SCANCEL_NAME"]),
    Opt::value(Key::Nodes, "nodelist", "NODES", "jobs on any of these nodes, or those in this file").short('w'),
    Opt::value(Key::Partition, "partition", "NAME", "jobs in this partition").short('p').env(&["SCANCEL_PARTITION"]),
    Opt::value(Key::Qos, "qos", "NAME", "jobs of this quality of service").short('q').env(&["SCANCEL_QOS"]),
    Opt::value(Key::Reservation, "reservation", "NAME", "jobs in this reservation").short('R'),
    Opt::value(Key::State, "state", "STATE", "PENDING, RUNNING or SUSPENDED jobs").short('t').env(&["SCANCEL_STATE"]),
    Opt::value(Key::User, "user", "USER", "this user's jobs").short('u').env(&["SCANCEL_USER"]),
    Opt::value(Key::Wckey, "wckey", "KEY", "jobs with this workload key").env(&["SCANCEL_WCKEY"]),
];

const SIGNALS: &[Opt<Key>] = &[
    Opt::value(Key::Signal, "signal", "SIGNAL", "send this to the job's steps, and do not cancel it").short('s'),
    Opt::flag(Key::Batch, "batch", "send it to the script alone").short('b').env(&["SCANCEL_BATCH"]),
    Opt::flag(Key::Full, "full", "send it to the script, its children and the steps").short('f').env(&["SCANCEL_FULL"]),
];

const GENERAL: &[Opt<Key>] = &[
    Opt::flag(Key::Interactive, "interactive", "ask about each job").short('i').env(&["SCANCEL_INTERACTIVE"]),
    Opt::value(Key::Clusters, "clusters", "NAME", "the cluster, which must be this one")
        .short('M')
        .aliases(&["cluster"])
        .env(&["SLURM_CLUSTERS"]),
    Opt::flag(Key::Implied, "ctld", "go through the controller, as every request does").env(&["SCANCEL_CTLD"]),
    Opt::flag(Key::Hurry, "hurry", "discard burst buffers without staging them out").short('H').env(&["SCANCEL_HURRY"]),
    Opt::flag(Key::Quiet, "quiet", "say nothing of jobs that have already ended").short('Q'),
    Opt::flag(Key::Verbose, "verbose", "say what is done").short('v').env(&["SCANCEL_VERBOSE"]),
    Opt::ignored("cron", "recurring jobs are cancelled like any other").short('c').env(&["SCANCEL_CRON"]),
    Opt::refused("sibling", "Drover has no federations; leave it out to cancel the job itself").taking("CLUSTER"),
    Opt::HELP,
    Opt::USAGE,
    Opt::VERSION,
];

#[derive(Debug, Default)]
pub struct Options {
    pub filter: JobFilter,
    pub signal: Option<u32>,
    scope: SignalScope,
    pub clusters: Option<String>,
    hurry: bool,
    pub interactive: bool,
    pub quiet: bool,
    pub verbose: bool,
}

impl Options {
    pub fn read(choices: &[Choice<Key>], operands: &[OsString]) -> Result<Self> {
        let mut options = Self::default();
        for (key, given) in choices {
            options.apply(*key, given.text().into_owned())?;
        }
        for word in operands {
            options.filter.jobs.extend(parse_ids(&word.to_string_lossy())?);
        }
        if options.quiet && options.verbose {
            return Err(Error::new("don't specify both --verbose (-v) and --quiet (-Q)", ""));
        }
        if options.filter == JobFilter::default() {
            return Err(Error::new("No job identification provided", "give job ids, or a filter such as --me"));
        }
        Ok(options)
    }

    fn apply(&mut self, key: Key, text: String) -> Result {
        let filter = &mut self.filter;
        match key {
            Key::Account => filter.accounts = vec![text],
            Key::Name => filter.names = vec![text],
            Key::Partition => filter.partitions = text.split(',').map(str::to_owned).collect(),
            Key::Qos => filter.qos = vec![text],
            Key::Reservation => filter.reservations = vec![text],
            Key::Wckey => filter.wckeys = vec![text],
            Key::Nodes => filter.nodes = parse_nodes(&text)?,
            Key::State => {
                filter.states = text.split(',').map(|name| parse_state(name).map(Into::into)).collect::<Result<_>>()?
            }
            Key::Me => filter.uids = vec![drover_sys::users::own_uid()],
            Key::User => {
                let unknown =
                    || Error::new(format_args!("Invalid user name: {text}"), "give one user's name or number");
                filter.uids = vec![uid_named(&text).ok_or_else(unknown)?];
            }
            Key::Signal => {
                let unknown = |why| Error::new(format_args!("Unknown job signal: {text}"), why).bare();
                self.signal = Some(signal::parse(&text).map_err(unknown)?);
            }
            Key::Batch => self.scope = self.scope.max(SignalScope::Script),
            Key::Full => self.scope = SignalScope::Everything,
            Key::Clusters => self.clusters = Some(text).filter(|list| !list.is_empty()),
            Key::Hurry => self.hurry = true,
            Key::Interactive => self.interactive = true,
            Key::Quiet => self.quiet = true,
            Key::Verbose => self.verbose = true,
            Key::Implied => {}
        }
        Ok(())
    }

    /// KILL cancels the job, as it does in Slurm, unless it is meant for the script alone.
    pub fn cancels(&self) -> bool {
        self.signal.is_none_or(|signal| signal == signal::KILL && self.scope != SignalScope::Script)
    }

    pub fn act(&self, jobs: Vec<JobRef>) -> Act {
        Act {
            action: if self.cancels() { Action::Cancel } else { Action::Signal }.into(),
            filter: Some(JobFilter { jobs, ..self.filter.clone() }),
            signal: self.signal.unwrap_or_default(),
            scope: self.scope.into(),
            hurry: self.hurry,
            ..Act::default()
        }
    }
}

/// An empty list must be an error: it would leave the other filters to match every job.
fn parse_ids(word: &str) -> Result<Vec<JobRef>> {
    let invalid = |why: &str| Error::new(format_args!("Invalid job id {word}"), why);
    let ids = JobRef::parse_list(word).map_err(|failure| invalid(&failure.detail))?;
    if ids.is_empty() || ids.iter().any(|job| job.id == 0) {
        return Err(invalid("ids count from 1; was the variable that holds it set?"));
    }
    Ok(ids)
}

fn parse_nodes(text: &str) -> Result<Vec<String>> {
    let invalid = |why: String| Error::new(format_args!("Invalid node name specified: {text}"), why);
    let nodes = drover_hostlist::expand(&read_hosts(text)?).map_err(|error| invalid(error.to_string()))?;
    if nodes.is_empty() { Err(invalid("the list is empty".to_owned())) } else { Ok(nodes) }
}

fn parse_state(text: &str) -> Result<JobState> {
    JobState::named(text).filter(|state| !state.has_ended() || *state == JobState::StageOut).ok_or_else(|| {
        Error::new(format_args!("Invalid job state specified: {text}"), "write PENDING, RUNNING or SUSPENDED").bare()
    })
}
