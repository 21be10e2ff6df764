//! Keys and values, within a bound.

use std::collections::BTreeMap;

use crate::mail::MAX_EXCHANGE_BYTES;
use crate::protocol::Pair;

/// The limits that clients are told, which count a NUL.
pub const MAX_KEY_BYTES: usize = 64;
pub const MAX_VALUE_BYTES: usize = 1024;
/// What an entry costs beyond its text.
const ENTRY_BYTES: usize = 64;

#[derive(Debug, Default)]
pub struct Table {
    entries: BTreeMap<Vec<u8>, Vec<u8>>,
    bytes: usize,
}

impl Table {
    pub fn get(&self, key: &[u8]) -> Option<&[u8]> {
        self.entries.get(key).map(Vec::as_slice)
    }

    pub fn put(&mut self, key: &[u8], value: &[u8]) -> Result<(), &'static str> {
        if key.len() > MAX_VALUE_BYTES || value.len() > MAX_VALUE_BYTES {
            return Err("the key or its value is too long");
        }
        if self.bytes + cost(key, value) > MAX_EXCHANGE_BYTES {
            return Err("the ranks have published more than 128 MiB");
        }
        self.remove(key);
        self.bytes += cost(key, value);
        self.entries.insert(key.to_vec(), value.to_vec());
        Ok(())
    }

    pub fn remove(&mut self, key: &[u8]) -> Option<Vec<u8>> {
        self.entries.remove(key).inspect(|value| self.bytes -= cost(key, value))
    }

    pub fn into_pairs(self) -> Vec<Pair> {
        self.entries.into_iter().map(|(key, value)| Pair { key, value }).collect()
    }
}

fn cost(key: &[u8], value: &[u8]) -> usize {
    key.len() + value.len() + ENTRY_BYTES
}
