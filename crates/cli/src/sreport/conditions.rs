//! The words after a report's name.

use drover_model::Timestamp;
use drover_model::text::time::Direction;
use drover_wire::command::UsageGroup;

use crate::common::{Clock, Error, Result};
use crate::scontrol::words::{self, Keyword, Pair};

const DAY: i64 = 24 * 3600;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Key {
    Start,
    End,
    Clusters,
    TopCount,
    Grouping,
    Format,
    Accounts,
    Users,
    Wckeys,
    Qos,
    Partitions,
    Gids,
    Names,
    Tree,
    Group,
    FlatView,
    AccountAsParent,
    PrintJobCount,
    Implied,
}

const KEYS: &[Keyword<Key>] = &[
    ("Start", 1, Key::Start),
    ("End", 1, Key::End),
    ("Clusters", 1, Key::Clusters),
    ("TopCount", 2, Key::TopCount),
    ("Grouping", 6, Key::Grouping),
    ("Format", 1, Key::Format),
    ("Accounts", 1, Key::Accounts),
    ("Users", 1, Key::Users),
    ("Wckeys", 1, Key::Wckeys),
    ("QOS", 1, Key::Qos),
    ("Partitions", 2, Key::Partitions),
    ("GID", 2, Key::Gids),
    ("Names", 2, Key::Names),
    ("Tree", 2, Key::Tree),
    ("Group", 1, Key::Group),
    ("FlatView", 2, Key::FlatView),
    ("AcctAsParent", 5, Key::AccountAsParent),
    ("PrintJobCount", 2, Key::PrintJobCount),
    ("All_Clusters", 2, Key::Implied),
    ("Where", 5, Key::Implied),
];

pub struct Conditions {
    pub start: Timestamp,
    pub end: Timestamp,
    pub clusters: Option<String>,
    pub top_count: usize,
    /// The sizes at which a new column begins; None is a column for each size.
    pub grouping: Option<Vec<u32>>,
    given: Vec<(Key, Vec<String>)>,
}

impl Conditions {
    pub fn read(arguments: &[String], clock: &Clock) -> Result<Self> {
        let parse = |text: &str| {
            clock
                .parse(text, Direction::Past)
                .map_err(|why| Error::new(format_args!("Invalid time specification: {text}"), why))
        };
        let today = parse("today")?;
        let grouping = Some(vec![50, 250, 500, 1000]);
        let mut all =
            Self { start: today - DAY, end: today, clusters: None, top_count: 10, grouping, given: Vec::new() };
        for argument in arguments {
            let Pair { key, value, .. } = Pair::of(argument);
            let unknown = |why: &str| Error::new(format_args!(" Unknown condition: {argument}"), why).bare();
            let &(.., key) = words::find(KEYS, key).ok_or_else(|| unknown(&words::advice(KEYS, key)))?;
            let text = value.unwrap_or_default();
            let not_a_number = |_| unknown("give whole numbers");
            match key {
                Key::Start => all.start = parse(text)?,
                Key::End => all.end = parse(text)?,
                Key::Clusters => all.clusters = Some(text.to_owned()),
                Key::TopCount => all.top_count = text.parse().map_err(not_a_number)?,
                Key::Grouping if text.eq_ignore_ascii_case("individual") => all.grouping = None,
                Key::Grouping => {
                    all.grouping =
                        Some(text.split(',').map(str::parse).collect::<Result<_, _>>().map_err(not_a_number)?)
                }
                _ => all.given.push((key, text.split(',').filter(|it| !it.is_empty()).map(str::to_owned).collect())),
            }
        }
        if all.end <= all.start {
            return Err(Error::new(
                "End time is before the start time",
                "give End= too; it is the start of today unless given",
            ));
        }
        Ok(all)
    }

    pub fn has(&self, key: Key) -> bool {
        self.given.iter().any(|(given, _)| *given == key)
    }

    pub fn list(&self, key: Key) -> impl Iterator<Item = &String> {
        self.given.iter().filter(move |(given, _)| *given == key).flat_map(|(_, names)| names)
    }

    pub fn allows(&self, key: Key, name: &str) -> bool {
        self.list(key).next().is_none() || self.list(key).any(|wanted| wanted.eq_ignore_ascii_case(name))
    }

    /// Accounts and users are left to each report, since an account's row counts all of its users.
    pub fn admits(&self, group: &UsageGroup) -> bool {
        self.allows(Key::Wckeys, group.wckey.trim_start_matches('*'))
            && self.allows(Key::Qos, &group.qos)
            && self.allows(Key::Partitions, &group.partition)
            && self.allows(Key::Gids, &group.gid.to_string())
    }
}
