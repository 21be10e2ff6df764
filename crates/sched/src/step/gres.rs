//! The generic resources that a step asks for, or inherits from its job.

use drover_model::{GresRequest, GresScope, GresShare, StepRequest};

use super::Within;
use crate::GPU;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Amount {
    PerNode(u64),
    PerTask(u64),
    /// Over all its nodes, with at least one on each.
    Total(u64),
    /// One for every so many tasks.
    SharedBy(u64),
    /// Whatever the job has on the node, up to this.
    UpTo(u64),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Need<'a> {
    pub name: &'a str,
    /// Empty takes any.
    pub kind: &'a str,
    pub amount: Amount,
    /// The count for the whole step, if one was asked for, from which that of its tasks may follow.
    pub total: Option<u64>,
}

impl Need<'_> {
    pub fn accepts(&self, share: &GresShare) -> bool {
        self.name == share.name && (self.kind.is_empty() || self.kind == share.kind)
    }

    pub fn count_in(&self, shares: &[GresShare]) -> u64 {
        shares.iter().filter(|share| self.accepts(share)).map(|share| share.count).fold(0, u64::saturating_add)
    }

    pub fn label(&self) -> String {
        if self.kind.is_empty() { self.name.to_owned() } else { format!("{}:{}", self.name, self.kind) }
    }
}

/// A step that names none gets what its job asked for, but not what came with exclusive nodes.
pub(super) fn needs<'a>(within: &Within<'a>, request: &'a StepRequest) -> Vec<Need<'a>> {
    let shape = request.shape();
    if request.no_gres {
        return Vec::new();
    }
    if request.external_launcher {
        let mut needs = Vec::<Need>::new();
        for share in within.allocation.shares.iter().flat_map(|share| &share.gres) {
            if !needs.iter().any(|need| need.accepts(share)) {
                needs.push(Need { name: &share.name, kind: "", amount: Amount::UpTo(u64::MAX), total: None });
            }
        }
        return needs;
    }
    let typed = !(shape.gres.is_empty() || request.gres_inherited || within.made_for_step());
    let mut requests: Vec<&GresRequest> = shape.gres.iter().collect();
    if !typed {
        let of_job = &within.job.shape().gres;
        // Variables can outlive the job that they describe.
        requests.retain(|asked| of_job.iter().any(|it| it.name == asked.name));
        let is_replaced = |it: &GresRequest| shape.gres.iter().any(|own| own.name == it.name && own.scope == it.scope);
        requests.extend(of_job.iter().filter(|it| !is_replaced(it)));
    }
    let mut needs = Vec::<Need>::new();
    for first in requests.iter().filter(|it| it.count > 0) {
        if needs.iter().any(|need| need.name == first.name && need.kind == first.kind) {
            continue;
        }
        let count = |scope: GresScope| {
            let alike = requests.iter().filter(|it| it.name == first.name && it.kind == first.kind && it.count > 0);
            alike.filter(|it| it.scope() == scope).map(|it| it.count).next_back()
        };
        let sockets = shape.sockets_per_node.or(within.job.shape().sockets_per_node).unwrap_or(1);
        let per_node = count(GresScope::Node).or(count(GresScope::Socket).map(|it| it.saturating_mul(sockets.into())));
        let total = count(GresScope::Job);
        let sharers = shape.tasks_per_gpu.filter(|tasks| *tasks > 0 && first.name == GPU);
        let amount = match (count(GresScope::Task), per_node, sharers) {
            (Some(each), None, _) => Amount::PerTask(each),
            (_, Some(each), _) if typed => Amount::PerNode(each),
            (_, Some(each), _) => Amount::UpTo(each),
            (_, _, Some(tasks)) => Amount::SharedBy(tasks.into()),
            _ if typed => Amount::Total(total.unwrap_or(1)),
            _ => Amount::UpTo(total.unwrap_or(1)),
        };
        let total = total.filter(|_| typed || within.made_for_step());
        needs.push(Need { name: &first.name, kind: &first.kind, amount, total });
    }
    if let Some(tasks @ 1..) = shape.tasks_per_gpu.filter(|_| needs.iter().all(|need| need.name != GPU)) {
        needs.push(Need { name: GPU, kind: "", amount: Amount::SharedBy(tasks.into()), total: None });
    }
    // Those with a type choose first.
    needs.sort_by_key(|need| need.kind.is_empty());
    needs
}
