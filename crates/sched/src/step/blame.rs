//! Why a step does not fit: the steps in its way and the options that would let it run, or why it never will.

use drover_model::{Code, Failure, Memory, MemoryScope, NodeShare, StepFate, StepLayout};

use super::choice::attempt;
use super::gres::Amount;
use super::room::{Lack, Resource};
use super::terms::Terms;
use super::wish::Wish;
use super::{Fit, Within};

/// How many of the steps in the way an explanation names.
const MOST_NAMED: usize = 5;

/// What becomes of a step that does not fit now.
pub(super) fn fate(within: &Within, wish: &Wish) -> StepFate {
    let fits_alone = attempt(&Within { running: &[], ..*within }, wish).is_ok();
    let waits = fits_alone && (wish.terms.waits_for_memory || !lacks_only_memory(within, wish));
    if waits { StepFate::Waits } else { StepFate::Refused }
}

fn lacks_only_memory(within: &Within, wish: &Wish) -> bool {
    let terms = Terms { holds_memory: false, ..wish.terms };
    wish.terms.holds_memory && attempt(within, &Wish { terms, ..wish.clone() }).is_ok()
}

pub(super) fn explain(within: &Within, wish: &Wish, lack: Lack) -> Result<Fit, Failure> {
    attempt(&Within { running: &[], ..*within }, wish).map_err(|lack| refusal(within, wish, lack))?;
    let only_memory = lacks_only_memory(within, wish);
    let resource = if only_memory { Resource::Memory } else { lack.of };
    let (steps, nodes) = in_the_way(within, wish, resource);
    let what = match resource {
        Resource::Cpus => "CPUs".to_owned(),
        Resource::Memory => "memory".to_owned(),
        Resource::Gres(index) => wish.gres[index].label(),
    };
    let cause = format!("{} the {what} that it needs on {nodes}", name_holders(&steps));
    let remedy = remedy(within, wish, resource, only_memory);
    if only_memory && !wish.terms.waits_for_memory {
        return Err(
            Code::InvalidMemory.because(format!("{cause}, and this edition does not wait for memory; {remedy}"))
        );
    }
    Ok(Fit::Wait { steps, explanation: format!("{cause}; {remedy}") })
}

/// The steps that hold `resource` on nodes that the step could use, and those nodes.
fn in_the_way(within: &Within, wish: &Wish, resource: Resource) -> (Vec<u32>, String) {
    let holds = |step: &StepLayout, share: &NodeShare| match resource {
        Resource::Cpus => step.holds_cpus,
        Resource::Memory => step.holds_memory,
        Resource::Gres(index) => step.holds_gres && wish.gres[index].count_in(&share.gres) > 0,
    };
    let optional = if wish.required.len() < wish.max_nodes { &wish.optional[..] } else { &[] };
    let is_usable = |node: usize| [&wish.required, optional].iter().any(|list| list.binary_search(&node).is_ok());
    let (mut steps, mut nodes) = (Vec::new(), Vec::new());
    for (id, step) in within.running {
        let usable = step.nodes.iter().filter(|node| is_usable(node.job_share as usize));
        let before = nodes.len();
        nodes.extend(usable.filter_map(|node| node.share.as_ref()).filter(|it| holds(step, it)).map(|it| &*it.node));
        steps.extend((nodes.len() > before).then_some(*id));
    }
    nodes.sort_unstable();
    nodes.dedup();
    (steps, drover_hostlist::fold_sorted(nodes))
}

fn name_holders(steps: &[u32]) -> String {
    let mut named: Vec<String> = steps.iter().take(MOST_NAMED).map(u32::to_string).collect();
    if steps.len() > MOST_NAMED {
        named.push(format!("{} more", steps.len() - MOST_NAMED));
    }
    match &named[..] {
        [] => "other steps hold".to_owned(),
        [only] => format!("step {only} holds"),
        [some @ .., last] => format!("steps {} and {last} hold", some.join(", ")),
    }
}

/// Each option that is said to let the step start now has been tried.
fn remedy(within: &Within, wish: &Wish, resource: Resource, only_memory: bool) -> String {
    let fits = |wish: Wish| attempt(within, &wish).is_ok();
    let with = |terms: Terms| Wish { terms, ..wish.clone() };
    let overlapping = wish.terms.overlapping();
    let all_memory = Some(Memory { mib: 0, scope: MemoryScope::Node.into() });
    let without_memory = |terms: Terms| Wish { memory: all_memory, ..with(Terms { holds_memory: false, ..terms }) };
    let inherits_gres = |index: usize| matches!(wish.gres[index].amount, Amount::UpTo(_));
    let now = if !wish.terms.exact && fits(with(Terms { exact: true, ..wish.terms })) {
        Some("--exact")
    } else if fits(with(overlapping)) {
        Some("--overlap")
    } else if only_memory {
        Some("--mem=0")
    } else if fits(without_memory(overlapping)) {
        Some("--overlap --mem=0")
    } else {
        fits(Wish { gres: Vec::new(), ..without_memory(overlapping) }).then_some("--overlap --mem=0 --gres=none")
    };
    let for_all = match resource {
        Resource::Cpus if !wish.terms.exact => Some("--exact"),
        Resource::Memory if wish.memory.is_none() => Some("--mem"),
        Resource::Gres(index) if inherits_gres(index) => Some("--gres"),
        _ => None,
    };
    let now = now.map(|options| format!("{options} would let it start now"));
    let for_all = for_all.map(|option| format!("{option} on every step would divide the job among them"));
    match (now, for_all) {
        (Some(now), Some(for_all)) if !now.starts_with("--exact") => format!("{now}, and {for_all}"),
        (now, for_all) => now.or(for_all).unwrap_or_else(|| "it starts when they end".to_owned()),
    }
}

fn refusal(within: &Within, wish: &Wish, lack: Lack) -> Failure {
    let Lack { needed, has, .. } = lack;
    let (code, unit, remedy) = match lack.of {
        Resource::Cpus => (Code::InvalidCpuCount, "CPUs".to_owned(), "ask for fewer, or add --overcommit"),
        Resource::Memory => (Code::InvalidMemory, "MiB".to_owned(), "ask for less, or start a job with more"),
        Resource::Gres(index) => {
            (Code::InvalidGres, wish.gres[index].label(), "ask for them when the job is submitted")
        }
    };
    let is_total = |index: usize| wish.gres[index].amount == Amount::Total(needed);
    let cause = match (lack.node, lack.of) {
        (Some(node), _) => {
            format!("the step needs {needed} {unit} on {}, and the job has {has}", within.allocation.shares[node].node)
        }
        (None, Resource::Gres(index)) if is_total(index) => {
            format!("the step needs {needed} {unit}, and the job has {has} on the step's nodes")
        }
        (None, _) => format!("the step has {needed} tasks, and the job has the {unit} for {has} on the step's nodes"),
    };
    code.because(format!("{cause}; {remedy}"))
}
