//! The words after the entity: conditions, settings, switches and a format, in any order.

use drover_model::Timestamp;
use drover_model::accounts::{Key, Term, spelt};
use drover_model::text::time::Direction;

use super::complaint;
use crate::common::{Clock, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Switch {
    WithAssoc,
    WithCoord,
    WithDeleted,
    WithSubAccounts,
    WithRawQos,
    WithoutLimits,
    WithoutParentInfo,
    WithoutParentLimits,
    OnlyDefaults,
    Tree,
    AllTime,
    /// It is about other clusters, of which there are none.
    Idle,
}

const SWITCHES: &[(&str, usize, Switch)] = &[
    ("WithAssociations", 5, Switch::WithAssoc),
    ("WithCoordinators", 5, Switch::WithCoord),
    ("WithDeleted", 5, Switch::WithDeleted),
    ("WithSubAccounts", 5, Switch::WithSubAccounts),
    ("WithRawQOSLevel", 5, Switch::WithRawQos),
    ("WOLimits", 3, Switch::WithoutLimits),
    ("WOPInfo", 4, Switch::WithoutParentInfo),
    ("WOPLimits", 4, Switch::WithoutParentLimits),
    ("OnlyDefaults", 5, Switch::OnlyDefaults),
    ("Tree", 4, Switch::Tree),
    ("All_Time", 5, Switch::AllTime),
    ("All_Clusters WithFed WithClusters", 7, Switch::Idle),
];

#[derive(Debug, Default, PartialEq)]
pub struct Clauses {
    pub conditions: Vec<String>,
    pub settings: Vec<String>,
    pub switches: Vec<Switch>,
    pub format: Vec<String>,
}

impl Clauses {
    pub fn of_change(words: &[String]) -> Self {
        let (mut clauses, mut is_setting) = (Self::default(), false);
        for word in rejoined(words) {
            match word.to_ascii_lowercase().as_str() {
                "where" => is_setting = false,
                "set" => is_setting = true,
                _ if is_setting => clauses.settings.push(word),
                _ => clauses.conditions.push(word),
            }
        }
        clauses
    }

    pub fn of_listing(words: &[String]) -> Self {
        let mut clauses = Self::default();
        for word in rejoined(words).into_iter().filter(|word| !word.eq_ignore_ascii_case("where")) {
            match (word.split_once('='), spelt(SWITCHES.iter().copied(), &word)) {
                (Some((key, fields)), _) if spelt([("format", 2, ())].into_iter(), key).is_some() => {
                    let fields = fields.split(',').map(|field| field.trim().trim_matches(['\'', '"']));
                    clauses.format.extend(fields.filter(|field| !field.is_empty()).map(str::to_owned));
                }
                (None, Some(switch)) => clauses.switches.push(switch),
                _ => clauses.conditions.push(word),
            }
        }
        clauses
    }

    pub fn has(&self, switch: Switch) -> bool {
        self.switches.contains(&switch)
    }
}

/// Puts together a word that spaces split at its `=`, as in `name = chem`, or after a comma.
fn rejoined(words: &[String]) -> Vec<String> {
    let (mut joined, mut is_open): (Vec<String>, _) = (Vec::new(), false);
    for word in words {
        let is_operator = ["=", "+=", "-="].contains(&word.as_str());
        match joined.last_mut() {
            Some(last) if is_open || is_operator => *last += word,
            _ => joined.push(word.clone()),
        }
        is_open = is_operator || (word.ends_with(',') && word.is_ascii() && !word.contains(' '));
    }
    joined
}

/// `noun` is Slurm's word for what was expected: an option or a condition.
pub fn terms(words: &[String], noun: &str, is_allowed: impl Fn(Key) -> bool) -> Result<Vec<Term>> {
    let read = |word: &String| {
        Term::parse(word).filter(|term| is_allowed(term.key)).ok_or_else(|| {
            let typed = word.split(['=', '+']).next().unwrap_or_default();
            let nearest = drover_getopt::nearest(typed, Key::all().filter(|key| is_allowed(*key)).map(Key::name));
            let advice =
                nearest.map_or("sacctmgr --help lists the keys".to_owned(), |name| format!("did you mean {name}?"));
            complaint(format_args!("Unknown {noun}: {word}"), advice)
        })
    };
    words.iter().map(read).collect()
}

/// The `KEY=VALUE` words of an entity that has keys of its own.
pub struct Pairs<K>(Vec<(K, String)>);

impl<K: Copy + PartialEq> Pairs<K> {
    /// A word with no `=` goes to the first key.
    pub fn read(words: &[String], noun: &str, keys: &[(&'static str, usize, K)]) -> Result<Self> {
        let read = |word: &String| {
            let (key, value) = word.split_once('=').unwrap_or((keys[0].0.split(' ').next().unwrap_or_default(), word));
            let key = spelt(keys.iter().copied(), key).ok_or_else(|| {
                let names: Vec<_> = keys.iter().filter_map(|(names, ..)| names.split(' ').next()).collect();
                complaint(format_args!("Unknown {noun}: {word}"), format_args!("the keys are {}", names.join(", ")))
            })?;
            Ok((key, value.trim_matches(['\'', '"']).to_owned()))
        };
        words.iter().map(read).collect::<Result<_>>().map(Self)
    }

    pub fn last(&self, key: K) -> Option<&str> {
        self.0.iter().rfind(|(known, _)| *known == key).map(|(_, value)| value.as_str())
    }

    pub fn values(&self, key: K) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(known, _)| *known == key).map(|(_, value)| value.as_str())
    }

    pub fn items(&self, key: K) -> impl Iterator<Item = &str> {
        self.values(key).flat_map(|value| value.split(','))
    }

    /// Whether the key was not given, or lists `value`.
    pub fn allow(&self, key: K, value: &str) -> bool {
        self.last(key).is_none() || self.items(key).any(|item| item.eq_ignore_ascii_case(value))
    }

    pub fn time(&self, key: K, clock: &Clock) -> Result<Option<Timestamp>> {
        let read = |text| {
            clock
                .parse(text, Direction::Past)
                .map_err(|why| complaint(format_args!("Invalid time specification: {text}"), why))
        };
        self.last(key).map(read).transpose()
    }

    pub fn number(&self, key: K) -> Result<Option<u32>> {
        let read = |text: &str| {
            text.parse().map_err(|_| complaint(format_args!("Invalid value ({text})"), "give a whole number"))
        };
        self.last(key).map(read).transpose()
    }
}
