//! Picks a step's nodes, and divides its tasks and resources among them.

use std::cmp::Reverse;

use drover_model::{StepLayout, StepNode};

use super::gres::Amount;
use super::room::{Lack, Resource, Room, Tenant};
use super::wish::{Tasks, Wish};
use super::{Within, ranks};
use crate::place::Distribution;

/// Slurm counts a node's tasks in 16 bits.
const MOST_TASKS_PER_NODE: u64 = u16::MAX as u64;

/// A node that can take part in the step.
struct Offer<'a> {
    room: Room<'a>,
    most_tasks: u64,
}

/// The layout, if the step fits beside those that run.
pub(super) fn attempt(within: &Within, wish: &Wish) -> Result<StepLayout, Lack> {
    let mut offers = choose(within, wish)?;
    offers.sort_by_key(|offer| offer.room.position);
    let tasks = deal_tasks(within, wish, &offers);
    let mut gres: Vec<Vec<u64>> = offers.iter().zip(&tasks).map(|(it, tasks)| it.room.least_gres(*tasks)).collect();
    for (index, total) in gres_totals(wish) {
        let open: Vec<u64> = offers.iter().map(|offer| offer.room.open_gres(index)).collect();
        gres.iter_mut().zip(Distribution::EVEN.deal(total, &open)).for_each(|(counts, dealt)| counts[index] = dealt);
    }
    let positions: Vec<usize> = offers.iter().map(|offer| offer.room.position).collect();
    let mut nodes = Vec::with_capacity(offers.len());
    for ((offer, task_ids), gres) in offers.iter().zip(ranks::number(wish, &positions, &tasks)).zip(gres) {
        let share = offer.room.take(task_ids.len() as u64, &gres)?;
        nodes.push(StepNode { share: Some(share), task_ids, job_share: offer.room.position as u32 });
    }
    Ok(StepLayout {
        nodes,
        cpus_per_task: wish.terms.cpus_per_task,
        holds_cpus: wish.terms.holds_cpus,
        holds_memory: wish.terms.holds_memory,
        holds_gres: wish.terms.holds_gres,
        ..StepLayout::default()
    })
}

/// The first nodes that will do, idle ones before the rest. Failing that, the roomiest.
fn choose<'a>(within: &'a Within, wish: &'a Wish) -> Result<Vec<Offer<'a>>, Lack> {
    let tenants = tenants(within);
    let mut listed = vec![0; if wish.listed.is_empty() { 0 } else { tenants.len() }];
    wish.listed.iter().for_each(|node| listed[*node] += 1);
    let offer = |node: usize| {
        let room = Room::new(within, wish, node, &tenants[node]);
        let (least, most) = match (listed.get(node), wish.tasks) {
            (Some(&tasks), _) | (None, Tasks::EachNode(tasks)) => (tasks, tasks),
            (None, Tasks::Total(total)) => (1, wish.most_tasks_per_node.unwrap_or(total).clamp(1, total)),
            (None, Tasks::Fill) => {
                let tasks = Room::new(within, wish, node, &[]).capacity(MOST_TASKS_PER_NODE).max(1);
                (tasks, tasks)
            }
        };
        room.lack(least).map_or_else(|| Ok(Offer { most_tasks: room.capacity(most), room }), Err)
    };
    let mut offers = wish.required.iter().map(|node| offer(*node)).collect::<Result<Vec<_>, _>>()?;
    let is_idle = |node: &&usize| tenants[**node].iter().all(|(step, _)| !(step.holds_cpus || step.holds_gres));
    let mut rest = wish.optional.iter().filter(is_idle).chain(wish.optional.iter().filter(|node| !is_idle(node)));
    let mut first_lack = None;
    let mut next = || rest.find_map(|node| offer(*node).map_err(|lack| *first_lack.get_or_insert(lack)).ok());
    let is_enough = |offers: &[Offer]| offers.len() >= wish.min_nodes && shortfall(wish, offers).is_none();
    while offers.len() < wish.max_nodes && !(wish.distribution.packs() && is_enough(&offers)) {
        let Some(offer) = next() else { break };
        offers.push(offer);
    }
    if is_enough(&offers) {
        return Ok(offers);
    }
    offers.extend(std::iter::from_fn(next));
    let spread_gres =
        |offer: &Offer| gres_totals(wish).map(|it| offer.room.open_gres(it.0)).fold(0, u64::saturating_add);
    for gres_first in [false, true] {
        let roominess = |it: &Offer| (if gres_first { spread_gres(it) } else { 0 }, it.most_tasks, spread_gres(it));
        offers[wish.required.len()..].sort_by_cached_key(|offer| Reverse(roominess(offer)));
        if is_enough(&offers[..offers.len().min(wish.max_nodes)]) {
            offers.truncate(wish.max_nodes);
            return Ok(offers);
        }
    }
    offers.truncate(wish.max_nodes);
    let of_a_node = first_lack.filter(|_| offers.len() < wish.max_nodes);
    Err(of_a_node.or_else(|| shortfall(wish, &offers)).expect("a node was turned down, or the sum falls short"))
}

/// The running steps on each node of the job.
fn tenants<'a>(within: &Within<'a>) -> Vec<Vec<Tenant<'a>>> {
    let mut tenants = vec![Vec::new(); within.allocation.shares.len()];
    for (_, step) in within.running {
        for node in &step.nodes {
            if let (Some(list), Some(share)) = (tenants.get_mut(node.job_share as usize), &node.share) {
                list.push((*step, share));
            }
        }
    }
    tenants
}

/// The needs that are for the step as a whole, by position.
fn gres_totals<'a>(wish: &'a Wish) -> impl Iterator<Item = (usize, u64)> + 'a {
    let total = |amount| if let Amount::Total(total) = amount { Some(total) } else { None };
    wish.gres.iter().enumerate().filter_map(move |(index, need)| Some((index, total(need.amount)?)))
}

/// What `offers` lack between them. For tasks, `needed` and `has` count tasks.
fn shortfall(wish: &Wish, offers: &[Offer]) -> Option<Lack> {
    let has: u64 = offers.iter().map(|offer| offer.most_tasks).sum();
    if let Tasks::Total(needed) = wish.tasks
        && has < needed
    {
        let limit = offers.iter().find_map(|offer| offer.room.lack(offer.most_tasks + 1));
        let of = limit.map_or(Resource::Cpus, |lack| lack.of);
        // The sum of one node is better told as that node's lack.
        let alone = if let [only] = offers { only.room.lack(needed) } else { None };
        return alone.or(Some(Lack { of, node: None, needed, has }));
    }
    gres_totals(wish).find_map(|(index, needed)| {
        let has = offers.iter().map(|offer| offer.room.open_gres(index)).fold(0, u64::saturating_add);
        (has < needed).then_some(Lack { of: Resource::Gres(index), node: None, needed, has })
    })
}

fn deal_tasks(within: &Within, wish: &Wish, offers: &[Offer]) -> Vec<u64> {
    let most: Vec<u64> = offers.iter().map(|offer| offer.most_tasks).collect();
    let (Tasks::Total(total), true, 2..) = (wish.tasks, wish.listed.is_empty(), offers.len()) else { return most };
    // A step like its job has its tasks where SLURM_TASKS_PER_NODE says.
    let planned: Vec<u64> = within.allocation.shares.iter().map(|share| share.tasks.into()).collect();
    let is_like_job = planned.len() == offers.len()
        && planned.iter().sum::<u64>() == total
        && wish.request.shape().distribution == within.job.shape().distribution;
    if is_like_job && planned.iter().zip(&most).all(|(planned, most)| (1..=*most).contains(planned)) {
        return planned;
    }
    // Tasks share CPUs only once every CPU has one.
    let unshared = |offer: &Offer| offer.room.tasks_without_overcommit().clamp(1, offer.most_tasks);
    let unshared: Vec<u64> = offers.iter().map(unshared).collect();
    let Some(extra @ 1..) = total.checked_sub(unshared.iter().sum()) else {
        return wish.distribution.deal(total, &unshared);
    };
    let left: Vec<u64> = most.iter().zip(&unshared).map(|(most, dealt)| most - dealt).collect();
    unshared.iter().zip(Distribution::EVEN.deal(extra, &left)).map(|(dealt, more)| dealt + more).collect()
}
