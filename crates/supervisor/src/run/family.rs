//! The processes of a run: all that descend from its supervisor, which adopts the orphans among them.

use std::collections::BTreeSet;

use drover_sys::children;
use drover_sys::processes::{self, Process};

/// How often a suspension looks again for processes that were forked while it stopped the others.
const MAX_STOP_ROUNDS: usize = 8;

pub struct Family {
    /// A child that leads a process group, and has not been reaped.
    leader: Option<u32>,
    members: Vec<Process>,
}

impl Family {
    pub fn find(leader: Option<u32>) -> Self {
        let own = std::process::id();
        Self { leader, members: processes::families(&processes::all(), |process| process.parent == own) }
    }

    pub fn handles(&self, signal: i32) -> bool {
        self.members.iter().any(|member| member.handles(signal))
    }

    /// Each member gets the signal once.
    pub fn signal(&self, signal: i32) {
        // Most are in the leader's group, where none can slip away by forking.
        if let Some(leader) = self.leader {
            children::signal_group(leader, signal);
        }
        self.members.iter().filter(|member| Some(member.group) != self.leader).for_each(|member| member.signal(signal));
    }

    pub fn stop(leader: Option<u32>) {
        let mut stopped = BTreeSet::new();
        for _ in 0..MAX_STOP_ROUNDS {
            let family = Self::find(leader);
            let before = stopped.len();
            stopped.extend(family.members.iter().map(|member| member.pid));
            if stopped.len() == before {
                break;
            }
            family.signal(libc::SIGSTOP);
        }
    }
}
