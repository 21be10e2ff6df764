//! The latest events, from which any number of readers go on at their own pace. Nothing is done for a reader until it asks.

use std::collections::VecDeque;
use std::sync::Mutex;

use drover_model::{Code, Failure};
use drover_wire::command::{Change, ChangePage};
use prost::Message;
use tokio::sync::Notify;

use crate::shared::{clock, lock};

const KEPT: usize = 100_000;
/// One look holds the lock for no more events than these.
const PAGE: usize = 1000;
const BLOCK: u64 = 100;

pub struct Journal {
    ring: Mutex<Ring>,
    pub grown: Notify,
}

struct Ring {
    /// Tells this numbering from that of a controller before.
    run: u64,
    /// Encoded end to end, which takes a fifth of the room. Each block but the last has `BLOCK` events.
    blocks: VecDeque<Vec<u8>>,
    /// How many events the blocks have had, and how many of those have gone with their blocks.
    end: u64,
    blocks_start: u64,
}

impl Default for Journal {
    fn default() -> Self {
        Self { ring: Mutex::new(Ring::new()), grown: Notify::new() }
    }
}

impl Ring {
    fn new() -> Self {
        Self { run: clock().as_micros() as u64, blocks: VecDeque::new(), end: 0, blocks_start: 0 }
    }

    /// How many events came before the first that is kept.
    fn dropped(&self) -> u64 {
        self.end.saturating_sub(KEPT as u64)
    }

    fn push(&mut self, change: &Change) {
        if self.end.is_multiple_of(BLOCK) {
            self.blocks.back_mut().into_iter().for_each(Vec::shrink_to_fit);
            self.blocks.push_back(Vec::new());
        }
        let block = self.blocks.back_mut().expect("the first event has made one");
        change.encode_length_delimited(block).expect("a vector grows");
        self.end += 1;
        if self.dropped() == self.blocks_start + BLOCK {
            self.blocks.pop_front();
            self.blocks_start += BLOCK;
        }
    }

    /// How many events the cursor is past, and why that is not where it pointed.
    fn position(&self, cursor: &str) -> Result<(u64, String), Failure> {
        let (dropped, end) = (self.dropped(), self.end);
        let read = |(run, count): (&str, &str)| Some((u64::from_str_radix(run, 16).ok()?, count.parse::<u64>().ok()?));
        Ok(match (cursor, cursor.split_once('-').and_then(read)) {
            ("" | "oldest", _) => (dropped, String::new()),
            ("now", _) => (end, String::new()),
            (_, Some((run, _))) if run != self.run => {
                (dropped, "the controller has restarted since that cursor, and keeps no earlier events".into())
            }
            (_, Some((_, count))) if count < dropped => {
                let lost = dropped - count;
                (dropped, format!("the cursor is too old: {lost} events are gone, as only {KEPT} are kept"))
            }
            (_, Some((_, count))) if count <= end => (count, String::new()),
            _ => return Err(Code::Other.because(format!("{cursor:.64?} is not `oldest`, `now` or an event's cursor"))),
        })
    }
}

impl Journal {
    pub fn add(&self, changes: impl IntoIterator<Item = Box<Change>>) {
        let mut changes = changes.into_iter().peekable();
        if changes.peek().is_none() {
            return;
        }
        let mut ring = lock(&self.ring);
        changes.for_each(|change| ring.push(&change));
        drop(ring);
        self.grown.notify_waiters();
    }

    /// For when events may have been missed, so that every cursor is told of a gap.
    pub fn start_over(&self) {
        *lock(&self.ring) = Ring::new();
        self.grown.notify_waiters();
    }

    /// The next few events after `cursor`.
    pub fn page(&self, cursor: &str) -> Result<ChangePage, Failure> {
        let ring = lock(&self.ring);
        let (run, (start, gap)) = (ring.run, ring.position(cursor)?);
        let blocks = ring.blocks.iter().skip(((start - ring.blocks_start) / BLOCK) as usize);
        let encoded = blocks.take(PAGE / BLOCK as usize + 1).map(Vec::as_slice).collect::<Vec<_>>().concat();
        drop(ring);
        let (mut rest, after) = (&encoded[..], |count: usize| format!("{run:x}-{}", start + count as u64));
        let events = std::iter::from_fn(|| Change::decode_length_delimited(&mut rest).ok());
        let numbered = events.skip((start % BLOCK) as usize).take(PAGE).zip(1..);
        let changes: Vec<_> = numbered.map(|(change, count)| Change { cursor: after(count), ..change }).collect();
        Ok(ChangePage { cursor: after(changes.len()), gap, is_full: changes.len() == PAGE, changes })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(journal: &Journal, times: std::ops::Range<i64>) {
        journal.add(times.map(|time| Box::new(Change { time, ..Change::default() })));
    }

    #[test]
    fn a_cursor_goes_on_where_it_was_or_is_told_why_not() {
        let journal = Journal::default();
        add(&journal, 0..3);
        let first = journal.page("").unwrap().changes[0].cursor.clone();
        let now = journal.page("now").unwrap().cursor;
        add(&journal, 3..KEPT as i64 + 3);
        let run = now.split('-').next().unwrap();
        for (cursor, time, gap) in [(&*now, 3, ""), (&first, 3, "2 events are gone"), ("1-5", 3, "has restarted")] {
            let page = journal.page(cursor).unwrap();
            assert_eq!((page.changes[0].time, page.changes.len(), page.is_full), (time, PAGE, true), "{cursor}");
            assert!(page.gap.contains(gap) && page.gap.is_empty() == gap.is_empty(), "{cursor}: {}", page.gap);
            assert_eq!(journal.page(&page.cursor).unwrap().changes[0].time, time + PAGE as i64);
        }
        for bad in ["x", "-", "7", &format!("{run}-999999999")] {
            assert!(journal.page(bad).is_err(), "{bad}");
        }
    }
}
