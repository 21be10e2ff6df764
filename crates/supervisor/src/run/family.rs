//! The processes of a run: all that descend from its supervisor, which adopts the orphans among them.

use std::collections::BTreeSet;

use drover_sys::children;
use drover_sys::processes::{self, Process};

/// How often a suspension looks again for processes that were forked while it stopped the others.
const MAX_STOP_ROUNDS: usize = 8;

pub struct Family {
    /// Children that lead process groups, and have not been reaped.
    leaders: BTreeSet<u32>,
    members: Vec<Process>,
}

impl Family {
    /// It leaves out the children in `spared`, and what is in their sessions.
    pub fn find(leaders: Vec<u32>, spared: BTreeSet<u32>) -> Self {
        let own = std::process::id();
        let is_root =
            |child: &Process| child.parent == own && !spared.contains(&child.pid) && !spared.contains(&child.session);
        Self { leaders: leaders.into_iter().collect(), members: processes::families(&processes::all(), is_root) }
    }

    pub fn pids(&self) -> Vec<u32> {
        self.members.iter().map(|member| member.pid).collect()
    }

    pub fn handles(&self, signal: i32) -> bool {
        self.members.iter().any(|member| member.handles(signal))
    }

    /// Each member gets the signal once.
    pub fn signal(&self, signal: i32) {
        // Most are in a leader's group, where none can slip away by forking.
        self.leaders.iter().for_each(|&leader| children::signal_group(leader, signal));
        let strays = self.members.iter().filter(|member| !self.leaders.contains(&member.group));
        strays.for_each(|member| member.signal(signal));
    }

    pub fn stop(find: impl Fn() -> Self) {
        let mut stopped = BTreeSet::new();
        for _ in 0..MAX_STOP_ROUNDS {
            let family = find();
            let before = stopped.len();
            stopped.extend(family.members.iter().map(|member| member.pid));
            if stopped.len() == before {
                break;
            }
            family.signal(libc::SIGSTOP);
        }
    }
}
