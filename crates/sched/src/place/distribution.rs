//! How a job's CPUs, resources and tasks are divided among its nodes.

use drover_model::text::distribution::{self, OverNodes, Turn};

use super::several::Offer;
use crate::demand::{Part, Shape};

/// The parts of `--distribution` that bear on an allocation. The rest concerns the ranks of a step's tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Distribution {
    /// `--nodelist` names each node once for each of its tasks.
    pub arbitrary: bool,
    /// Cores come from one socket after another, rather than from each in turn.
    pub fills_sockets: bool,
    /// How many tasks a node is dealt at a time.
    hand: u64,
}

impl Distribution {
    pub const EVEN: Self = Self { arbitrary: false, fills_sockets: false, hand: 1 };

    pub fn new(asked: distribution::Distribution, site_packs: bool) -> Self {
        Self {
            arbitrary: asked.nodes == OverNodes::Arbitrary,
            fills_sockets: asked.sockets == Turn::Block,
            hand: match asked.nodes {
                OverNodes::Plane(size) => size.into(),
                OverNodes::Block | OverNodes::Arbitrary if asked.pack.unwrap_or(site_packs) => u64::MAX,
                _ => 1,
            },
        }
    }

    pub fn packs(self) -> bool {
        self.hand == u64::MAX
    }

    /// Deals `tasks` to nodes that have room for `room` each, of which there is enough. Every node gets one first.
    pub fn deal(self, tasks: u64, room: &[u64]) -> Vec<u64> {
        let after = |rounds: u64, room: u64| rounds.saturating_mul(self.hand).max(1).min(room);
        let dealt_in = |rounds: u64| room.iter().map(|room| after(rounds, *room)).sum::<u64>();
        // The whole rounds are found by bisection, since an overcommitted job may have millions of tasks.
        let (mut rounds, mut too_many) = (0, room.iter().max().map_or(0, |most| most + 1));
        while rounds + 1 < too_many {
            let trial = rounds.midpoint(too_many);
            if dealt_in(trial) <= tasks { rounds = trial } else { too_many = trial }
        }
        let (mut left, mut extra) = (tasks, tasks.saturating_sub(dealt_in(rounds)));
        let with_last_round = |room: &u64| {
            let dealt = top_up(after(rounds, *room), after(rounds + 1, *room), &mut extra);
            top_up(0, dealt, &mut left)
        };
        room.iter().map(with_last_round).collect()
    }
}

/// As near to `most` as what is `left` allows.
fn top_up(least: u64, most: u64, left: &mut u64) -> u64 {
    let more = (most - least).min(*left);
    *left -= more;
    least + more
}

/// As in Slurm, every node takes the least, and the first nodes take all they can of the rest.
pub(super) fn divide(shape: &Shape, offers: &[Offer]) -> Vec<Part> {
    let (least, nodes) = (shape.least_part(), offers.len() as u64);
    let mut slots_left = offers.iter().fold(shape.slots(), |left, offer| left.saturating_sub(offer.least_slots));
    let mut gres_left: Vec<u64> = shape.gres.iter().map(|need| need.total.saturating_sub(nodes)).collect();
    let part = |offer: &Offer| {
        let gres = least.gres.iter().zip(&offer.most.gres).zip(&mut gres_left);
        Part {
            slots: top_up(offer.least_slots, offer.most.slots, &mut slots_left),
            gres: gres.map(|((least, most), left)| top_up(*least, *most, left)).collect(),
        }
    };
    offers.iter().map(part).collect()
}
