//! Chooses the node for a job that fits on one.

use std::cmp::Reverse;

use super::{Fit, load};
use crate::demand::Part;
use crate::inventory::Room;
use crate::{Demand, Inventory, NodeIndex, NodeSet};

/// Of the lightest nodes with room: the fullest, which keeps large holes for large jobs, or under LLN the emptiest.
pub(super) fn choose(
    inventory: &Inventory,
    demand: &Demand,
    part: &Part,
    nodes: &NodeSet,
    excluded: &NodeSet,
) -> Option<NodeIndex> {
    let (site, shape) = (&*inventory.site, &*demand.shape);
    let allowed = |word| nodes.word(word) & !excluded.word(word);
    let rank = |node: NodeIndex| {
        let (hardware, usage) = (&site.class(node).hardware, &inventory.usage[node]);
        let free_cpus = usage.free_cores * hardware.cpus_per_core;
        if shape.least_loaded {
            (load(hardware, usage), Reverse(free_cpus), node)
        } else {
            (free_cpus, Reverse(0), node)
        }
    };
    let mut best: Option<NodeIndex> = None;
    for &number in demand.classes.iter() {
        let class = &site.classes[number];
        if best.is_some_and(|node| site.class(node).hardware.weight < class.hardware.weight) {
            break;
        }
        let footprint = Fit::new(shape, &class.hardware, &class.idle).footprint(part);
        let (cores, gpus, memory_mib) = (footprint.cores, shape.gpus_for(part), footprint.memory_mib);
        let fits = |node: NodeIndex| Fit::new(shape, &class.hardware, &inventory.usage[node]).holds(part);
        let found = [None, Some(shape.uid)].into_iter().filter_map(|owner| {
            let least = Room { class: number, owner, cores, gpus, memory_mib };
            if shape.least_loaded {
                inventory.vacancies.roomiest(least, &allowed, &fits)
            } else {
                inventory.vacancies.tightest(least, &allowed, &fits)
            }
        });
        best = found.chain(best).min_by_key(|node| rank(*node));
    }
    best
}
