//! sshare's columns.

use drover_getopt::nearest;
use drover_wire::command::{Share, SharePage};

use crate::common::{Error, Result};
use crate::report_table::Overflow::{Mark, Spill};
use crate::report_table::{Column, Overflow, split_width};
use crate::table::split_list;

pub struct Row<'a> {
    pub share: &'a Share,
    pub depth: usize,
    pub listing: &'a SharePage,
}

type Value = fn(&Row<'_>) -> String;

/// An abbreviation means the first that it begins.
#[rustfmt::skip]
const FIELDS: [(&str, i32, Overflow, Value); 15] = [
    ("Account", -20, Mark, |row| format!("{:1$}{2}", "", row.depth.min(1000), row.share.account)),
    ("Cluster", 10, Mark, |row| row.listing.cluster.clone()),
    ("EffectvUsage", 13, Spill, |row| decimal(row.share.effective_usage)),
    ("FairShare", 10, Spill, |row| only_if(!row.listing.is_fair_tree || !row.share.user.is_empty(), row.share.factor)),
    ("GrpTRESMins", 30, Mark, |row| list(row.share.budget_minutes.iter().map(|it| (&it.name, it.amount)))),
    ("GrpTRESRaw", 30, Mark, |row| row.minutes(&row.share.used_seconds)),
    ("ID", 6, Spill, |row| row.share.id.to_string()),
    ("LevelFS", 10, Spill, |row| only_if(row.has_level(), row.share.level)),
    ("NormShares", 11, Spill, |row| decimal(row.share.normalized_shares)),
    ("NormUsage", 11, Spill, |row| only_if(!row.is_root(), row.share.normalized_usage)),
    ("Partition", 12, Mark, |row| row.share.partition.clone()),
    ("RawShares", 10, Spill, |row| row.raw_shares()),
    ("RawUsage", 11, Spill, |row| format!("{:.0}", row.share.raw_usage)),
    ("TRESRunMins", 30, Mark, |row| row.minutes(&row.share.remaining_seconds)),
    ("User", 10, Mark, |row| row.share.user.clone()),
];

impl Row<'_> {
    fn is_root(&self) -> bool {
        self.share.parent == 0
    }

    /// One whose share is `parent` is not ranked among its siblings.
    fn has_level(&self) -> bool {
        self.listing.is_fair_tree && !self.is_root() && self.share.raw_shares.is_some()
    }

    fn raw_shares(&self) -> String {
        match self.share.raw_shares {
            _ if self.is_root() => String::new(),
            Some(shares) => shares.to_string(),
            None => "parent".to_owned(),
        }
    }

    fn minutes(&self, seconds: &[f64]) -> String {
        list(self.listing.tres.iter().zip(seconds.iter().map(|seconds| seconds / 60.0)))
    }
}

fn decimal(number: f64) -> String {
    format!("{number:.6}")
}

fn only_if(is_shown: bool, number: f64) -> String {
    if is_shown { decimal(number) } else { String::new() }
}

fn list<'a>(amounts: impl Iterator<Item = (&'a String, f64)>) -> String {
    amounts.map(|(name, amount)| format!("{name}={}", amount as u64)).collect::<Vec<_>>().join(",")
}

pub fn names() -> impl Iterator<Item = &'static str> {
    FIELDS.into_iter().map(|(name, ..)| name)
}

/// Reads a list such as `account%30,user,rawusage`.
pub fn choose(format: &str) -> Result<Vec<(Column, Value)>> {
    let column = |item: &str| {
        let (name, chosen_width) = split_width(item.trim()).filter(|(name, _)| !name.is_empty())?;
        let begins = |title: &str| title.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name));
        let (title, width, overflow, value) = FIELDS.into_iter().find(|(title, ..)| begins(title))?;
        Some((Column { title, width: chosen_width.unwrap_or(width), overflow }, value))
    };
    let invalid = |item: &str| {
        let guess = nearest(item, names()).map(|guess| format!("did you mean {guess}? ")).unwrap_or_default();
        Error::new(format_args!("Invalid field requested: \"{item}\""), guess + "--helpformat lists the fields")
    };
    split_list(format).map(|item| column(item).ok_or_else(|| invalid(item))).collect()
}
