//! The little of a node that decides its state, its reason and its release.

use crate::{Cycle, Hardware, NodeInfo, NodeRecord, NodeSpec};

impl NodeInfo {
    /// Equal for nodes that plain `sinfo` cannot tell apart. It has two CPUs, of which none, one or both are in use.
    pub fn outline(&self) -> Self {
        let cpus = self.spec.as_ref().map_or(0, |spec| spec.cpus);
        let spec = |spec: &NodeSpec| NodeSpec { cpus: 2, declared_state: spec.declared_state, ..NodeSpec::default() };
        Self {
            spec: self.spec.as_ref().map(spec),
            record: self.record.as_ref().map(NodeRecord::outline),
            responding: self.responding,
            invalid: self.invalid,
            completing: self.completing,
            allocated_cpus: if self.allocated_cpus == 0 { 0 } else { 1 + u32::from(self.allocated_cpus >= cpus) },
            partitions: self.partitions.clone(),
            release: self.release.clone(),
            hardware: self.hardware.as_ref().map(|_| Hardware::default()),
            ..Self::default()
        }
    }

    /// How many nodes it stands for.
    pub fn multiplicity(&self) -> u32 {
        self.alike.as_ref().map_or(1, |alike| alike.count)
    }
}

impl NodeRecord {
    fn outline(&self) -> Self {
        let Cycle { power, power_down_requested, reboot, boot, .. } = self.cycle();
        let (power, power_down_requested) = (*power, *power_down_requested);
        let has_reason = !self.reason.is_empty();
        Self {
            down: self.down,
            drain: self.drain,
            fail: self.fail,
            reason: self.reason.clone(),
            reason_uid: if has_reason { self.reason_uid } else { 0 },
            reason_time: if has_reason { self.reason_time } else { 0 },
            cycle: Some(Cycle { power, power_down_requested, reboot: *reboot, boot: boot.clone(), ..Cycle::default() }),
            created: self.created.as_ref().map(|_| NodeSpec::default()),
            future: self.future,
            ..Self::default()
        }
    }
}
