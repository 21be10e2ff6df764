//! sreport's options.

use std::ffi::OsString;

use drover_getopt::{Opt, Order, Table};

use crate::common::{Console, Error, Result, read_options};
use crate::report_table::Style;
use crate::scontrol::words::{self, Keyword};

#[derive(Clone, Copy)]
pub enum Key {
    Clusters,
    NoHeader,
    Parsable(bool),
    Sort,
    Unit,
    Tres,
    Implied,
}

pub const TABLE: Table<Key> = Table {
    command: "sreport",
    operands: "cluster|job|reservation|user REPORT [KEY=VALUE...]",
    about: "Reports usage over a period, by default yesterday. It is current to the second.",
    order: Order::Permute,
    sections: &[(
        "Options",
        &[
            Opt::flag(Key::Implied, "all_clusters", "every cluster, of which there is one").short('a'),
            Opt::value(Key::Clusters, "cluster", "NAME", "this cluster").short('M').env(&["SREPORT_CLUSTER"]),
            Opt::flag(Key::Implied, "local", "only this cluster"),
            Opt::flag(Key::Implied, "federation", "every cluster of the federation, which is this one"),
            Opt::flag(Key::NoHeader, "noheader", "print no title and no heading").short('n'),
            Opt::flag(Key::Parsable(true), "parsable", "end each field with |").short('p'),
            Opt::flag(Key::Parsable(false), "parsable2", "separate fields with |").short('P'),
            Opt::flag(Key::Implied, "quiet", "print only the report and errors").short('Q'),
            Opt::value(Key::Sort, "sort", "name|time", "the order of users").short('s'),
            Opt::value(Key::Unit, "time", "UNIT", "seconds, minutes, hours, percent, secper, minper or hourper")
                .short('t'),
            Opt::value(Key::Tres, "tres", "NAMES", "the resources to report, or ALL").short('T').env(&["SREPORT_TRES"]),
            Opt::ignored("verbose", "there is nothing more to tell").short('v'),
            Opt::HELP.short('h'),
            Opt::USAGE,
            Opt::VERSION,
        ],
    )],
};

/// How many seconds are one, if time is shown, and whether the share of the total is.
#[derive(Clone, Copy)]
pub struct Unit {
    pub seconds: Option<u64>,
    pub has_percent: bool,
    pub name: &'static str,
}

const fn unit(seconds: Option<u64>, has_percent: bool, name: &'static str) -> Unit {
    Unit { seconds, has_percent, name }
}

const MINUTES: Unit = unit(Some(60), false, "Minutes");
const UNITS: &[Keyword<Unit>] = &[
    ("Seconds", 1, unit(Some(1), false, "Seconds")),
    ("Minutes", 1, MINUTES),
    ("Hours", 1, unit(Some(3600), false, "Hours")),
    ("Percent", 1, unit(None, true, "Percentage of Total")),
    ("SecPer", 4, unit(Some(1), true, "Seconds/Percentage of Total")),
    ("MinPer", 4, unit(Some(60), true, "Minutes/Percentage of Total")),
    ("HourPer", 5, unit(Some(3600), true, "Hours/Percentage of Total")),
];

pub struct Options {
    pub clusters: Option<String>,
    pub has_header: bool,
    pub style: Style,
    pub sorts_by_name: bool,
    pub unit: Unit,
    pub tres: Option<String>,
}

pub fn read(words: Vec<OsString>, console: &mut Console) -> Result<(Options, Vec<String>)> {
    let (choices, operands) = read_options(&TABLE, words, console)?;
    let mut options = Options {
        clusters: None,
        has_header: true,
        style: Style::Fixed,
        sorts_by_name: false,
        unit: MINUTES,
        tres: None,
    };
    for (key, given) in choices {
        let text = given.text().to_string();
        match key {
            Key::Clusters => options.clusters = Some(text),
            Key::NoHeader => options.has_header = false,
            Key::Parsable(trailing) => options.style = Style::Parsable { delimiter: "|".to_owned(), trailing },
            Key::Sort => options.sorts_by_name = choose(&[("Name", 1, true), ("Time", 1, false)], "sort", &text)?,
            Key::Unit => options.unit = choose(UNITS, "time", &text)?,
            Key::Tres => options.tres = Some(text),
            Key::Implied => {}
        }
    }
    Ok((options, operands.iter().map(|word| word.to_string_lossy().into_owned()).collect()))
}

fn choose<T: Copy>(choices: &[Keyword<T>], kind: &str, text: &str) -> Result<T> {
    let unknown = || Error::new(format_args!("unknown {kind} format {text}"), words::advice(choices, text));
    words::find(choices, text).map(|(.., choice)| *choice).ok_or_else(unknown)
}

impl Options {
    pub fn chosen_tres(&self, known: &[String]) -> Result<Vec<String>> {
        let named = self.tres.as_deref().unwrap_or("cpu").to_lowercase();
        let is_named = |name: &&String| named.split(',').any(|it| it == "all" || it == *name);
        match named.split(',').find(|name| *name != "all" && !known.iter().any(|it| it == name)) {
            Some(name) => Err(Error::new(
                format_args!("No valid TRES given: {name}"),
                format_args!("there are {}", known.join(", ")),
            )),
            None => Ok(known.iter().filter(is_named).cloned().collect()),
        }
    }
}
