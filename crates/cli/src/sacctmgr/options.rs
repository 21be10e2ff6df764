//! sacctmgr's options and its help.

use std::ffi::OsString;

use drover_getopt::{Opt, Order, Table};

use crate::common::{Console, Result, read_options};
use crate::json::{self, Syntax};
use crate::report_table::Style;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Associations,
    Document(Syntax),
    Immediate,
    NoHeader,
    Parsable { trailing: bool },
    Quiet,
    ReadOnly,
    Verbose,
}

const ABOUT: &str = "\
Shows and changes accounts, users, associations and QOS. With no command, it reads one from each
line of standard input. Words may be abbreviated, and their case does not count.

Commands:
  add account NAME,... [Parent=ACCOUNT] [KEY=VALUE...]
  add user NAME,... Account=NAME,... [Partition=NAME,...] [KEY=VALUE...]
  add coordinator Account=NAME,... Names=USER,...
  add qos NAME,... [KEY=VALUE...]
  modify account|cluster|job|qos|user [where] CONDITION... set KEY=VALUE...
  delete account|coordinator|qos|user|wckey [where] CONDITION...
  show ENTITY [CONDITION...] [format=FIELD[%WIDTH],...]
      account, association, cluster, configuration, event, problem, qos,
      runawayjobs, transaction, tres, user or wckey
  dump CLUSTER [File=FILE]
  load FILE [Cluster=NAME] [clean]
  ping | reconfigure | version | help | exit

Keys of associations and of QOS (-1 clears one):
  GrpJobs GrpJobsAccrue GrpSubmitJobs GrpTRES GrpTRESMins GrpTRESRunMins GrpWall MaxJobs
  MaxJobsAccrue MaxSubmitJobs MaxTRES MaxTRESMins MaxTRESPerNode MaxWall MinPrioThreshold Priority
Of associations:  Comment DefaultQOS Fairshare QOS
Of accounts:      Description Flags Organization Parent RawUsage
Of users:         AdminLevel DefaultAccount DefaultWCKey NewName RawUsage WCKeys
Of QOS:           Description Flags GraceTime LimitFactor MinTRES Preempt PreemptExemptTime
                  PreemptMode RawUsage UsageFactor UsageThreshold, and with PerUser or PerAccount:
                  MaxJobs MaxJobsAccrue MaxSubmitJobs MaxTRES MaxTRESRunMins";

const OPTIONS: &[Opt<Key>] = &[
    Opt::flag(Key::Associations, "associations", "list each user's or account's associations too").short('s'),
    Opt::flag(Key::Immediate, "immediate", "make changes without asking").short('i'),
    Opt::flag(Key::ReadOnly, "readonly", "refuse every change").short('r'),
    Opt::flag(Key::NoHeader, "noheader", "leave out the heading").short('n'),
    Opt::flag(Key::Parsable { trailing: true }, "parsable", "end each field with |").short('p'),
    Opt::flag(Key::Parsable { trailing: false }, "parsable2", "put | between fields").short('P'),
    Opt::flag(Key::Document(Syntax::Json), "json", "write JSON. Unlike Slurm: each version has the shapes of v0.0.45")
        .optionally_taking("VERSION"),
    Opt::flag(Key::Document(Syntax::Yaml), "yaml", "write YAML. Unlike Slurm: each version has the shapes of v0.0.45")
        .optionally_taking("VERSION"),
    Opt::flag(Key::Quiet, "quiet", "with -i, do not list what was changed").short('Q'),
    Opt::flag(Key::Verbose, "verbose", "list it, as by default").short('v'),
    Opt::HELP.short('h'),
    Opt::USAGE,
    Opt::VERSION,
];

pub const TABLE: Table<Key> = Table {
    command: "sacctmgr",
    operands: "[COMMAND...]",
    about: ABOUT,
    order: Order::Permute,
    sections: &[("Options", OPTIONS)],
};

#[derive(Clone, Debug)]
pub struct Settings {
    pub with_associations: bool,
    pub immediate: bool,
    pub read_only: bool,
    pub quiet: bool,
    pub heading: bool,
    pub style: Style,
    pub document: Option<json::Style>,
}

impl Settings {
    /// Takes an option that has no value. Some of them are also commands.
    pub fn switch(&mut self, key: Key) {
        match key {
            Key::Associations => self.with_associations = true,
            Key::Immediate => self.immediate = true,
            Key::NoHeader => self.heading = false,
            Key::Parsable { trailing } => self.style = Style::Parsable { delimiter: "|".to_owned(), trailing },
            Key::Quiet | Key::Verbose => self.quiet = key == Key::Quiet,
            Key::ReadOnly => self.read_only = true,
            Key::Document(_) => {}
        }
    }
}

/// Returns the settings and the words of the command.
pub fn read(words: Vec<OsString>, console: &mut Console) -> Result<(Settings, Vec<String>)> {
    let (choices, operands) = read_options(&TABLE, words, console)?;
    let mut settings = Settings {
        with_associations: false,
        immediate: false,
        read_only: false,
        quiet: false,
        heading: true,
        style: Style::Fixed,
        document: None,
    };
    for (key, given) in choices {
        match key {
            Key::Document(syntax) => settings.document = Some(json::Style::choose(syntax, &given.text(), console)?),
            _ => settings.switch(key),
        }
    }
    Ok((settings, operands.iter().map(|word| word.to_string_lossy().into_owned()).collect()))
}
