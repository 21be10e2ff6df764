//! The one source of chance in a run.

use std::ops::RangeInclusive;

use crate::agenda::{Millis, SECOND};

pub struct Dice(fastrand::Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn one_in(&mut self, times: u32) -> bool {
        self.0.u32(..times) == 0
    }

    pub fn number(&mut self, range: RangeInclusive<u32>) -> u32 {
        self.0.u32(range)
    }

    pub fn millis(&mut self, range: RangeInclusive<Millis>) -> Millis {
        self.0.i64(range)
    }

    pub fn seconds(&mut self, range: RangeInclusive<i64>) -> Millis {
        self.millis(range.start() * SECOND..=range.end() * SECOND)
    }

    /// From 0 to `most`, the same on machines of any word size.
    pub fn up_to(&mut self, most: usize) -> usize {
        self.number(0..=most as u32) as usize
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.up_to(choices.len() - 1)]
    }

    pub fn any_of<T>(&mut self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        let mut choices: Vec<T> = choices.into_iter().collect();
        let position = self.up_to(choices.len().checked_sub(1)?);
        Some(choices.swap_remove(position))
    }

    /// About half of them. A run that does without some things goes deeper into the others.
    pub fn some_of<T: Copy>(&mut self, choices: &[T]) -> Vec<T> {
        choices.iter().copied().filter(|_| self.one_in(2)).collect()
    }
}
