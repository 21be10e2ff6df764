//! The peers that were turned away lately, for the log and for `drover doctor`.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use drover_wire::command::Finding;
use tracing::warn;

use crate::shared::lock;

const KEPT: usize = 16;
const KEPT_FOR: Duration = Duration::from_secs(600);

struct Refusal {
    peer: IpAddr,
    cause: String,
    count: u64,
    first: Instant,
}

/// A peer is logged once in `KEPT_FOR`, and only `KEPT` peers are, so strangers cannot fill the log.
#[derive(Default)]
pub struct Refusals(Mutex<VecDeque<Refusal>>);

impl Refusals {
    pub fn note(&self, peer: IpAddr, cause: impl ToString) {
        let mut refusals = lock(&self.0);
        refusals.retain(|refusal| refusal.first.elapsed() < KEPT_FOR);
        let cause = cause.to_string().replace(char::is_control, " ");
        if let Some(refusal) = refusals.iter_mut().find(|refusal| refusal.peer == peer) {
            (refusal.cause, refusal.count) = (cause, refusal.count + 1);
        } else if refusals.len() < KEPT {
            warn!("refused {peer}: {cause}");
            refusals.push_back(Refusal { peer, cause, count: 1, first: Instant::now() });
        }
    }

    pub fn findings(&self) -> Vec<Finding> {
        let finding = |Refusal { peer, cause, count, first }: &Refusal| {
            let seconds = first.elapsed().as_secs();
            let text =
                format!("The controller refused {count} connection(s) from {peer} in the last {seconds} s: {cause}.");
            Finding { is_problem: false, text }
        };
        lock(&self.0).iter().filter(|refusal| refusal.first.elapsed() < KEPT_FOR).map(finding).collect()
    }
}
