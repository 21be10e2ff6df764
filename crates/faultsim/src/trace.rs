//! What a run tells of itself: a line for each thing that happened, and counts of the rare ones.

use std::collections::BTreeMap;
use std::fmt;

/// How often runs have got somewhere. They show that the workloads reach what the checkers are there for.
#[derive(Debug, Default, PartialEq)]
pub struct Marks(BTreeMap<(&'static str, &'static str), u64>);

impl Marks {
    pub(crate) fn add(&mut self, topic: &'static str, mark: &'static str) {
        *self.0.entry((topic, mark)).or_default() += 1;
    }

    pub fn absorb(&mut self, other: &Self) {
        other.0.iter().for_each(|(mark, count)| *self.0.entry(*mark).or_default() += count);
    }

    pub fn count(&self, topic: &'static str, mark: &'static str) -> u64 {
        self.0.get(&(topic, mark)).copied().unwrap_or_default()
    }
}

impl fmt::Display for Marks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|((topic, mark), count)| writeln!(f, "{count:>10} {topic}: {mark}"))
    }
}

/// Adds a line to a world's trace, if it keeps one.
macro_rules! note {
    ($world:expr, $($line:tt)*) => {
        if let Some(trace) = &mut $world.trace {
            *trace += &format!("{:9.3} {}\n", $world.agenda.elapsed(), $crate::trace::terse(&format!($($line)*)));
        }
    };
}
pub(crate) use note;

/// Leaves out of a derived `Debug` the fields that are empty, which are most of a message.
pub(crate) fn terse(text: &str) -> String {
    let mut kept = String::new();
    let mut words = text.split(' ').peekable();
    while let Some(word) = words.next() {
        let is_empty = |value: &&str| ["None", "0", "false", "\"\"", "[]"].contains(&value.trim_end_matches(','));
        if !word.ends_with(':') || words.next_if(is_empty).is_none() {
            kept.extend([word, " "]);
        }
    }
    kept.trim_end().to_owned()
}
