//! The settings for preemption.

use drover_model::PreemptMode;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Preemption {
    /// None where no job is preempted.
    pub basis: Option<PreemptBasis>,
    /// For partitions and QOS that set none.
    pub mode: PreemptMode,
    pub within_qos: bool,
    pub exempt_seconds: u32,
    pub youngest_first: bool,
    /// A job's `--signal` is sent when its grace time begins.
    pub sends_user_signal: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PreemptBasis {
    Partition,
    Qos,
}
