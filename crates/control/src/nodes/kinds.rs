//! The nodes, grouped by what plain `sinfo` shows of them, so that it need not read each one.

use std::sync::{Arc, OnceLock};

use drover_model::{Alike, NodeInfo};
use drover_sched::{NodeIndex, NodeSet};
use imbl::OrdMap;
use prost::Message;

use crate::state::Site;

/// By their encoded outlines.
pub(crate) type Kinds = OrdMap<Arc<[u8]>, Arc<Kind>>;

#[derive(Clone)]
pub(crate) struct Kind {
    outline: Arc<NodeInfo>,
    pub nodes: NodeSet,
    whole: OnceLock<NodeInfo>,
}

impl Kind {
    pub fn is_empty_of_jobs(&self) -> bool {
        self.outline.allocated_cpus == 0
    }

    /// One entry that stands for `nodes`, which are some or all of this kind.
    pub fn entry(&self, site: &Site, nodes: &NodeSet) -> NodeInfo {
        let describe = || {
            let mut names: Vec<&str> = nodes.iter().map(|node| site.nodes[node].name.as_str()).collect();
            names.sort_unstable_by(|a, b| drover_hostlist::compare(a, b));
            let mut entry = NodeInfo::clone(&self.outline);
            entry.spec.get_or_insert_default().name = names.first().copied().unwrap_or_default().to_owned();
            entry.alike = Some(Alike { count: names.len() as u32, names: drover_hostlist::fold(names) });
            entry
        };
        if *nodes == self.nodes { self.whole.get_or_init(describe).clone() } else { describe() }
    }
}

pub(crate) struct Sorting {
    pub kinds: Kinds,
    outlines: Vec<Option<Arc<NodeInfo>>>,
}

impl Sorting {
    pub fn new(nodes: usize) -> Self {
        Self { kinds: Kinds::new(), outlines: vec![None; nodes] }
    }

    pub fn file(&mut self, node: NodeIndex, info: &NodeInfo) {
        let outline = info.outline();
        if self.outlines[node].as_deref() == Some(&outline) {
            return;
        }
        if let Some(old) = self.outlines[node].take() {
            self.edit(old, |nodes| nodes.remove(node));
        }
        self.outlines[node] = Some(self.edit(Arc::new(outline), |nodes| nodes.insert(node)));
    }

    /// Returns the copy of `outline` that its kind shares.
    fn edit(&mut self, outline: Arc<NodeInfo>, change: impl FnOnce(&mut NodeSet)) -> Arc<NodeInfo> {
        let key: Arc<[u8]> = outline.encode_to_vec().into();
        let (outline, mut nodes) =
            self.kinds.get(&key).map_or((outline, NodeSet::default()), |it| (it.outline.clone(), it.nodes.clone()));
        change(&mut nodes);
        if nodes.is_empty() {
            self.kinds.remove(&key);
        } else {
            self.kinds.insert(key, Arc::new(Kind { outline: outline.clone(), nodes, whole: OnceLock::new() }));
        }
        outline
    }
}
