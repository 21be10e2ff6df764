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

/// A request with no key gets no receipt. Commands send 16 random bytes, and any other key is hashed to that size.
fn fixed_key(uid: u32, key: &[u8]) -> Option<Key> {
    let hashed = || blake3::hash(key).as_bytes().first_chunk().copied().filter(|_| !key.is_empty());
    Some((uid, key.try_into().ok().or_else(hashed)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_of_any_length_are_kept_apart() {
        let keys = [vec![1], vec![1, 0], vec![0; 16], vec![7; 32], vec![9; 32], vec![7; 64]];
        let reply = |key: &Vec<u8>| Reply { warnings: vec![format!("{key:?}")], ..Reply::default() };
        let mut receipts = Receipts::default();
        keys.iter().for_each(|key| assert!(receipts.add(1, key.clone(), &reply(key), 0).is_some()));
        keys.iter().for_each(|key| assert_eq!(receipts.find(1, key), Some(reply(key))));
        assert_eq!((receipts.find(2, &keys[0]), receipts.add(1, Vec::new(), &reply(&keys[0]), 0)), (None, None));
    }
}
