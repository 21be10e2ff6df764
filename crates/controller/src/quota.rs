//! Bounds on what peers can make the controller hold, shared so that no one of them can take it all.

use std::collections::HashMap;
use std::hash::Hash;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, Weak};

use drover_model::{Code, Failure};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::shared::lock;

/// Shared by uid, and handshakes by address. Connections and handshakes beyond a quota are refused; the rest wait.
pub struct Quotas {
    connections: Quota<u32>,
    /// Apart from the users', so that they cannot lock an administrator out.
    own_connections: Quota<u32>,
    /// Of requests that have been read and not yet answered. Small ones are not counted.
    pub request_bytes: Quota<u32>,
    pub submissions: Quota<u32>,
    /// Cancellations and the like, which never queue behind submissions.
    pub other_changes: Quota<u32>,
    pub reads: Quota<u32>,
    pub lookups: Quota<u32>,
    /// Calls of `job_submit.lua`. One user's cannot hold all its processes.
    pub scripts: Quota<u32>,
    pub handshakes: Quota<IpAddr>,
}

impl Quotas {
    pub fn new(descriptors: usize) -> Self {
        Self {
            connections: Quota::new((descriptors / 8).min(16_384), descriptors / 2),
            own_connections: Quota::new(descriptors / 8, descriptors / 8),
            request_bytes: Quota::new(64 << 20, 512 << 20),
            submissions: Quota::new(128, 1024),
            other_changes: Quota::new(128, 1024),
            reads: Quota::new(8, 64),
            lookups: Quota::new(1, 32),
            scripts: Quota::new(2, 1024),
            handshakes: Quota::new((descriptors / 16).min(128), (descriptors / 8).min(4096)),
        }
    }

    /// Counts one command of `uid`, whether it came to the socket or through a node.
    pub fn connect(&self, uid: u32, own_uid: u32) -> Result<Share, Failure> {
        let quota = if uid == 0 || uid == own_uid { &self.own_connections } else { &self.connections };
        quota.try_take_one(uid).ok_or_else(|| {
            let cause = format!("too many commands are connected (a user may have {})", quota.each);
            Code::QueueFull.because(format!("{cause}; try again when some have ended"))
        })
    }
}

pub struct Quota<K> {
    each: usize,
    all: Arc<Semaphore>,
    holders: Mutex<HashMap<K, Weak<Semaphore>>>,
}

/// Goes back when it is dropped.
pub struct Share {
    _own: OwnedSemaphorePermit,
    _common: OwnedSemaphorePermit,
}

impl<K: Hash + Eq> Quota<K> {
    fn new(each: usize, all: usize) -> Self {
        Self { each, all: Arc::new(Semaphore::new(all)), holders: Mutex::default() }
    }

    /// Holders queue for their own allowance first, so each has only so many places in the common queue.
    pub async fn take(&self, holder: K, amount: usize) -> Share {
        let amount = amount.min(self.each) as u32;
        let own = self.allowance(holder).acquire_many_owned(amount).await.expect("it is never closed");
        let common = self.all.clone().acquire_many_owned(amount).await.expect("it is never closed");
        Share { _own: own, _common: common }
    }

    pub fn try_take_one(&self, holder: K) -> Option<Share> {
        let own = self.allowance(holder).try_acquire_owned().ok()?;
        Some(Share { _own: own, _common: self.all.clone().try_acquire_owned().ok()? })
    }

    fn allowance(&self, holder: K) -> Arc<Semaphore> {
        let mut holders = lock(&self.holders);
        if let Some(allowance) = holders.get(&holder).and_then(Weak::upgrade) {
            return allowance;
        }
        if holders.len() == holders.capacity() {
            holders.retain(|_, allowance| allowance.strong_count() > 0);
        }
        let allowance = Arc::new(Semaphore::new(self.each));
        holders.insert(holder, Arc::downgrade(&allowance));
        allowance
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_holder_cannot_take_what_is_left_for_the_others() {
        let quota = Quota::new(2, 3);
        let shares = ["greedy", "greedy", "greedy", "other", "late"].map(|holder| quota.try_take_one(holder));
        assert_eq!(shares.each_ref().map(Option::is_some), [true, true, false, true, false]);
        drop(shares);
        assert!(quota.try_take_one("late").is_some());
    }

    #[test]
    fn holders_that_have_left_are_forgotten() {
        let quota = Quota::new(1, 1);
        (0..10_000).for_each(|holder| assert!(quota.try_take_one(holder).is_some()));
        assert!(lock(&quota.holders).len() < 100);
    }
}
