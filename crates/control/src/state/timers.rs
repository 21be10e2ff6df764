//! Timers. Setting one replaces its earlier time.

use std::collections::BTreeSet;

use drover_model::{JobId, Timestamp};
use drover_sched::{Lookup, NodeIndex};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Timer {
    Job(JobId),
    /// An `after` condition with a delay.
    Dependency(JobId),
    Node(NodeIndex),
    Power(NodeIndex),
    Reservations,
    /// Those that are due at this time.
    HealthChecks(Timestamp),
    Triggers,
    Buffer(JobId),
    BufferSurvey,
    /// A job in the way of this one can be preempted from then on.
    Pass(JobId),
    Step(JobId, u32),
    /// A job's steps stop waiting for a node that is away.
    WaitingSteps(JobId),
    Attendant(crate::Subject),
}

#[derive(Default)]
pub(crate) struct Timers {
    times: Lookup<Timer, Timestamp>,
    in_order: BTreeSet<(Timestamp, Timer)>,
}

impl Timers {
    pub fn set(&mut self, timer: Timer, time: Option<Timestamp>) {
        if let Some(old) = self.times.remove(&timer) {
            self.in_order.remove(&(old, timer));
        }
        if let Some(time) = time {
            self.times.insert(timer, time);
            self.in_order.insert((time, timer));
        }
    }

    pub fn next(&self) -> Option<Timestamp> {
        self.in_order.first().map(|(time, _)| *time)
    }

    pub fn pop_due(&mut self, now: Timestamp) -> Option<Timer> {
        let (_, timer) = *self.in_order.first().filter(|(time, _)| *time <= now)?;
        self.set(timer, None);
        Some(timer)
    }
}
