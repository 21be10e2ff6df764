//! Scripts and environments on their way to a node: the latest from memory, the rest from the store.

use std::sync::{Arc, Mutex};

use drover_model::{Code, Failure, Payload};
use drover_store::Reader;
use lru::LruCache;
use prost::Message;

use crate::shared::{Shared, lock, off_loop};

const MAX_CACHED: usize = 8192;
const MAX_CACHED_BYTES: usize = 48 << 20;

pub struct Payloads {
    cache: Mutex<Cache>,
    /// Its own, so that no listing can delay a launch.
    reader: tokio::sync::Mutex<Arc<Mutex<Reader>>>,
}

struct Cache {
    /// Encoded, as they go to a node.
    entries: LruCache<Vec<u8>, Arc<[u8]>>,
    bytes: usize,
}

impl Payloads {
    pub fn new(reader: Reader) -> Self {
        let cache = Cache { entries: LruCache::unbounded(), bytes: 0 };
        Self { cache: Mutex::new(cache), reader: Arc::new(Mutex::new(reader)).into() }
    }

    /// Returns it encoded.
    pub fn remember(&self, id: &[u8], payload: &Payload) -> Arc<[u8]> {
        let mut cache = lock(&self.cache);
        if let Some(encoded) = cache.entries.get(id) {
            return encoded.clone();
        }
        let encoded: Arc<[u8]> = payload.encode_to_vec().into();
        cache.entries.put(id.to_vec(), encoded.clone());
        cache.bytes += encoded.len();
        while (cache.bytes > MAX_CACHED_BYTES || cache.entries.len() > MAX_CACHED)
            && let Some((_, oldest)) = cache.entries.pop_lru()
        {
            cache.bytes -= oldest.len();
        }
        encoded
    }

    fn cached(&self, id: &[u8]) -> Option<Arc<[u8]>> {
        lock(&self.cache).entries.get(id).cloned()
    }
}

pub async fn fetch(shared: &Shared, id: &[u8]) -> Result<Payload, Failure> {
    Payload::decode(&*fetch_encoded(shared, id).await?).map_err(|error| Code::Storage.because(error.to_string()))
}

pub async fn fetch_encoded(shared: &Shared, id: &[u8]) -> Result<Arc<[u8]>, Failure> {
    let payloads = &shared.payloads;
    if let Some(payload) = payloads.cached(id) {
        return Ok(payload);
    }
    // One node reads, and those that wait for the same array then find it cached.
    let turn = payloads.reader.lock().await;
    if let Some(payload) = payloads.cached(id) {
        return Ok(payload);
    }
    let (reader, wanted) = (turn.clone(), id.to_vec());
    let payload = off_loop(move || read(&lock(&reader), &wanted)).await?;
    Ok(payloads.remember(id, &payload))
}

pub fn read(reader: &Reader, id: &[u8]) -> Result<Payload, Failure> {
    reader.payload(id)?.ok_or_else(|| Code::Storage.because("the job's script is no longer in the controller's store"))
}
