//! Behaviour of reservations.

use crate::{Reservation, Timestamp};

impl Reservation {
    /// The flags that Drover honours, in the order in which Slurm shows them.
    pub const FLAGS: [&str; 21] = [
        "MAINT",
        "FLEX",
        "OVERLAP",
        "IGNORE_JOBS",
        "HOURLY",
        "DAILY",
        "WEEKDAY",
        "WEEKEND",
        "WEEKLY",
        "SPEC_NODES",
        "ALL_NODES",
        "ANY_NODES",
        "STATIC",
        "PART_NODES",
        "TIME_FLOAT",
        "REPLACE",
        "REPLACE_DOWN",
        "PURGE_COMP",
        "NO_HOLD_JOBS_AFTER_END",
        "MAGNETIC",
        "USER_DELETE",
    ];

    pub fn has(&self, flag: &str) -> bool {
        debug_assert!(Self::FLAGS.contains(&flag));
        self.flags.iter().any(|name| name == flag)
    }

    pub fn set_flag(&mut self, flag: &str, is_set: bool) {
        let is_kept = |name: &&str| if *name == flag { is_set } else { self.has(name) };
        self.flags = Self::FLAGS.into_iter().filter(is_kept).map(str::to_owned).collect();
    }

    pub fn is_active(&self, now: Timestamp) -> bool {
        (self.start..self.end).contains(&now)
    }

    pub fn hostlist(&self) -> String {
        drover_hostlist::fold(self.shares.iter().map(|share| share.node.as_str()))
    }

    /// The licences of this name that it keeps.
    pub fn license_count(&self, name: &str) -> u32 {
        self.licenses.iter().find(|license| license.name == name).map_or(0, |license| license.count)
    }
}
