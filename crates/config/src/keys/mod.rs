//! Every key that a release of Slurm has had, with what Drover makes of it.
//!
//! A row names its keys and gives their rule. To honour a key, move it to a `Read` row.

mod accounting;
pub mod buffers;
pub mod cluster;
pub mod containment;
mod filters;
mod flags;
pub mod gres;
mod hooks;
pub mod node;
mod notices;
pub mod partition;
pub mod power;
mod priority;
mod scheduling;
mod unused;
pub mod why;

use crate::Verdict::{self, Honoured, NotNeeded, NotSupported};
use crate::report::{Report, nearest, quoted};
use crate::text::line::Pair;
use crate::text::value::{Parsed, is_one_of, items};

pub enum Rule<T: 'static> {
    /// Honoured: the function stores the value.
    Read(fn(&mut T, &str) -> Parsed<()>),
    /// The verdict depends on the value.
    Judge(fn(&mut T, &str) -> Parsed<Verdict>),
    /// Not needed, for this reason.
    Needless(&'static str),
    /// Not supported, with this consequence, unless the value turns the feature off.
    Missing(&'static str),
    /// Not supported, unless the value is one of these, which describe what Drover does.
    MissingUnless(&'static str, &'static str),
    /// A list of flags, each with its own rule. A name that ends in `*` is a prefix.
    Flags(Rows<T>),
}

/// Each has keys, separated by spaces, and their rule.
pub type Rows<T> = &'static [(&'static str, Rule<T>)];

/// The keys of one kind of line. They are applied in this order, so a rule may rely on those above it.
pub struct Table<T: 'static> {
    pub scope: &'static str,
    pub topics: &'static [Rows<T>],
}

pub struct Key<T: 'static> {
    rank: usize,
    pub name: &'static str,
    rule: &'static Rule<T>,
}

/// Stores a value that was read without error.
pub fn set<V>(field: &mut V, value: Parsed<V>) -> Parsed<()> {
    value.map(|value| *field = value)
}

fn keys_of<T>(topics: &[Rows<T>]) -> impl Iterator<Item = Key<T>> {
    let named =
        topics.iter().copied().flatten().flat_map(|(names, rule)| names.split_whitespace().map(move |n| (n, rule)));
    named.enumerate().map(|(rank, (name, rule))| Key { rank, name, rule })
}

fn look_up<T>(topics: &[Rows<T>], word: &str, kind: &str) -> Parsed<Key<T>> {
    let matches = |key: &Key<T>| match key.name.strip_suffix('*') {
        Some(prefix) => word.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix)),
        None => word.eq_ignore_ascii_case(key.name),
    };
    keys_of(topics).find(matches).ok_or_else(|| unknown(word, kind, keys_of(topics).map(|key| key.name)))
}

pub fn unknown<'a>(word: &str, kind: &str, known: impl Iterator<Item = &'a str>) -> String {
    format!("{} is not a known {kind}; the nearest is {}", quoted(word), nearest(word, known).unwrap_or_default())
}

impl<T> Table<T> {
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        keys_of(self.topics).map(|key| key.name)
    }

    pub fn key(&self, word: &str) -> Parsed<Key<T>> {
        look_up(self.topics, word, format!("{} key", self.scope).trim_start())
    }

    /// Applies `pairs` to `target`. Of a key that is given twice, the later value counts.
    pub fn apply(&self, target: &mut T, pairs: &[Pair], report: &mut Report) {
        let mut known: Vec<_> =
            pairs.iter().filter_map(|p| Some((report.accept(&p.place, self.key(&p.key))?, p))).collect();
        known.sort_by_key(|(key, _)| key.rank);
        for (index, (key, pair)) in known.iter().enumerate() {
            let repeated = known.get(index + 1).is_some_and(|(next, _)| next.rank == key.rank);
            if repeated && !is_one_of(key.name, cluster::REPEATABLE) {
                report.find(&pair.place, self.scope, key.name, NotNeeded(why::SET_AGAIN));
                continue;
            }
            // Slurm's configurator writes empty cluster-wide keys. On other lines they undo a DEFAULT.
            if pair.value.is_empty() && self.scope.is_empty() {
                report.find(&pair.place, self.scope, key.name, NotNeeded(why::TURNED_OFF));
                continue;
            }
            for (name, verdict) in report.accept(&pair.place, key.apply(target, &pair.value)).unwrap_or_default() {
                report.find(&pair.place, self.scope, name, verdict);
            }
        }
    }
}

impl<T> Key<T> {
    /// The verdict on this key, or on each of its flags.
    pub fn apply(&self, target: &mut T, value: &str) -> Parsed<Vec<(String, Verdict)>> {
        let named = |cause| format!("{}: {cause}", self.name.trim_end_matches('*'));
        let verdict = match *self.rule {
            Rule::Read(read) => read(target, value).map(|()| Honoured).map_err(named)?,
            Rule::Judge(judge) => judge(target, value).map_err(named)?,
            Rule::Needless(reason) => NotNeeded(reason),
            Rule::Missing(_) | Rule::Flags(_) if turns_off(value) => NotNeeded(why::TURNED_OFF),
            Rule::Missing(consequence) => NotSupported(consequence),
            Rule::MissingUnless(_, usual) if is_one_of(value, usual) => NotNeeded(why::AS_IT_IS),
            Rule::MissingUnless(consequence, _) => NotSupported(consequence),
            Rule::Flags(rows) => return self.apply_flags(rows, target, value).map_err(named),
        };
        Ok(vec![(self.name.to_owned(), verdict)])
    }

    fn apply_flags(&self, rows: Rows<T>, target: &mut T, list: &str) -> Parsed<Vec<(String, Verdict)>> {
        let mut verdicts = Vec::new();
        for item in items(list) {
            let (word, value) = item.split_once('=').unwrap_or((item, "yes"));
            let flag = look_up(&[rows], word, "flag")?;
            let name = if flag.name.ends_with('*') { word } else { flag.name };
            let label = format!("{}={}", self.name, name.escape_debug());
            verdicts.extend(flag.apply(target, value)?.into_iter().map(|(_, verdict)| (label.clone(), verdict)));
        }
        Ok(verdicts)
    }
}

/// Whether `value` is a way to say "none of this", such as `0` or `switch/none`.
fn turns_off(value: &str) -> bool {
    let word = value.strip_suffix("/none").map_or(value, |_| "none");
    word.is_empty() || is_one_of(word, "0 no none off false (null)")
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn repeats<T>(topics: &[Rows<T>]) -> Vec<&'static str> {
        let mut seen = HashSet::new();
        let mut found = Vec::new();
        for key in keys_of(topics) {
            if !seen.insert(key.name.to_lowercase()) {
                found.push(key.name);
            }
            if let Rule::Flags(rows) = key.rule {
                found.extend(repeats(&[rows]));
            }
        }
        found
    }

    #[test]
    fn no_key_has_two_rules() {
        let tables = [cluster::KEYS.topics].map(repeats).into_iter();
        let others = [
            repeats(node::KEYS.topics),
            repeats(partition::KEYS.topics),
            repeats(gres::KEYS.topics),
            repeats(buffers::KEYS.topics),
            repeats(containment::KEYS.topics),
        ];
        assert_eq!(tables.chain(others).flatten().collect::<Vec<_>>(), [""; 0]);
    }
}
