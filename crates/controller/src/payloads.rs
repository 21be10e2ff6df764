//! Scripts and environments on their way to a node: the latest from memory, the rest from the store.

use std::sync::{Arc, Mutex};

use drover_model::{Code, Failure, Payload};
use drover_store::Reader;
use lru::LruCache;
use prost::Message;

use crate::shared::{Shared, lock, off_loop};

const MAX_CACHED: usize = 1024;
const MAX_CACHED_BYTES: usize = 48 << 20;

pub struct Payloads {
    cache: Mutex<Cache>,
    /// Its own, so that no listing can delay a launch.
    reader: tokio::sync::Mutex<Arc<Mutex<Reader>>>,
}

struct Cache {
    entries: LruCache<Vec<u8>, (Arc<Payload>, usize)>,
    bytes: usize,
}

impl Payloads {
    pub fn new(reader: Reader) -> Self {
        let cache = Cache { entries: LruCache::unbounded(), bytes: 0 };
        Self { cache: Mutex::new(cache), reader: Arc::new(Mutex::new(reader)).into() }
    }

    pub fn remember(&self, id: &[u8], payload: &Arc<Payload>) {
        let mut cache = lock(&self.cache);
        if cache.entries.get(id).is_some() {
            return;
        }
        let bytes = payload.encoded_len();
        cache.entries.put(id.to_vec(), (payload.clone(), bytes));
        cache.bytes += bytes;
        while (cache.bytes > MAX_CACHED_BYTES || cache.entries.len() > MAX_CACHED)
            && let Some((_, (_, bytes))) = cache.entries.pop_lru()
        {
            cache.bytes -= bytes;
        }
    }

    fn cached(&self, id: &[u8]) -> Option<Arc<Payload>> {
        lock(&self.cache).entries.get(id).map(|(payload, _)| payload.clone())
    }
}

pub async fn fetch(shared: &Shared, id: &[u8]) -> Result<Arc<Payload>, Failure> {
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
    let payload = Arc::new(off_loop(move || read(&lock(&reader), &wanted)).await?);
    payloads.remember(id, &payload);
    Ok(payload)
}

pub fn read(reader: &Reader, id: &[u8]) -> Result<Payload, Failure> {
    reader.payload(id)?.ok_or_else(|| Code::Storage.because("the job's script is no longer in the controller's store"))
}
