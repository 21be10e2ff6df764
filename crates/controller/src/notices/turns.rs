//! A queue in which users take turns, so that one user's flood neither delays nor displaces the others.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound::{Excluded, Unbounded};

pub struct Turns<T> {
    lines: BTreeMap<u32, VecDeque<T>>,
    last_served: u32,
    room: usize,
}

impl<T> Turns<T> {
    pub fn new(room: usize) -> Self {
        Self { lines: BTreeMap::new(), last_served: u32::MAX, room }
    }

    /// If it was full, returns the last of the longest line, which has lost its place.
    pub fn push(&mut self, uid: u32, item: T) -> Option<T> {
        self.lines.entry(uid).or_default().push_back(item);
        if self.room > 0 {
            self.room -= 1;
            return None;
        }
        let (&longest, _) = self.lines.iter().max_by_key(|(_, line)| line.len())?;
        self.take(longest, VecDeque::pop_back)
    }

    pub fn pop(&mut self) -> Option<T> {
        let (&next, _) = self.lines.range((Excluded(self.last_served), Unbounded)).chain(&self.lines).next()?;
        (self.last_served, self.room) = (next, self.room + 1);
        self.take(next, VecDeque::pop_front)
    }

    fn take(&mut self, uid: u32, end: fn(&mut VecDeque<T>) -> Option<T>) -> Option<T> {
        let line = self.lines.get_mut(&uid)?;
        let item = end(line);
        if line.is_empty() {
            self.lines.remove(&uid);
        }
        item
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_waits_its_turn_and_is_what_overflows() {
        let mut turns = Turns::new(5);
        let offered = [(1, "a1"), (1, "a2"), (1, "a3"), (1, "a4"), (1, "a5"), (1, "a6"), (2, "b1"), (2, "b2")];
        let dropped: Vec<_> = offered.into_iter().filter_map(|(uid, item)| turns.push(uid, item)).collect();
        assert_eq!(dropped, ["a6", "a5", "a4"]);
        assert_eq!(std::iter::from_fn(|| turns.pop()).collect::<Vec<_>>(), ["a1", "b1", "a2", "b2", "a3"]);
    }
}
