//! The names of node states.

use drover_model::Power;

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
    PoweredDown,
    Fail,
    PoweringUp,
    Maintenance,
    RebootRequested,
    PoweringDown,
    RebootIssued,
    Planned,
    Invalid,
    PowerDown,
    PowerUp,
    Dynamic,
}

/// In the order in which they are written.
const FLAG_NAMES: [(Flag, &str); 17] = [
    (Flag::Cloud, "CLOUD"),
    (Flag::Completing, "COMPLETING"),
    (Flag::Drain, "DRAIN"),
    (Flag::Dynamic, "DYNAMIC_NORM"),
    (Flag::Invalid, "INVALID_REG"),
    (Flag::Fail, "FAIL"),
    (Flag::Maintenance, "MAINTENANCE"),
    (Flag::PowerDown, "POWER_DOWN"),
    (Flag::PowerUp, "POWER_UP"),
    (Flag::PoweredDown, "POWERED_DOWN"),
    (Flag::RebootRequested, "REBOOT_REQUESTED"),
    (Flag::RebootIssued, "REBOOT_ISSUED"),
    (Flag::Reserved, "RESERVED"),
    (Flag::Planned, "PLANNED"),
    (Flag::NotResponding, "NOT_RESPONDING"),
    (Flag::PoweringUp, "POWERING_UP"),
    (Flag::PoweringDown, "POWERING_DOWN"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeState {
    flags: u32,
    pub base: Base,
}

impl NodeState {
    pub(super) fn of(node: Node<'_>) -> Self {
        let (info, record) = (node.info, node.record);
        let cycle = record.cycle();
        let is_powering_up = cycle.begun_boot().is_some() && !cycle.is_reboot_issued();
        let base = match info.allocated_cpus {
            _ if info.is_dormant() => Base::Future,
            _ if record.down || cycle.is_reboot_issued() => Base::Down,
            0 if !info.responding && info.hardware.is_none() && cycle.is_steady() => Base::Unknown,
            0 => Base::Idle,
            held if held < node.spec.cpus => Base::Mixed,
            _ => Base::Allocated,
        };
        let flags = [
            (Flag::Cloud, node.spec.is_cloud()),
            (Flag::Drain, record.drain),
            (Flag::Completing, info.completing),
            (Flag::NotResponding, is_powering_up || (!info.responding && cycle.is_steady() && base != Base::Future)),
            (Flag::PowerDown, cycle.power_down_requested),
            (Flag::PoweringDown, cycle.power() == Power::GoingDown),
            (Flag::PoweredDown, cycle.power() == Power::Off && !is_powering_up),
            (Flag::PowerUp, cycle.boot.is_some() && cycle.begun_boot().is_none()),
            (Flag::PoweringUp, is_powering_up),
            (Flag::RebootRequested, cycle.reboot.is_some() && !cycle.is_reboot_issued()),
            (Flag::RebootIssued, cycle.is_reboot_issued()),
            (Flag::Dynamic, record.created.is_some()),
            (Flag::Fail, record.fail),
            (Flag::Reserved, !info.reservation.is_empty()),
            (Flag::Maintenance, info.in_maintenance),
            (Flag::Planned, info.planned),
            (Flag::Invalid, info.invalid),
        ];
        Self { flags: flags.into_iter().map(|(flag, is_set)| u32::from(is_set) << flag as u32).sum(), base }
    }

    pub fn has(self, flag: Flag) -> bool {
        self.flags & (1 << flag as u32) != 0
    }

    /// States sort by their flags, then by their base.
    pub fn rank(self) -> u32 {
        self.flags << u8::BITS | self.base as u32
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
            Base::Down if self.has(Flag::RebootIssued) => ("boot", "reboot"),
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
            _ if self.has(Flag::RebootRequested) => "@",
            _ if self.has(Flag::RebootIssued) => "^",
            _ if self.has(Flag::PoweringUp) => "#",
            _ if self.has(Flag::PoweringDown) => "%",
            _ if self.has(Flag::PoweredDown) => "~",
            _ if self.has(Flag::PowerDown) => "!",
            _ if self.has(Flag::NotResponding) => "*",
            "alloc" if self.has(Flag::Completing) => "+",
            _ => "",
        }
    }
}
