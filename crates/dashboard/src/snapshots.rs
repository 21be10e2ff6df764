//! Answers that are dear to get, kept for the user who got them, so that open tabs cost the controller little.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use drover_model::Failure;
use drover_sys::lock;

const FRESH: Duration = Duration::from_secs(1);
/// One that is older is renewed whatever that costs, or else dropped.
pub const STALE: Duration = Duration::from_secs(60);
/// After a renewal, nobody's snapshot of that kind is renewed for this many times as long as it took, or as the one
/// before it did if that was quicker: a single stall says nothing of the cost.
const REST: u32 = 19;
/// Rows in all users' snapshots of one kind. The oldest go first, and the newest always stays.
const MAX_ROWS: usize = 1_000_000;

pub struct Snapshots<K, T>(Mutex<Shelf<K, T>>);

struct Shelf<K, T> {
    kept: HashMap<K, Kept<T>>,
    rests_until: Instant,
    last_cost: Duration,
}

struct Kept<T> {
    value: Arc<T>,
    rows: usize,
    taken: Instant,
}

impl<K, T> Default for Snapshots<K, T> {
    fn default() -> Self {
        Self(Mutex::new(Shelf { kept: HashMap::new(), rests_until: Instant::now(), last_cost: Duration::ZERO }))
    }
}

impl<K: Copy + Eq + Hash, T> Snapshots<K, T> {
    /// `take` gives a new snapshot and its number of rows.
    pub fn get(&self, key: K, take: impl FnOnce() -> Result<(T, usize), Failure>) -> Result<Arc<T>, Failure> {
        let (began, mut shelf) = (Instant::now(), lock(&self.0));
        let good_for = if began < shelf.rests_until { STALE } else { FRESH };
        if let Some(kept) = shelf.kept.get(&key).filter(|kept| began - kept.taken < good_for) {
            return Ok(kept.value.clone());
        }
        // Until this is done, others make do with what they have.
        shelf.rests_until = began + STALE;
        drop(shelf);
        let taken = take();
        let mut shelf = lock(&self.0);
        let cost = began.elapsed();
        shelf.rests_until = Instant::now() + cost.min(std::mem::replace(&mut shelf.last_cost, cost)) * REST;
        let (value, rows) = taken.map(|(value, rows)| (Arc::new(value), rows))?;
        shelf.kept.remove(&key);
        while shelf.kept.values().map(|kept| kept.rows).sum::<usize>() + rows > MAX_ROWS
            && let Some(oldest) = shelf.kept.iter().min_by_key(|(_, kept)| kept.taken).map(|(key, _)| *key)
        {
            shelf.kept.remove(&oldest);
        }
        shelf.kept.insert(key, Kept { value: value.clone(), rows, taken: Instant::now() });
        Ok(value)
    }

    /// For a user who has changed something, and must see that at once.
    pub fn forget(&self, key: K) {
        lock(&self.0).kept.remove(&key);
    }

    pub fn drop_stale(&self) {
        lock(&self.0).kept.retain(|_, kept| kept.taken.elapsed() < STALE);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snapshot_serves_only_its_own_user_and_the_oldest_make_room() {
        let snapshots = Snapshots::default();
        for (why, uid, rows, offered, expected) in [
            ("the first", 1, 10, "a", "a"),
            ("another user's is not shown", 2, 10, "b", "b"),
            ("kept", 1, 10, "c", "a"),
            ("over the limit by itself", 3, MAX_ROWS + 1, "d", "d"),
            ("and kept all the same", 3, 10, "e", "d"),
            ("the others made room", 1, 10, "f", "f"),
        ] {
            lock(&snapshots.0).rests_until = Instant::now() + STALE;
            assert_eq!(*snapshots.get(uid, || Ok((offered, rows))).unwrap(), expected, "{why}");
        }
    }
}
