//! From the numbers that the kernel gives to a caller with names and rights.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use drover_control::Caller;
use drover_model::{Code, Failure, Identity};
use drover_sys::users;
use lru::LruCache;

use crate::shared::{Shared, lock, off_loop};

const KEPT: NonZeroUsize = NonZeroUsize::new(4096).expect("it is not zero");
const FRESH_FOR: Duration = Duration::from_secs(60);
const LOOKUP_TIME: Duration = Duration::from_secs(10);

pub struct Callers {
    pub own_uid: u32,
    known: Mutex<LruCache<Identity, (Instant, Arc<Caller>)>>,
}

impl Default for Callers {
    fn default() -> Self {
        Self { own_uid: users::own_uid(), known: Mutex::new(LruCache::new(KEPT)) }
    }
}

impl Callers {
    /// For when SlurmUser may have changed.
    pub fn forget_all(&self) {
        lock(&self.known).clear();
    }

    fn recall(&self, identity: &Identity, max_age: Duration) -> Option<Arc<Caller>> {
        lock(&self.known).get(identity).filter(|(since, _)| since.elapsed() < max_age).map(|(_, caller)| caller.clone())
    }
}

/// While the directory server is slow, an old answer serves.
pub async fn resolve(shared: &Arc<Shared>, identity: &Identity) -> Result<Arc<Caller>, Failure> {
    if let Some(caller) = shared.callers.recall(identity, FRESH_FOR) {
        return Ok(caller);
    }
    let lookup = async {
        let share = shared.quotas.lookups.take(identity.uid, 1).await;
        let (shared, identity) = (shared.clone(), identity.clone());
        off_loop(move || {
            let _share = share;
            Ok(shared.callers.recall(&identity, FRESH_FOR).unwrap_or_else(|| look_up(&shared, identity)))
        })
        .await
    };
    tokio::time::timeout(LOOKUP_TIME, lookup).await.unwrap_or_else(|_| {
        shared.callers.recall(identity, Duration::MAX).ok_or_else(|| {
            let (uid, remedy) = (identity.uid, "ask an administrator to check the user directory on its machine");
            Code::InvalidUserId.because(format!("the controller could not look up user {uid} in time; {remedy}"))
        })
    })
}

fn look_up(shared: &Shared, identity: Identity) -> Arc<Caller> {
    let Identity { uid, gid, groups } = &identity;
    let group_name = |gid: &u32| users::group_name(*gid).unwrap_or_else(|| gid.to_string());
    let is_slurm_user = |name: &str| users::by_name(name).map(|user| user.uid).or(name.parse().ok()) == Some(*uid);
    let caller = Arc::new(Caller {
        user_name: users::by_uid(*uid).map_or_else(|| uid.to_string(), |user| user.name),
        group_name: group_name(gid),
        group_names: groups.iter().filter(|other| *other != gid).chain([gid]).map(group_name).collect(),
        is_admin: [0, shared.callers.own_uid].contains(uid)
            || shared.view().config().slurm_user.as_deref().is_some_and(is_slurm_user),
        identity: identity.clone(),
        ..Caller::default()
    });
    lock(&shared.callers.known).put(identity, (Instant::now(), caller.clone()));
    caller
}
