//! sinfo's options.

use std::collections::HashSet;
use std::ffi::OsString;

use drover_getopt::{Opt, Order, Table};

use super::states::StateFilter;
use crate::common::{Console, Error, Result, read_options};
use crate::json::Syntax;
use crate::table::{Report, ReportKey, split_list};

#[derive(Clone, Copy, Debug)]
enum Key {
    Report(ReportKey),
    Partitions,
    Nodes,
    States,
    Hidden(bool),
    Dead,
    Responding,
    Future,
    Exact,
    PerNode,
    Summary,
    Reasons,
    Reservations,
    ListStates,
    /// It asks for what sinfo always does.
    AsAlways,
}

#[rustfmt::skip]
const TABLE: Table<Key> = Table {
    command: "sinfo",
    operands: "",
    about: "Lists partitions and the states of their nodes.",
    order: Order::Permute,
    sections: &[
        ("Which nodes", &[
            Opt::value(Key::Partitions, "partition", "NAMES", "in these partitions").short('p').env(&["SINFO_PARTITION"]),
            Opt::value(Key::Nodes, "nodes", "HOSTLIST", "these nodes").short('n'),
            Opt::value(Key::States, "states", "STATES", "in any of A,B or all of A+B; ~A is not A").short('t'),
            Opt::flag(Key::Dead, "dead", "that do not respond").short('d'),
            Opt::flag(Key::Responding, "responding", "that respond").short('r'),
            Opt::flag(Key::Future, "future", "also those that are declared for later").short('F').env(&["SINFO_FUTURE"]),
            Opt::flag(Key::Hidden(true), "all", "also those in partitions that are hidden from you").short('a').env(&["SINFO_ALL"]),
            Opt::flag(Key::Hidden(false), "hide", "leave those out, which is the default"),
            Opt::value(Key::Report(ReportKey::Clusters), "clusters", "NAMES", "check that this is the cluster named").short('M').env(&["SLURM_CLUSTERS"]),
            Opt::flag(Key::AsAlways, "local", "of this cluster alone, as always"),
            Opt::flag(Key::AsAlways, "federation", "the same, since there is no federation"),
        ]),
        ("How they are shown", &[
            Opt::flag(Key::PerNode, "Node", "a line for each node in each partition").short('N'),
            Opt::flag(Key::Summary, "summarize", "a line for each partition").short('s'),
            Opt::flag(Key::Reasons, "list-reasons", "why nodes are out of service").short('R'),
            Opt::flag(Key::Reservations, "reservation", "list reservations instead").short('T'),
            Opt::flag(Key::Report(ReportKey::Long), "long", "more columns, after the date").short('l'),
            Opt::value(Key::Report(ReportKey::Letters), "format", "FORMAT", "columns, each as %[.][WIDTH]LETTER").short('o').env(&["SINFO_FORMAT"]),
            Opt::value(Key::Report(ReportKey::Names), "Format", "FIELDS", "columns, each as NAME[:[.][WIDTH][SUFFIX]]").short('O'),
            Opt::value(Key::Report(ReportKey::Sort), "sort", "LETTERS", "the order; #P,-t unless given").short('S').env(&["SINFO_SORT"]),
            Opt::flag(Key::Exact, "exact", "keep nodes apart whose sizes differ").short('e'),
            Opt::flag(Key::Report(ReportKey::NoHeader), "noheader", "leave out the header").short('h'),
            Opt::flag(Key::AsAlways, "noconvert", "keep sizes in megabytes, as always"),
            Opt::value(Key::Report(ReportKey::Iterate), "iterate", "SECONDS", "list again at this interval").short('i'),
            Opt::flag(Key::Report(ReportKey::Structured(Syntax::Json)), "json", "print JSON. Unlike Slurm: each version has the shapes of v0.0.45").optionally_taking("PARSER"),
            Opt::flag(Key::Report(ReportKey::Structured(Syntax::Yaml)), "yaml", "print YAML. Unlike Slurm: each version has the shapes of v0.0.45").optionally_taking("PARSER"),
            Opt::flag(Key::Report(ReportKey::Verbose), "verbose", "say which cluster is asked, and when").short('v'),
        ]),
        ("Help", &[
            Opt::flag(Key::Report(ReportKey::ListLetters), "helpformat", "list the letters for -o and -S"),
            Opt::flag(Key::Report(ReportKey::ListNames), "helpFormat", "list the names for -O"),
            Opt::flag(Key::ListStates, "helpstate", "list the states for -t"),
            Opt::HELP,
            Opt::USAGE,
            Opt::VERSION,
        ]),
    ],
};

#[derive(Debug, Default)]
pub struct Options {
    pub report: Report,
    pub partitions: Option<Vec<String>>,
    pub nodes: Option<HashSet<String>>,
    pub states: Option<StateFilter>,
    pub only_dead: bool,
    pub only_responding: bool,
    pub shows_future: bool,
    pub shows_hidden: bool,
    pub is_exact: bool,
    pub is_per_node: bool,
    pub is_summary: bool,
    pub lists_reasons: bool,
    pub lists_reservations: bool,
}

impl Options {
    pub fn read(words: Vec<OsString>, console: &mut Console) -> Result<Self> {
        let (choices, operands) = read_options(&TABLE, words, console)?;
        let mut options = Self::default();
        for (key, given) in choices {
            let text = given.text();
            match key {
                Key::Report(key) => options.report.choose(key, &given, console)?,
                Key::Partitions if text.is_empty() && given.variable.is_some() => {}
                Key::Partitions => options.partitions = Some(split_list(&text).map(str::to_owned).collect()),
                Key::Nodes => {
                    let invalid = |why| Error::new(format_args!("'{text}' invalid entry for --nodes"), why);
                    options.nodes = Some(drover_hostlist::expand(&text).map_err(invalid)?.into_iter().collect());
                }
                Key::States => options.states = Some(StateFilter::new(&text)?),
                Key::Hidden(is_shown) => options.shows_hidden = is_shown,
                Key::Dead => options.only_dead = true,
                Key::Responding => options.only_responding = true,
                Key::Future => options.shows_future = true,
                Key::Exact => options.is_exact = true,
                Key::PerNode => options.is_per_node = true,
                Key::Summary => options.is_summary = true,
                Key::Reasons => options.lists_reasons = true,
                Key::Reservations => options.lists_reservations = true,
                Key::AsAlways => {}
                Key::ListStates => {
                    StateFilter::names().for_each(|name| writeln!(console, "{name}"));
                    return Err(Error::exit(0));
                }
            }
        }
        for operand in operands {
            console.warn(format_args!("{operand:?} has no effect: name nodes with -n and partitions with -p"));
        }
        if options.lists_reasons && options.states.is_none() {
            options.states = Some(StateFilter::new("down,drain,fail")?);
        }
        Ok(options)
    }
}
