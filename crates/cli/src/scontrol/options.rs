//! scontrol's options and its help.

use std::ffi::OsString;

use drover_getopt::{Opt, Order, Table};

use crate::common::{Console, Result, read_options};
use crate::json::{Style, Syntax};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    All,
    Cluster,
    Details,
    Document(Syntax),
    Future,
    Hide,
    OneLiner,
    Quiet,
    Verbose,
    /// A cluster is in no federation, so every scope is the same.
    Scope,
}

const ABOUT: &str = "\
Shows and changes jobs, nodes and partitions. With no command, it reads one from each line of
standard input. Commands and keys may be abbreviated, and their case does not count.

Commands:
  show job|step|node|partition|licenses|reservation [NAME]
  show config|daemons|aliases|burst
  show bbstat|dwstat [WORD...]     ask the burst buffer back end for its status
  show hostnames [HOSTLIST]        one name a line; the default is this job's nodes
  show hostlist[sorted] NAMES      fold names, or those in /FILE or on standard input (-)
  update JobId=JOBS|JobName=NAME|NodeName=HOSTLIST|PartitionName=NAME KEY=VALUE...
  create PartitionName=NAME KEY=VALUE...
  delete PartitionName=NAME
  hold|uhold|release JOBS|name=NAME
  requeue|requeuehold [incomplete] JOBS
  requeuehold State=SpecialExit JOBS
  suspend|resume|top JOBS
  notify JOB MESSAGE               write to the job's standard error
  wait_job JOB                     return once the job's nodes are ready
  write batch_script JOB [FILE|-]
  listjobs|liststeps [NODE]        list what runs on this machine
  listpids [JOB[.STEP]] [NODE]     list your steps' processes on this machine
  pidinfo PID                      name the job of such a process
  completing                       list jobs that have ended and still hold nodes
  token [lifespan=SECONDS] [username=NAME]
  ping | reconfigure | shutdown | version | help | exit";

const OPTIONS: &[Opt<Key>] = &[
    Opt::flag(Key::All, "all", "include hidden partitions and their jobs").short('a').env(&["SCONTROL_ALL"]),
    Opt::flag(Key::Hide, "hide", "leave them out, as by default"),
    Opt::flag(Key::Details, "details", "add each job's CPUs, memory and devices").short('d'),
    Opt::flag(Key::Future, "future", "include nodes declared FUTURE").short('F').env(&["SCONTROL_FUTURE"]),
    Opt::flag(Key::OneLiner, "oneliner", "put each record on one line").short('o'),
    Opt::flag(Key::Document(Syntax::Json), "json", "write JSON. Unlike Slurm: each version has the shapes of v0.0.45")
        .optionally_taking("VERSION"),
    Opt::flag(Key::Document(Syntax::Yaml), "yaml", "write YAML. Unlike Slurm: each version has the shapes of v0.0.45")
        .optionally_taking("VERSION"),
    Opt::value(Key::Cluster, "clusters", "NAME", "this cluster's name").short('M').env(&["SLURM_CLUSTERS"]),
    Opt::flag(Key::Scope, "local", "this cluster, as without it"),
    Opt::flag(Key::Scope, "federation", "the same as --local, since a cluster is in no federation")
        .aliases(&["sibling"]),
    Opt::flag(Key::Quiet, "quiet", "report a refusal only by the exit code").short('Q'),
    Opt::flag(Key::Verbose, "verbose", "say how many jobs were changed").short('v'),
    Opt::refused("uid", "run scontrol as that user").short('u').taking("USER"),
    Opt::HELP.short('h'),
    Opt::USAGE,
    Opt::VERSION,
];

pub const TABLE: Table<Key> = Table {
    command: "scontrol",
    operands: "[COMMAND...]",
    about: ABOUT,
    order: Order::Permute,
    sections: &[("Options", OPTIONS)],
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Volume {
    Quiet,
    #[default]
    Normal,
    Verbose,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub all: bool,
    pub details: bool,
    pub future: bool,
    pub one_line: bool,
    pub volume: Volume,
    pub document: Option<Style>,
    pub cluster: Option<String>,
}

impl Settings {
    /// Takes an option that has no value. Most of them are also commands.
    pub fn switch(&mut self, key: Key) {
        match key {
            Key::All | Key::Hide => self.all = key == Key::All,
            Key::Details => self.details = true,
            Key::Future => self.future = true,
            Key::OneLiner => self.one_line = true,
            Key::Quiet => self.volume = Volume::Quiet,
            Key::Verbose => self.volume = Volume::Verbose,
            Key::Cluster | Key::Document(_) | Key::Scope => {}
        }
    }
}

/// Returns the settings and the words of the command.
pub fn read(words: Vec<OsString>, console: &mut Console) -> Result<(Settings, Vec<String>)> {
    let (choices, operands) = read_options(&TABLE, words, console)?;
    let mut settings = Settings::default();
    for (key, given) in choices {
        match key {
            Key::Cluster => settings.cluster = Some(given.text().into_owned()).filter(|name| !name.is_empty()),
            Key::Document(syntax) => settings.document = Some(Style::choose(syntax, &given.text(), console)?),
            _ => settings.switch(key),
        }
    }
    Ok((settings, operands.iter().map(|word| word.to_string_lossy().into_owned()).collect()))
}
