//! From shares and usage to each user's fair-share factor, by Fair Tree or by one of the older formulas.

use drover_config::{FairShareRule, Priority};
use drover_model::{Accounts, AssociationId, ROOT_ASSOCIATION, Timestamp};

use super::{Ledger, RAW, Scope};

/// Each user's factor, by association.
#[derive(Debug, Default)]
pub(crate) struct FairShare(Vec<(AssociationId, f64)>);

impl FairShare {
    pub fn of(&self, association: AssociationId) -> f64 {
        self.0.binary_search_by_key(&association, |(id, _)| *id).map_or(0.0, |position| self.0[position].1)
    }

    /// Whether anyone's priority would differ by a point, or a usage threshold by a thousandth.
    pub(super) fn differs(&self, other: &Self, weight: u32) -> bool {
        let points = |(id, factor): &(AssociationId, f64)| (*id, (factor * f64::from(weight.max(1000))) as u64);
        self.0.iter().map(points).ne(other.0.iter().map(points))
    }
}

pub(crate) struct Branch {
    pub id: AssociationId,
    /// The position of the nearest account above it that has shares of its own.
    parent: usize,
    /// Absent is Fairshare=parent.
    shares: Option<u32>,
    is_user: bool,
    /// Those that compete within it, leaving out accounts that have no users.
    children: Vec<usize>,
    shares_of_children: u64,
}

/// One association's place in the order, as sshare shows it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Standing {
    pub usage: f64,
    pub share: f64,
    pub effective_usage: f64,
    /// Share over usage, among its siblings.
    pub level: f64,
    pub factor: f64,
}

/// The associations in the order of a listing, so that each comes after its parent.
pub(crate) struct ShareTree {
    pub branches: Vec<Branch>,
}

impl ShareTree {
    pub fn new(accounts: &Accounts) -> Self {
        let mut branches: Vec<Branch> = Vec::new();
        // For each depth, the account in which those beneath it compete.
        let mut hosts: Vec<usize> = Vec::new();
        for (depth, member) in accounts.subtree(ROOT_ASSOCIATION) {
            hosts.truncate(depth);
            let parent = hosts.last().copied().unwrap_or_default();
            hosts.push(if member.shares.is_some() { branches.len() } else { parent });
            if depth > 0 {
                branches[parent].shares_of_children += u64::from(member.shares.unwrap_or_default());
            }
            let (id, shares, is_user) = (member.id, member.shares, member.is_user());
            branches.push(Branch { id, parent, shares, is_user, children: Vec::new(), shares_of_children: 0 });
        }
        for position in (1..branches.len()).rev() {
            let Branch { parent, is_user, ref children, .. } = branches[position];
            if is_user || !children.is_empty() {
                branches[parent].children.push(position);
            }
        }
        Self { branches }
    }

    pub(super) fn fair_share(&self, priority: &Priority, ledger: &Ledger, now: Timestamp) -> FairShare {
        let users = self.branches.iter().zip(self.standings(priority, ledger, now)).filter(|(it, _)| it.is_user);
        let mut factors: Vec<_> = users.map(|(branch, standing)| (branch.id, standing.factor)).collect();
        factors.sort_unstable_by_key(|(id, _)| *id);
        FairShare(factors)
    }

    /// One for each branch.
    pub fn standings(&self, priority: &Priority, ledger: &Ledger, now: Timestamp) -> Vec<Standing> {
        let is_tree = priority.fair_share_rule == FairShareRule::Tree;
        let mut all: Vec<Standing> = Vec::with_capacity(self.branches.len());
        for branch in &self.branches {
            let usage = ledger.tally(Scope::Association(branch.id)).used(RAW, now);
            let Some(parent) = all.get(branch.parent).copied() else {
                let (share, factor) = if is_tree { (0.0, 0.0) } else { (1.0, 0.5f64.powf(1.0 / priority.dampening())) };
                all.push(Standing { usage, share, effective_usage: 1.0, level: 1.0, factor });
                continue;
            };
            let among_siblings = self.branches[branch.parent].shares_of_children as f64;
            all.push(match branch.shares.map(|shares| ratio(shares.into(), among_siblings)) {
                None if is_tree => {
                    let effective_usage = ratio(usage, parent.usage);
                    Standing { usage, share: parent.share, effective_usage, level: f64::INFINITY, factor: 0.0 }
                }
                None => Standing { usage, ..parent },
                Some(share) if is_tree => {
                    let effective_usage = ratio(usage, parent.usage);
                    // One division, so that equal ratios tie.
                    let level = match f64::from(branch.shares.unwrap_or_default()) {
                        0.0 => 0.0,
                        _ if usage == 0.0 => f64::INFINITY,
                        shares => shares * parent.usage / (among_siblings * usage),
                    };
                    Standing { usage, share, effective_usage, level, factor: 0.0 }
                }
                Some(share) => by_formula(priority, usage, share, (branch.parent > 0).then_some(parent), all[0].usage),
            });
        }
        if is_tree {
            self.rank(&mut all);
        }
        all
    }

    /// Goes down the tree, the least served first. Accounts that tie pool their children, and a user who ties with
    /// an account ranks with its best user.
    fn rank(&self, all: &mut [Standing]) {
        let users = self.branches.iter().filter(|branch| branch.is_user).count();
        let (mut rank, mut due) = (users, vec![vec![0]]);
        while let Some(mut tied) = due.pop() {
            let mut children: Vec<_> = tied.iter().flat_map(|it| &self.branches[*it].children).copied().collect();
            tied.retain(|it| self.branches[*it].is_user);
            children.sort_unstable_by(|a, b| all[*a].level.total_cmp(&all[*b].level));
            due.extend(children.chunk_by(|a, b| all[*a].level == all[*b].level).map(<[_]>::to_vec));
            match due.last_mut().filter(|_| !children.is_empty()) {
                Some(best) => best.extend(tied),
                None => {
                    tied.iter().for_each(|user| all[*user].factor = rank as f64 / users as f64);
                    rank -= tied.len();
                }
            }
        }
    }
}

/// NO_FAIR_TREE and DEPTH_OBLIVIOUS. `parent` is absent directly beneath the root.
fn by_formula(priority: &Priority, usage: f64, local_share: f64, parent: Option<Standing>, total: f64) -> Standing {
    let (share, own) = (local_share * parent.map_or(1.0, |parent| parent.share), ratio(usage, total));
    let effective_usage = match parent {
        None => own,
        Some(parent) if priority.fair_share_rule == FairShareRule::Classic => {
            own + (parent.effective_usage - own) * local_share
        }
        Some(parent) => {
            let (above, local) =
                (ratio(parent.effective_usage, parent.share), ratio(ratio(usage, parent.usage), local_share));
            // Straying the other way from its account moves a user less, the further that account has strayed.
            let pull = if above.ln() * local.ln() < 0.0 { 1.0 / (1.0 + (5.0 * above.ln()).powi(2)) } else { 1.0 };
            above * local.powf(pull) * share
        }
    };
    let factor = if share > 0.0 { 0.5f64.powf(effective_usage / share / priority.dampening()) } else { 0.0 };
    Standing { usage, share, effective_usage, level: 0.0, factor }
}

fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}
