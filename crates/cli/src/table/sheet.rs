//! A table's lines, printed as their rows come and put in order at the end, so that no row need be kept.

use std::cmp::Ordering;
use std::ops::Range;

use super::cell::SortKey;
use super::{Cell, Field, Layout, Order};
use crate::common::Clock;

#[derive(Default)]
pub struct Sheet {
    text: String,
    runs: Vec<Run>,
    /// For each run, one for each field of the order.
    keys: Vec<Key>,
    key_text: String,
}

/// Lines that came one after another, and tie.
struct Run {
    text: Range<usize>,
    keys: Range<usize>,
    place: usize,
}

#[derive(Clone)]
struct Key {
    rank: Option<i64>,
    text: Range<usize>,
}

impl Sheet {
    /// Lines that tie go by `place`, and then by when they were added.
    pub fn add<'a, V>(
        &mut self,
        (layout, order): (&Layout<V>, &Order<V>),
        clock: &Clock,
        place: usize,
        cell: impl Fn(&Field<V>) -> Cell<'a>,
    ) {
        let (first_key, start) = (self.keys.len(), self.text.len());
        let (mut earlier, mut ties) = (self.runs.last().map_or(0..0, |run| run.keys.clone()), true);
        for field in order.fields() {
            let value = cell(field);
            let (key, same) = (value.sort_key(), earlier.next().map(|at| self.keys[at].clone()));
            let same = same.filter(|same| self.read(same) == key);
            ties &= same.is_some();
            self.keys.push(same.unwrap_or_else(|| {
                self.key_text.push_str(key.text);
                Key { rank: key.rank, text: self.key_text.len() - key.text.len()..self.key_text.len() }
            }));
        }
        layout.line(&mut self.text, clock, cell);
        match self.runs.last_mut().filter(|run| ties && run.place == place) {
            Some(run) => {
                run.text.end = self.text.len();
                self.keys.truncate(first_key);
            }
            None => self.runs.push(Run { text: start..self.text.len(), keys: first_key..self.keys.len(), place }),
        }
    }

    /// Whole lines, several at a time.
    pub fn in_order<V>(&mut self, order: &Order<V>) -> impl Iterator<Item = &str> {
        let mut runs = std::mem::take(&mut self.runs);
        runs.sort_by(|a, b| {
            let pairs = self.keys[a.keys.clone()].iter().zip(&self.keys[b.keys.clone()]);
            let mut verdicts = pairs.zip(order.descending()).map(|((a, b), is_descending)| {
                let verdict = self.read(a).cmp(&self.read(b));
                if is_descending { verdict.reverse() } else { verdict }
            });
            verdicts.find(|verdict| *verdict != Ordering::Equal).unwrap_or(a.place.cmp(&b.place))
        });
        runs.into_iter().map(|run| &self.text[run.text])
    }

    fn read(&self, key: &Key) -> SortKey<'_> {
        SortKey { rank: key.rank, text: &self.key_text[key.text.clone()] }
    }
}
