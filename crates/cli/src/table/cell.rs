//! One value of a table, which knows how it prints and how it sorts.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use drover_model::text::time;
use drover_model::{Timestamp, UNLIMITED};

use crate::common::Clock;

/// Unlike `""`, it has a real address. Some processors take long to compare nothing at an unmapped one.
const NO_TEXT: &str = " ".split_at(0).0;

/// Values sort by rank, then by text.
#[derive(Clone, Debug)]
pub enum Cell<'a> {
    Text(Cow<'a, str>),
    /// Text that is not there, printed as C prints it.
    Null,
    Number(i64),
    Ranked(i64, Cow<'a, str>),
    /// A share of the largest 32-bit number.
    Fraction {
        rank: i64,
        of_u32: u32,
    },
    Seconds(i64),
    Time(Timestamp),
    /// A hostlist, which sorts by its first name.
    Hosts {
        first: &'a str,
        list: String,
    },
}

impl<'a> Cell<'a> {
    /// A time that is not known sorts after those that are.
    pub const NO_TIME: Self = Self::Ranked(i64::MAX, Cow::Borrowed("N/A"));

    pub fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text(text.into())
    }

    /// Empty text is [`Cell::Null`].
    pub fn or_null(text: impl Into<Cow<'a, str>>) -> Self {
        Some(text.into()).filter(|text| !text.is_empty()).map_or(Self::Null, Self::Text)
    }

    pub fn or(text: impl Into<Cow<'a, str>>, if_empty: &'a str) -> Self {
        Self::Text(Some(text.into()).filter(|text| !text.is_empty()).unwrap_or(if_empty.into()))
    }

    pub fn number(number: impl TryInto<i64>) -> Self {
        Self::Number(number.try_into().unwrap_or(i64::MAX))
    }

    pub fn ranked(rank: impl TryInto<i64>, text: impl Into<Cow<'a, str>>) -> Self {
        Self::Ranked(rank.try_into().unwrap_or(i64::MAX), text.into())
    }

    pub fn number_or(number: Option<u32>, if_absent: &'a str) -> Self {
        number.map_or(Self::ranked(i64::MAX, if_absent), Self::number)
    }

    pub fn time(time: Option<Timestamp>) -> Self {
        time.map_or(Self::NO_TIME, Self::Time)
    }

    pub fn limit(minutes: u32, if_unlimited: &'a str) -> Self {
        if minutes == UNLIMITED { Self::ranked(i64::MAX, if_unlimited) } else { Self::Seconds(i64::from(minutes) * 60) }
    }

    /// Makes a length of time give way to its column's width, as text does.
    pub fn cut_to_fit(self) -> Self {
        if let Self::Seconds(seconds) = self {
            Self::ranked(seconds, time::format_short_duration(seconds))
        } else {
            self
        }
    }

    pub(super) fn to_text(&self, clock: &Clock) -> Cow<'_, str> {
        match self {
            Self::Text(text) | Self::Ranked(_, text) => Cow::Borrowed(text),
            Self::Null => "(null)".into(),
            Self::Number(number) => number.to_string().into(),
            Self::Fraction { of_u32, .. } => format!("{:.14}", f64::from(*of_u32) / f64::from(u32::MAX)).into(),
            Self::Seconds(..0) => "INVALID".into(),
            Self::Seconds(seconds) => time::format_short_duration(*seconds).into(),
            Self::Time(time) => clock.format(*time).into(),
            Self::Hosts { list, .. } => list.into(),
        }
    }

    pub(super) fn sort_key(&self) -> SortKey<'_> {
        let (rank, text) = match self {
            Self::Hosts { first, .. } => return SortKey { rank: None, text: first },
            Self::Null => (i64::MIN, NO_TEXT),
            Self::Text(text) => (0, &**text),
            Self::Ranked(rank, text) => (*rank, &**text),
            Self::Number(rank) | Self::Fraction { rank, .. } | Self::Seconds(rank) | Self::Time(rank) => {
                (*rank, NO_TEXT)
            }
        };
        SortKey { rank: Some(rank), text }
    }
}

/// All that decides where a value sorts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct SortKey<'a> {
    /// A host's name has none, and comes after all that has.
    pub rank: Option<i64>,
    pub text: &'a str,
}

impl Ord for SortKey<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.rank, other.rank) {
            (None, None) => drover_hostlist::compare(self.text, other.text),
            (None, Some(_)) => Ordering::Greater,
            (Some(_), None) => Ordering::Less,
            (Some(rank), Some(other_rank)) => (rank, self.text).cmp(&(other_rank, other.text)),
        }
    }
}

impl PartialOrd for SortKey<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Cell<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.sort_key().cmp(&other.sort_key())
    }
}

impl PartialOrd for Cell<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Cell<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Cell<'_> {}

impl Hash for Cell<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.sort_key().hash(state);
    }
}
