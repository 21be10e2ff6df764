//! `--mem-bind`: the NUMA nodes from which a task's memory comes.

use std::str::FromStr;

use drover_model::text::Invalid;
use drover_model::{MemoryBinding, Variables};

use super::lists::{self, List};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum MemoryNodes {
    #[default]
    Any,
    /// Those of the task's CPUs.
    Local,
    /// The one whose number is the task's local id.
    Rank,
    Listed(List),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MemBind {
    pub nodes: MemoryNodes,
    /// Other nodes may be used once these are full.
    pub prefer: bool,
    pub verbose: bool,
    /// As SLURM_MEM_BIND_TYPE has it; absent without the option.
    kind: Option<&'static str>,
}

impl FromStr for MemBind {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let mut bind = Self { kind: Some(""), ..Self::default() };
        for (word, list) in lists::words(text) {
            let (kind, nodes) = match word.as_str() {
                "no" | "none" => ("none", MemoryNodes::Any),
                "local" => ("local", MemoryNodes::Local),
                "rank" => ("rank", MemoryNodes::Rank),
                "map_mem" | "mapmem" => ("map_mem:", MemoryNodes::Listed(List::map(&list)?)),
                "mask_mem" | "maskmem" => ("mask_mem:", MemoryNodes::Listed(List::masks(&list)?)),
                flag => {
                    match flag {
                        "q" | "quiet" => bind.verbose = false,
                        "v" | "verbose" => bind.verbose = true,
                        "p" | "prefer" => bind.prefer = true,
                        "nosort" => {}
                        _ => return Err(lists::unknown(flag, "none, local, rank, map_mem:LIST or mask_mem:LIST")),
                    }
                    continue;
                }
            };
            (bind.kind, bind.nodes) = (Some(kind), nodes);
        }
        Ok(bind)
    }
}

impl MemBind {
    pub(super) fn of_task(&self, local_id: usize) -> Option<MemoryBinding> {
        let nodes = match &self.nodes {
            MemoryNodes::Any => return None,
            MemoryNodes::Local => Vec::new(),
            MemoryNodes::Rank => vec![local_id as u32],
            MemoryNodes::Listed(list) => list.sets().nth(local_id)?.to_vec(),
        };
        Some(MemoryBinding { nodes, is_preference: self.prefer, is_reported: self.verbose })
    }

    pub(super) fn describe(&self, variables: &mut Variables) {
        let Some(kind) = self.kind else { return };
        let list = if let MemoryNodes::Listed(list) = &self.nodes { list.text() } else { "" };
        let (voice, prefer) =
            (if self.verbose { "verbose" } else { "quiet" }, if self.prefer { ",prefer" } else { "" });
        variables.set("SLURM_MEM_BIND", format!("{voice}{prefer},{kind}{list}").trim_end_matches(','));
        variables.set("SLURM_MEM_BIND_VERBOSE", voice);
        variables.set("SLURM_MEM_BIND_TYPE", kind);
        variables.set("SLURM_MEM_BIND_LIST", list);
        variables.set_some("SLURM_MEM_BIND_PREFER", self.prefer.then_some("prefer"));
    }
}
