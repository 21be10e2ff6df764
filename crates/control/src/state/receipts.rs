//! The answers to recent requests, so that a retry is answered again and not obeyed again.

use std::collections::{BTreeMap, VecDeque};

use drover_model::{Receipt, Timestamp};
use drover_wire::command::Reply;
use prost::Message;

/// Thirty seconds of retries at over 10,000 requests a second. Beyond it the oldest go early.
const MAX_RECEIPTS: usize = 400_000;

type Key = (u32, [u8; 16]);

#[derive(Default)]
pub(super) struct Receipts {
    replies: BTreeMap<Key, Box<[u8]>>,
    by_age: VecDeque<(Timestamp, Key)>,
}

impl Receipts {
    pub fn restore(stored: Vec<Receipt>) -> Self {
        let mut receipts = Self::default();
        stored.iter().for_each(|receipt| receipts.keep(receipt));
        receipts
    }

    pub fn find(&self, uid: u32, key: &[u8]) -> Option<Reply> {
        Reply::decode(&self.replies.get(&fixed_key(uid, key)?)?[..]).ok()
    }

    /// Returns what must be stored.
    pub fn add(&mut self, uid: u32, key: Vec<u8>, reply: &Reply, now: Timestamp) -> Option<Receipt> {
        fixed_key(uid, &key)?;
        let receipt = Receipt { uid, key, time: now, reply: reply.encode_to_vec() };
        self.keep(&receipt);
        Some(receipt)
    }

    fn keep(&mut self, receipt: &Receipt) {
        while let Some((time, key)) = self.by_age.front()
            && (self.by_age.len() >= MAX_RECEIPTS || *time < receipt.time - Receipt::KEPT_SECONDS)
        {
            self.replies.remove(key);
            self.by_age.pop_front();
        }
        if let Some(key) = fixed_key(receipt.uid, &receipt.key) {
            self.replies.insert(key, receipt.reply.as_slice().into());
            self.by_age.push_back((receipt.time, key));
        }
    }
}

/// A request with no key, or one of over 32 bytes, gets no receipt. Keys are random, so a long one is folded in half.
fn fixed_key(uid: u32, key: &[u8]) -> Option<Key> {
    let mut padded = [0; 32];
    padded.get_mut(..key.len())?.copy_from_slice(key);
    (!key.is_empty()).then(|| (uid, std::array::from_fn(|at| padded[at] ^ padded[at + 16])))
}
