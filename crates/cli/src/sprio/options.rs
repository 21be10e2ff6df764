//! sprio's options.

use std::ffi::OsString;

use drover_getopt::{Opt, Order, Table};
use drover_model::{JobFilter, JobRef};

use crate::common::{Console, Error, Result, read_options, uid_named};
use crate::json::Syntax;
use crate::table::{Report, ReportKey, split_list};

#[derive(Clone, Copy, Debug)]
enum Key {
    Report(ReportKey),
    Jobs,
    Users,
    Partitions,
    Long,
    Normalized,
    Weights,
    Sibling,
    /// It asks for what sprio always does.
    AsAlways,
}

#[rustfmt::skip]
const TABLE: Table<Key> = Table {
    command: "sprio",
    operands: "",
    about: "Lists the factors that make up the priorities of waiting jobs.",
    order: Order::Permute,
    sections: &[
        ("Which jobs", &[
            Opt::flag(Key::Jobs, "jobs", "these jobs").short('j').optionally_taking("IDS"),
            Opt::value(Key::Users, "user", "USERS", "of these users").short('u').aliases(&["users"]),
            Opt::value(Key::Partitions, "partition", "NAMES", "in these partitions").short('p'),
            Opt::value(Key::Report(ReportKey::Clusters), "clusters", "NAME", "check that this is the cluster named").short('M').env(&["SLURM_CLUSTERS"]),
            Opt::flag(Key::AsAlways, "local", "of this cluster alone, as always"),
            Opt::flag(Key::AsAlways, "federation", "the same, since there is no federation"),
            Opt::flag(Key::Sibling, "sibling", "the same, with a column for the cluster").env(&["SPRIO_SIBLING"]),
        ]),
        ("How they are shown", &[
            Opt::flag(Key::Long, "long", "every factor, whatever its weight").short('l'),
            Opt::flag(Key::Normalized, "norm", "the factors before they are weighted").short('n'),
            Opt::flag(Key::Weights, "weights", "the weights in place of the jobs").short('w'),
            Opt::value(Key::Report(ReportKey::Letters), "format", "FORMAT", "columns, each as %[.][WIDTH]LETTER").short('o').env(&["SPRIO_FORMAT"]),
            Opt::value(Key::Report(ReportKey::Sort), "sort", "LETTERS", "the order; by id unless given").short('S'),
            Opt::flag(Key::Report(ReportKey::NoHeader), "noheader", "leave out the header").short('h'),
            Opt::flag(Key::Report(ReportKey::Structured(Syntax::Json)), "json", "print JSON. Unlike Slurm: each version has the shapes of v0.0.45").optionally_taking("PARSER"),
            Opt::flag(Key::Report(ReportKey::Structured(Syntax::Yaml)), "yaml", "print YAML. Unlike Slurm: each version has the shapes of v0.0.45").optionally_taking("PARSER"),
            Opt::flag(Key::Report(ReportKey::Verbose), "verbose", "say which cluster is asked, and when").short('v'),
        ]),
        ("Help", &[
            Opt::flag(Key::Report(ReportKey::ListLetters), "helpformat", "list the letters for -o and -S"),
            Opt::HELP,
            Opt::USAGE,
            Opt::VERSION,
        ]),
    ],
};

#[derive(Debug, Default)]
pub struct Options {
    pub report: Report,
    pub filter: JobFilter,
    pub is_long: bool,
    pub is_normalized: bool,
    pub shows_weights: bool,
    pub shows_cluster: bool,
}

impl Options {
    pub fn read(words: Vec<OsString>, console: &mut Console) -> Result<Self> {
        let (choices, operands) = read_options(&TABLE, words, console)?;
        let (mut options, mut ids) = (Self::default(), None);
        for (key, given) in choices {
            let text = given.text();
            match key {
                Key::Report(key) => options.report.choose(key, &given, console)?,
                Key::Jobs => ids = Some(text.into_owned()),
                Key::Users => options.filter.uids = split_list(&text).map(uid).collect::<Result<_>>()?,
                Key::Partitions => options.filter.partitions = split_list(&text).map(str::to_owned).collect(),
                Key::Long => options.is_long = true,
                Key::Normalized => options.is_normalized = true,
                Key::Weights => options.shows_weights = true,
                Key::Sibling => options.shows_cluster = true,
                Key::AsAlways => {}
            }
        }
        // The value of -j is optional, so after a space it comes as an operand.
        for operand in operands.iter().map(|operand| operand.to_string_lossy()) {
            match &mut ids {
                Some(ids) if ids.is_empty() => ids.push_str(&operand),
                _ => return Err(Error::new(format_args!("Unrecognized option: {operand}"), "name jobs with -j")),
            }
        }
        let ids = ids.unwrap_or_default();
        let invalid = |failure| Error::from(failure).explained(format_args!("{ids:?} is not a list such as 7,8_2"));
        options.filter.jobs = JobRef::parse_list(&ids).map_err(invalid)?;
        Ok(options)
    }
}

fn uid(name: &str) -> Result<u32> {
    uid_named(name).ok_or_else(|| Error::new(format_args!("Invalid user: {name}"), "give a user's name or number"))
}
