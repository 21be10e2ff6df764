//! The command line of `drover` itself.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use drover_cli::COMMANDS;
use drover_client::Client;
use drover_model::{Edition, JobRef};
use drover_wire::ClusterDir;

/// A workload manager that runs Slurm's commands, scripts and configuration.
#[derive(Parser)]
#[command(name = "drover", version, after_help = slurm_commands())]
pub struct Arguments {
    /// The cluster's directory [default: $DROVER_DIR, or else ~/.local/state/drover]
    #[arg(long, global = true)]
    pub dir: Option<PathBuf>,
    /// Print the result as JSON, with times in Unix seconds
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a batch script and follow its output, starting a private cluster if there is none
    Run {
        /// Any options for sbatch, then the script and its arguments
        #[arg(value_name = "SCRIPT", required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        words: Vec<OsString>,
    },
    /// Start those of this machine's daemons that are not running
    Up {
        /// A slurm.conf, which is read in place and remembered [default: a private cluster of this machine]
        #[arg(long, value_name = "FILE")]
        config: Option<PathBuf>,
    },
    /// Print the shell exports that put the cluster's commands on PATH
    Env,
    /// Stop this machine's daemons
    Down,
    /// Check, back up, and restart the cluster's daemons onto this binary, while jobs go on
    Upgrade(crate::upkeep::upgrade::Upgrade),
    /// Copy the store and the certificate authority, while the controller runs
    Backup {
        /// A folder that does not exist yet [default: a new one in DIR/backups]
        folder: Option<PathBuf>,
    },
    /// Put a backup in place of the store, while jobs go on
    Restore(crate::upkeep::backup::Restoration),
    /// Bring accounts, usage, history, reservations and waiting jobs over from a live Slurm
    Migrate(crate::migrate::Migration),
    /// Say what a job waits for, or what it died of
    Why { job: JobRef },
    /// List everything that happened to a job, with times
    History { job: JobRef },
    /// Print a link that opens the dashboard, signed in as you
    Dashboard,
    /// Show what a job has written, from whichever node has it
    Logs(crate::watch::logs::Reading),
    /// Say what a job, an array or a user asked for and used, and what would have fitted
    Efficiency(crate::watch::efficiency::Subject),
    /// Watch the nodes and the queue
    Top(crate::watch::top::Watching),
    /// List what has lately happened to jobs and nodes, or follow it
    Events(crate::watch::events::Listening),
    /// Wait until jobs have ended, and exit with the worst of their codes
    Wait(crate::watch::wait::Waiting),
    /// Say what is wrong with the cluster, and exit 1 if anything is
    Doctor,
    /// List the editions of the rules for job steps, or report what another would change
    Editions {
        #[command(subcommand)]
        action: Option<Editions>,
    },
    /// Read a slurm.conf and say what becomes of each setting, without starting anything
    Check { file: PathBuf },
    /// Replay a trace, or this cluster's history, through the scheduler, and print the waits
    Simulate(crate::upkeep::simulate::Simulation),
    /// Look after the store that holds the queue and the history
    Store {
        #[command(subcommand)]
        action: Store,
    },
    /// Print the command with which another machine can join
    Invite(crate::machine::join::Invitation),
    /// Stop accepting the certificates of these machines, and end their connections
    Revoke {
        #[arg(value_name = "HOSTLIST")]
        nodes: String,
    },
    /// Make this machine a node of a cluster, and start its agent
    Join {
        /// As `drover invite` printed it, or - to read it from standard input
        token: String,
        /// Its NodeName; one that the configuration lacks makes a login node [default: the short host name]
        #[arg(long, value_name = "NAME")]
        node: Option<String>,
    },
    /// For pam_exec: admit a login only with a job on this node, and have it join that job
    Pam(crate::machine::pam::Hook),
    /// Run the controller in the foreground
    Controller {
        /// As for `up`
        #[arg(long, value_name = "FILE")]
        config: Option<PathBuf>,
        /// Leave the caller's session and descriptors behind, as `up` asks
        #[arg(long, hide = true)]
        detach: bool,
    },
    /// Run a node's agent in the foreground
    Agent {
        /// Its NodeName
        #[arg(long, value_name = "NAME")]
        node: String,
        /// The node has just booted
        #[arg(short, long)]
        booted: bool,
        /// An earlier release has become this one. Every later release must accept this
        #[arg(long, hide = true)]
        restarted: bool,
        /// Join as a dynamic node, which slurm.conf does not declare
        #[arg(short = 'Z', long)]
        dynamic: bool,
        /// What the dynamic node has, as on a NodeName line [default: the machine's CPUs and memory]
        #[arg(long, value_name = "KEYS", requires = "dynamic")]
        conf: Option<String>,
        #[arg(long, hide = true)]
        detach: bool,
    },
}

#[derive(Subcommand)]
pub enum Store {
    /// Carry it to where StateStore now says, under running jobs
    Move {
        /// The PostgreSQL database in which it is now [default: the SQLite file]
        #[arg(long, value_name = "URL")]
        from: Option<String>,
    },
}

#[derive(Subcommand)]
pub enum Editions {
    /// List your scripts whose steps would get something else; for an administrator, everyone's
    Report {
        /// The edition to which the cluster might move
        #[arg(long, value_name = "EDITION")]
        to: Edition,
        /// Also those that have their edition from a #DROVER line, DROVER_EDITION or a partition
        #[arg(long)]
        all: bool,
    },
}

impl Arguments {
    /// The directory of the daemons to start or stop. It is absolute, since they do not stay where they were started.
    pub fn directory(&self) -> Result<ClusterDir> {
        let named = self.dir.clone().map(ClusterDir::new).or_else(ClusterDir::from_environment);
        let dir = named.or_else(|| ClusterDir::of_user(std::env::home_dir));
        let dir = dir.context("you have no home directory to keep a cluster in; name a directory with --dir")?;
        Ok(ClusterDir::new(std::path::absolute(dir.root())?))
    }

    /// The cluster to ask, found as the Slurm commands find it.
    pub fn client(&self) -> Result<Client> {
        Ok(if self.dir.is_some() { Client::at(self.directory()?) } else { Client::find()? })
    }
}

fn slurm_commands() -> String {
    let names: Vec<&str> = COMMANDS.iter().chain([&drover_rest::COMMAND]).map(|(name, _)| *name).collect();
    format!("Slurm's commands, as `drover NAME` or by their own names after `drover env`:\n  {}", names.join(", "))
}
