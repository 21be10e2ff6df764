//! Certificates after the join: renewing them, revoking them, and ending the connections that rest on them.

use std::collections::HashSet;
use std::sync::Arc;

use drover_net::{Connection, Lifetime, NetError};
use drover_wire::command::Finding;
use drover_wire::join::Answer;
use tokio::sync::broadcast;
use tracing::info;

use crate::shared::{Shared, now, off_loop};

/// A connection that falls this many behind is ended, and its node's next is checked against the roll.
const MAX_UNSEEN: usize = 1024;

/// Tells open connections whose certificates have been struck off the roll.
pub struct Dismissals(broadcast::Sender<Arc<HashSet<String>>>);

/// Take it before the roll is checked, so that nothing is missed in between.
pub struct Watch(broadcast::Receiver<Arc<HashSet<String>>>);

impl Default for Dismissals {
    fn default() -> Self {
        Self(broadcast::Sender::new(MAX_UNSEEN))
    }
}

impl Dismissals {
    pub fn watch(&self) -> Watch {
        Watch(self.0.subscribe())
    }

    pub fn announce(&self, names: impl IntoIterator<Item = String>) {
        drop(self.0.send(Arc::new(names.into_iter().collect())));
    }
}

impl Watch {
    pub async fn dismissal_of(mut self, name: String) {
        while self.0.recv().await.is_ok_and(|names| !names.contains(&name)) {}
    }
}

/// Acts on a configuration that has just been adopted.
pub fn adopt(shared: &Shared) {
    let chosen = shared.view().config().certificate_seconds;
    shared.authority.set_lifetime(chosen.map(|seconds| Lifetime { seconds, is_chosen: true }).unwrap_or_default());
}

pub async fn renew(shared: &Shared, name: &str, shown: Vec<u8>, public_key: Vec<u8>, connection: &mut Connection) {
    let authority = shared.authority.clone();
    let answer = match off_loop(move || authority.renew(&shown, public_key).map_err(NetError::into_failure)).await {
        Ok(None) => Answer::default(),
        Ok(Some(certificate)) => {
            info!("{name} has renewed its certificate");
            Answer { certificate, ..Answer::default() }
        }
        Err(failure) => Answer { refusal: Some(failure), ..Answer::default() },
    };
    drop(connection.writer.send(&answer).await);
}

pub fn findings(shared: &Shared) -> impl Iterator<Item = Finding> + use<> {
    let (expired, soon): (Vec<_>, Vec<_>) =
        shared.authority.overdue().unwrap_or_default().into_iter().partition(|(_, expiry)| *expiry <= now());
    let advice = [
        (
            expired,
            "have expired; let each join again (`drover invite --nodes`), or `drover revoke` those that are gone",
        ),
        (soon, "expire soon; start their agents, which renew them"),
    ];
    advice.into_iter().filter(|(members, _)| !members.is_empty()).map(|(members, advice)| {
        let names = drover_hostlist::fold_sorted(members.iter().map(|(name, _)| name.as_str()));
        Finding { is_problem: true, text: format!("The certificates of {names} {advice}.") }
    })
}
