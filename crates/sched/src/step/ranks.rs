//! Gives each task of a step its id.

use drover_model::text::distribution::OverNodes;

use super::wish::Wish;

/// The ids on each of `nodes`, which are sorted and have `counts` tasks.
pub(super) fn number(wish: &Wish, nodes: &[usize], counts: &[u64]) -> Vec<Vec<u32>> {
    let mut ids: Vec<Vec<u32>> = counts.iter().map(|count| Vec::with_capacity(*count as usize)).collect();
    if !wish.listed.is_empty() {
        for (id, node) in (0..).zip(&wish.listed) {
            ids[nodes.partition_point(|other| other < node)].push(id);
        }
        return ids;
    }
    let hand = match wish.over_nodes {
        OverNodes::Block | OverNodes::Arbitrary => u64::MAX,
        OverNodes::Cyclic => 1,
        OverNodes::Plane(size) => size.into(),
    };
    let mut next = 0..;
    let mut wanting: Vec<usize> = (0..counts.len()).collect();
    while !wanting.is_empty() {
        wanting.retain(|node| {
            let missing = counts[*node] - ids[*node].len() as u64;
            ids[*node].extend(next.by_ref().take(missing.min(hand) as usize));
            missing > hand
        });
    }
    ids
}
