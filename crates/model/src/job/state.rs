//! The names of job states and exits.

use std::fmt;

use crate::{Exit, JobState};

const NAMES: [(JobState, &str, &str); 18] = [
    (JobState::Pending, "PENDING", "PD"),
    (JobState::Running, "RUNNING", "R"),
    (JobState::Suspended, "SUSPENDED", "S"),
    (JobState::Completed, "COMPLETED", "CD"),
    (JobState::Cancelled, "CANCELLED", "CA"),
    (JobState::Failed, "FAILED", "F"),
    (JobState::Timeout, "TIMEOUT", "TO"),
    (JobState::NodeFail, "NODE_FAIL", "NF"),
    (JobState::Preempted, "PREEMPTED", "PR"),
    (JobState::BootFail, "BOOT_FAIL", "BF"),
    (JobState::Deadline, "DEADLINE", "DL"),
    (JobState::OutOfMemory, "OUT_OF_MEMORY", "OOM"),
    (JobState::Requeued, "REQUEUED", "RQ"),
    (JobState::Configuring, "CONFIGURING", "CF"),
    (JobState::Completing, "COMPLETING", "CG"),
    (JobState::StageOut, "STAGE_OUT", "SO"),
    (JobState::SpecialExit, "SPECIAL_EXIT", "SE"),
    (JobState::Stopped, "STOPPED", "ST"),
];

impl JobState {
    pub fn all() -> impl Iterator<Item = Self> {
        NAMES.iter().map(|(state, ..)| *state)
    }

    /// A filter with these takes a job in any state. They are those that every release knows.
    pub fn any() -> impl Iterator<Item = Self> {
        Self::all().filter(|state| !matches!(state, Self::StageOut | Self::SpecialExit | Self::Stopped))
    }

    pub fn name(self) -> &'static str {
        NAMES[self as usize].1
    }

    pub fn short_name(self) -> &'static str {
        NAMES[self as usize].2
    }

    /// Reads a long or short name, in any case.
    pub fn named(text: &str) -> Option<Self> {
        let is = |name: &str| name.eq_ignore_ascii_case(text);
        NAMES.iter().find(|(_, long, short)| is(long) || is(short)).map(|(state, ..)| *state)
    }

    pub fn has_ended(self) -> bool {
        use JobState::{Completing, Configuring, Pending, Running, SpecialExit, Stopped, Suspended};
        !matches!(self, Pending | Configuring | Running | Suspended | Completing | SpecialExit | Stopped)
    }
}

impl Exit {
    pub fn is_success(self) -> bool {
        self == Self::default()
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.code, self.signal)
    }
}
