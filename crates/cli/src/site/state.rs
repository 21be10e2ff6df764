//! The names of node states.

use drover_model::DeclaredState;

use super::Node;

/// In the order in which sinfo sorts them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Unknown,
    Down,
    Idle,
    Allocated,
    Mixed,
    Future,
}

/// In the order in which sinfo sorts them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    Reserved,
    Cloud,
    Drain,
    Completing,
    NotResponding,
    Fail,
    Maintenance,
    Planned,
    Invalid,
}

/// In the order in which they are written.
const FLAG_NAMES: [(Flag, &str); 9] = [
    (Flag::Cloud, "CLOUD"),
    (Flag::Completing, "COMPLETING"),
    (Flag::Drain, "DRAIN"),
    (Flag::Invalid, "INVALID_REG"),
    (Flag::Fail, "FAIL"),
    (Flag::Maintenance, "MAINTENANCE"),
    (Flag::Reserved, "RESERVED"),
    (Flag::Planned, "PLANNED"),
    (Flag::NotResponding, "NOT_RESPONDING"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeState {
    flags: u16,
    pub base: Base,
}

impl NodeState {
    pub(super) fn of(node: Node<'_>) -> Self {
        let (info, record) = (node.info, node.record);
        let base = match info.allocated_cpus {
            _ if info.is_dormant() => Base::Future,
            _ if record.down => Base::Down,
            0 if !info.responding && info.hardware.is_none() => Base::Unknown,
            0 => Base::Idle,
            held if held < node.spec.cpus => Base::Mixed,
            _ => Base::Allocated,
        };
        let flags = [
            (Flag::Cloud, node.spec.declared_state() == DeclaredState::Cloud),
            (Flag::Drain, record.drain),
            (Flag::Completing, info.completing),
            (Flag::NotResponding, !info.responding && base != Base::Future),
            (Flag::Fail, record.fail),
            (Flag::Reserved, !info.reservation.is_empty()),
            (Flag::Maintenance, info.in_maintenance),
            (Flag::Planned, info.planned),
            (Flag::Invalid, info.invalid),
        ];
        Self { flags: flags.into_iter().map(|(flag, is_set)| u16::from(is_set) << flag as u16).sum(), base }
    }

    pub fn has(self, flag: Flag) -> bool {
        self.flags & (1 << flag as u16) != 0
    }

    /// States sort by their flags, then by their base.
    pub fn rank(self) -> u32 {
        u32::from(self.flags) << u8::BITS | self.base as u32
    }

    /// Some job is on it.
    pub fn is_busy(self) -> bool {
        matches!(self.base, Base::Allocated | Base::Mixed) || self.has(Flag::Completing)
    }

    /// The base, then the flags. scontrol joins them with `+`.
    pub fn words(self) -> Vec<&'static str> {
        let base = match self.base {
            Base::Unknown => "UNKNOWN",
            Base::Down => "DOWN",
            Base::Idle => "IDLE",
            Base::Allocated => "ALLOCATED",
            Base::Mixed => "MIXED",
            Base::Future => "FUTURE",
        };
        let flags = FLAG_NAMES.iter().filter(|(flag, _)| self.has(*flag)).map(|(_, name)| *name);
        [base].into_iter().chain(flags).collect()
    }

    /// `drng` or `down*`.
    pub fn short_name(self) -> String {
        [self.names().0, self.mark()].concat()
    }

    /// `draining` or `down*`.
    pub fn long_name(self) -> String {
        [self.names().1, self.mark()].concat()
    }

    fn names(self) -> (&'static str, &'static str) {
        match self.base {
            _ if self.has(Flag::Invalid) => ("inval", "inval"),
            _ if self.has(Flag::Drain) && self.is_busy() => ("drng", "draining"),
            _ if self.has(Flag::Drain) => ("drain", "drained"),
            _ if self.has(Flag::Fail) && self.is_busy() => ("failg", "failing"),
            _ if self.has(Flag::Fail) => ("fail", "fail"),
            Base::Down => ("down", "down"),
            Base::Allocated => ("alloc", "allocated"),
            _ if self.has(Flag::Completing) => ("comp", "completing"),
            Base::Idle if self.has(Flag::Maintenance) => ("maint", "maint"),
            Base::Idle if self.has(Flag::Reserved) => ("resv", "reserved"),
            Base::Idle if self.has(Flag::Planned) => ("plnd", "planned"),
            Base::Idle => ("idle", "idle"),
            Base::Mixed => ("mix", "mixed"),
            Base::Future => ("futr", "future"),
            Base::Unknown => ("unk", "unknown"),
        }
    }

    fn mark(self) -> &'static str {
        match self.names().0 {
            "inval" => "",
            name if self.has(Flag::Maintenance) && name != "maint" => "$",
            _ if self.has(Flag::NotResponding) => "*",
            "alloc" if self.has(Flag::Completing) => "+",
            _ => "",
        }
    }
}
