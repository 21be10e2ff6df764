//! A node's state in one word, for the maps of `drover top` and the dashboard.

use super::{Base, Flag, NodeState};

/// From the least in need of attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Condition {
    Off,
    Idle,
    Reserved,
    Mixed,
    Full,
    Drained,
    Down,
}

impl Condition {
    pub fn of(state: NodeState) -> Self {
        let has = |flags: &[Flag]| flags.iter().any(|flag| state.has(*flag));
        match state.base {
            _ if has(&[Flag::PoweredDown, Flag::PoweringDown, Flag::PoweringUp, Flag::RebootIssued]) => Self::Off,
            Base::Down | Base::Unknown | Base::Future => Self::Down,
            _ if has(&[Flag::NotResponding, Flag::Invalid]) => Self::Down,
            _ if has(&[Flag::Drain, Flag::Fail]) => Self::Drained,
            Base::Allocated => Self::Full,
            _ if state.is_busy() => Self::Mixed,
            _ if has(&[Flag::Reserved, Flag::Maintenance]) => Self::Reserved,
            _ => Self::Idle,
        }
    }

    pub fn name(self) -> &'static str {
        ["off", "idle", "reserved", "mixed", "full", "drained", "down"][self as usize]
    }
}
