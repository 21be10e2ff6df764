//! One node's description.

use std::sync::LazyLock;

use drover_model::{AfterReboot, GresSpec, IndexSet, NodeInfo, NodeRecord, NodeSpec, Tres};

use super::NodeState;

#[derive(Clone, Copy, Debug)]
pub struct Node<'a> {
    pub info: &'a NodeInfo,
    pub spec: &'a NodeSpec,
    pub record: &'a NodeRecord,
}

impl<'a> Node<'a> {
    pub fn new(info: &'a NodeInfo) -> Self {
        static BLANK: LazyLock<(NodeSpec, NodeRecord)> = LazyLock::new(Default::default);
        Self { info, spec: info.spec.as_ref().unwrap_or(&BLANK.0), record: info.record.as_ref().unwrap_or(&BLANK.1) }
    }

    pub fn name(self) -> &'a str {
        &self.spec.name
    }

    /// Of all that `nodes` stand for. Those that stand for one keep their order.
    pub fn hostlist(nodes: &[Self]) -> String {
        let lists: Vec<_> = nodes.iter().filter_map(|node| Some(node.info.alike.as_ref()?.names.as_str())).collect();
        match lists[..] {
            [] => drover_hostlist::fold(nodes.iter().map(|node| node.name())),
            [only] => only.to_owned(),
            _ => {
                let names: Vec<_> = lists.into_iter().flat_map(drover_hostlist::expand).flatten().collect();
                drover_hostlist::fold_sorted(names.iter().map(String::as_str))
            }
        }
    }

    pub fn state(self) -> NodeState {
        NodeState::of(self)
    }

    pub fn weight(self) -> u32 {
        self.record.weight.unwrap_or(self.spec.weight)
    }

    /// Separated by commas; empty if it has none.
    pub fn features(self) -> String {
        self.spec.features.join(",")
    }

    pub fn active_features(self) -> String {
        let inactive: Vec<_> = self.spec.modes_beyond(&self.record.cycle().modes).collect();
        let active = self.spec.features.iter().filter(|name| !inactive.contains(name));
        active.map(String::as_str).collect::<Vec<_>>().join(",")
    }

    /// Its cloud instance's id and type; either may be empty.
    pub fn instance(self) -> (&'a str, &'a str) {
        self.record.whereabouts.as_ref().map_or(("", ""), |it| (&it.instance_id, &it.instance_type))
    }

    /// What `scontrol reboot nextstate=` asked for.
    pub fn next_state(self) -> Option<&'static str> {
        match self.record.cycle().reboot?.after() {
            AfterReboot::AsBefore => None,
            AfterReboot::Resume => Some("RESUME"),
            AfterReboot::Down => Some("DOWN"),
        }
    }

    /// `gpu:a100:2,nic:1`; empty if it has none.
    pub fn gres(self) -> String {
        let word = |gres: &GresSpec| {
            let mark = if gres.no_consume { ":no_consume" } else { "" };
            format!("{}{mark}:{}", gres_label(gres), count_text(gres.count))
        };
        self.spec.gres.iter().map(word).collect::<Vec<_>>().join(",")
    }

    pub(super) fn gres_used(self) -> impl Iterator<Item = String> {
        self.spec.gres.iter().map(move |gres| {
            let held = self.info.allocated_gres.iter().filter(|held| held.name == gres.name && held.kind == gres.kind);
            let count = held.clone().fold(0u64, |sum, held| sum.saturating_add(held.count));
            let devices: IndexSet = held.flat_map(|held| held.devices.iter().copied()).collect();
            let label = gres_label(gres);
            match (gres.devices.is_empty(), devices.is_empty()) {
                (true, _) => format!("{label}:{}", count_text(count)),
                (false, true) => format!("{label}:{count}(IDX:N/A)"),
                (false, false) => format!("{label}:{count}(IDX:{devices})"),
            }
        })
    }

    pub fn configured_tres(self) -> Tres {
        Tres { nodes: 0, ..Tres::of_nodes([self.spec]) }
    }

    pub fn allocated_tres(self) -> Tres {
        let (cpus, memory_mib) = (self.info.allocated_cpus.into(), self.info.allocated_memory_mib);
        Tres { cpus, memory_mib, ..Tres::default() }.with_gres(&self.info.allocated_gres)
    }
}

fn gres_label(gres: &GresSpec) -> String {
    if gres.kind.is_empty() { gres.name.clone() } else { format!("{}:{}", gres.name, gres.kind) }
}

/// `3`, or `4G` for a whole number of 1024s.
fn count_text(mut count: u64) -> String {
    let mut suffix = "";
    for larger in ["K", "M", "G", "T", "P"] {
        if count == 0 || !count.is_multiple_of(1024) {
            break;
        }
        (count, suffix) = (count / 1024, larger);
    }
    format!("{count}{suffix}")
}
