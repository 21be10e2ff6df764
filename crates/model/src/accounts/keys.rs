//! The keys of sacctmgr's `KEY=VALUE` words.

use std::fmt;

use super::limits::{LIMITS, Limit};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    Name,
    Account,
    User,
    Cluster,
    Partition,
    Parent,
    Id,
    Description,
    Organization,
    Flags,
    AdminLevel,
    DefaultAccount,
    DefaultWckey,
    Wckeys,
    NewName,
    Coordinator,
    Shares,
    Priority,
    Qos,
    DefaultQos,
    Comment,
    RawUsage,
    GraceTime,
    Preempt,
    PreemptMode,
    PreemptExemptTime,
    UsageFactor,
    UsageThreshold,
    LimitFactor,
    Limit(&'static Limit),
}

/// Each has its spellings, and the fewest letters that stand for one.
const KEYS: &[(&str, usize, Key)] = &[
    ("Name Names", 1, Key::Name),
    ("Account Accounts Acct", 2, Key::Account),
    ("User Users", 1, Key::User),
    ("Cluster Clusters", 1, Key::Cluster),
    ("Partition Partitions", 4, Key::Partition),
    ("Parent ParentName", 3, Key::Parent),
    ("ID IDs", 1, Key::Id),
    ("Description Descriptions", 3, Key::Description),
    ("Organization Organizations", 1, Key::Organization),
    ("Fairshare Shares", 1, Key::Shares),
    ("Flags", 2, Key::Flags),
    ("AdminLevel", 2, Key::AdminLevel),
    ("DefaultAccount DefAcct", 8, Key::DefaultAccount),
    ("DefaultWCKey DefWCKey", 8, Key::DefaultWckey),
    ("DefaultQOS DefQOS", 8, Key::DefaultQos),
    ("WCKeys", 1, Key::Wckeys),
    ("NewName", 2, Key::NewName),
    ("Coordinator Coordinators", 3, Key::Coordinator),
    ("Priority", 3, Key::Priority),
    ("QOS QosLevel", 1, Key::Qos),
    ("Comment", 3, Key::Comment),
    ("RawUsage", 7, Key::RawUsage),
    ("GraceTime", 3, Key::GraceTime),
    ("Preempt", 7, Key::Preempt),
    ("PreemptMode", 8, Key::PreemptMode),
    ("PreemptExemptTime", 8, Key::PreemptExemptTime),
    ("UsageFactor", 6, Key::UsageFactor),
    ("UsageThreshold", 6, Key::UsageThreshold),
    ("LimitFactor", 6, Key::LimitFactor),
];

/// Finds the row that has `word` among its spellings, or else the first with one that it abbreviates.
pub fn spelt<'a, T>(rows: impl Iterator<Item = (&'a str, usize, T)> + Clone, word: &str) -> Option<T> {
    let begins = |name: &str| name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    let exact = rows.clone().find(|(names, ..)| names.split(' ').any(|name| name.eq_ignore_ascii_case(word)));
    let short = || rows.into_iter().find(|(names, least, _)| word.len() >= *least && names.split(' ').any(begins));
    exact.or_else(short).map(|(.., found)| found)
}

impl Key {
    fn rows() -> impl Iterator<Item = (&'static str, usize, Self)> + Clone {
        KEYS.iter().copied().chain(LIMITS.iter().map(|limit| (limit.names, 4, Self::Limit(limit))))
    }

    pub fn all() -> impl Iterator<Item = Self> {
        Self::rows().map(|(.., key)| key)
    }

    pub fn named(word: &str) -> Option<Self> {
        spelt(Self::rows(), word)
    }

    /// As a dump spells it.
    pub fn name(self) -> &'static str {
        Self::rows().find(|(.., key)| *key == self).and_then(|(names, ..)| names.split(' ').next()).unwrap_or_default()
    }

    /// Whether it is a setting of an association.
    pub fn is_for_associations(self) -> bool {
        match self {
            Self::Limit(limit) => !limit.qos_only,
            _ => matches!(self, Self::Shares | Self::Priority | Self::Qos | Self::DefaultQos | Self::Comment),
        }
    }

    /// Whether it is a setting of a QOS.
    pub fn is_for_qos(self) -> bool {
        use Key::{GraceTime, LimitFactor, Preempt, PreemptExemptTime, PreemptMode, UsageFactor, UsageThreshold};
        matches!(self, Self::Limit(_) | Self::Description | Self::Flags | Self::Priority)
            || [GraceTime, Preempt, PreemptMode, PreemptExemptTime, UsageFactor, UsageThreshold, LimitFactor]
                .contains(&self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Set,
    Add,
    Remove,
}

/// `KEY=VALUE`, `KEY+=VALUE` or `KEY-=VALUE`.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    pub key: Key,
    pub sign: Sign,
    pub value: String,
}

impl Term {
    pub fn new(key: Key, value: &str) -> Self {
        Self { key, sign: Sign::Set, value: value.to_owned() }
    }

    /// A word with no `=` is a name. `None` if the key is not known.
    pub fn parse(word: &str) -> Option<Self> {
        let Some((key, value)) = word.split_once('=') else { return Some(Self::new(Key::Name, unquoted(word))) };
        let (key, sign) = match (key.strip_suffix('+'), key.strip_suffix('-')) {
            (Some(key), _) => (key, Sign::Add),
            (_, Some(key)) => (key, Sign::Remove),
            _ => (key, Sign::Set),
        };
        Some(Self { sign, ..Self::new(Key::named(key.trim())?, unquoted(value)) })
    }

    /// The value as a list of names, in lower case.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.value.split(',').map(|name| unquoted(name).to_ascii_lowercase()).filter(|name| !name.is_empty())
    }

    /// The names, each with its own `+` or `-`, or else with the term's sign.
    pub fn signed_names(&self) -> impl Iterator<Item = (Sign, String)> {
        self.names().map(|name| match name.split_at_checked(1) {
            Some(("+", rest)) => (Sign::Add, rest.to_owned()),
            Some(("-", rest)) => (Sign::Remove, rest.to_owned()),
            _ => (self.sign, name),
        })
    }

    /// Whether the value asks for the default.
    pub fn clears(&self) -> bool {
        self.value == "-1"
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operator = match self.sign {
            Sign::Set => "=",
            Sign::Add => "+=",
            Sign::Remove => "-=",
        };
        write!(f, "{}{operator}{}", self.key.name(), self.value)
    }
}

fn unquoted(text: &str) -> &str {
    let text = text.trim();
    ['\'', '"'].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}
