//! Keeps one user's commands from taking the descriptors or the memory that others, and jobs, need.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use drover_model::{Code, Failure};
use drover_wire::frame::MAX_BYTES;
use rustix::process::{Resource, getrlimit};
use tokio::sync::{Semaphore, SemaphorePermit};

const MAX_CONNECTIONS: u64 = 16 << 10;
/// One user may have this fraction of all connections.
const USERS_TO_FILL: usize = 4;
/// A user's further requests wait while this many bytes of theirs are on their way through.
const BYTES_PER_USER: usize = 2 * MAX_BYTES;

pub struct Quotas {
    limit: usize,
    /// Each connection holds a reference to this, and one to its user's entry.
    all: Arc<()>,
    users: HashMap<u32, Weak<Semaphore>>,
}

/// One connection's place.
pub struct Share {
    _all: Arc<()>,
    bytes: Arc<Semaphore>,
}

impl Quotas {
    pub fn new() -> Self {
        // A command takes two descriptors, and half of them are kept for supervisors.
        let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        Self::with_limit((files / 4).min(MAX_CONNECTIONS) as usize)
    }

    fn with_limit(limit: usize) -> Self {
        Self { limit, all: Arc::new(()), users: HashMap::new() }
    }

    pub fn admit(&mut self, uid: u32) -> Result<Share, Failure> {
        self.users.retain(|_, user| user.strong_count() > 0);
        let user = self.users.entry(uid).or_default();
        let (own, all) = (user.strong_count(), Arc::strong_count(&self.all) - 1);
        let full = |whose: String| Code::QueueFull.because(format!("{whose} on this machine; let some of them finish"));
        if own >= self.limit / USERS_TO_FILL {
            return Err(full(format!("you already have {own} commands connected")));
        }
        if all >= self.limit && uid != 0 {
            return Err(full(format!("{all} commands are already connected")));
        }
        let bytes = user.upgrade().unwrap_or_else(|| Arc::new(Semaphore::new(BYTES_PER_USER)));
        *user = Arc::downgrade(&bytes);
        Ok(Share { _all: self.all.clone(), bytes })
    }
}

impl Share {
    /// Waits for room for a request, which is no larger than a frame.
    pub async fn reserve(&self, bytes: usize) -> SemaphorePermit<'_> {
        self.bytes.acquire_many(bytes as u32).await.expect("the semaphore is never closed")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_user_cannot_shut_out_another_and_nobody_shuts_out_root() {
        let mut quotas = Quotas::with_limit(8);
        let mut held = Vec::new();
        for uid in 1..=4 {
            held.extend([quotas.admit(uid).unwrap(), quotas.admit(uid).unwrap()]);
            assert!(quotas.admit(uid).is_err());
        }
        assert!(quotas.admit(5).is_err());
        assert!(quotas.admit(0).is_ok());
        held.pop();
        assert!(quotas.admit(4).is_ok());
    }
}
