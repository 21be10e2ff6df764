//! `--tres-bind` and `--gpu-bind`: which of a step's devices each task is told of.

use std::str::FromStr;

use drover_model::text::Invalid;
use drover_model::{GresScope, Variables};

use super::lists::{self, List};
use super::{Node, Part};

#[derive(Clone, Debug, PartialEq, Eq)]
enum Way {
    None,
    Closest,
    Listed(List),
    PerTask(usize),
    /// So many tasks share one.
    Single(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Rule {
    resource: String,
    /// Absent leaves what other options imply.
    way: Option<Way>,
    verbose: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TresBind(Vec<Rule>);

/// Reads `gres/gpu:verbose,closest+gres/nic:none`.
impl FromStr for TresBind {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        text.split('+').map(read_rule).collect::<Result<_, _>>().map(Self)
    }
}

fn read_rule(text: &str) -> Result<Rule, Invalid> {
    let parts = text.strip_prefix("gres/").unwrap_or(text).split_once(':');
    let (resource, how) = parts.ok_or_else(|| Invalid(format!("{text:?} is not like gres/gpu:closest")))?;
    let mut rule = Rule { resource: resource.to_owned(), way: None, verbose: false };
    for (word, value) in lists::words(how) {
        let count = || {
            let count = value.parse::<u16>().ok().filter(|count| *count > 0).map(usize::from);
            count.ok_or_else(|| Invalid(format!("{word} needs a count, as in {word}:1")))
        };
        match word.as_str() {
            "verbose" => rule.verbose = true,
            "none" => rule.way = Some(Way::None),
            "closest" => rule.way = Some(Way::Closest),
            "map" | "map_gpu" => rule.way = Some(Way::Listed(List::map(&value)?)),
            "mask" | "mask_gpu" => rule.way = Some(Way::Listed(List::masks(&value)?)),
            "per_task" => rule.way = Some(Way::PerTask(count()?)),
            "single" => rule.way = Some(Way::Single(count()?)),
            _ => return Err(lists::unknown(&word, "none, closest, per_task:N, single:N, map:LIST or mask:LIST")),
        }
    }
    Ok(rule)
}

/// For each task of `node`, whose CPUs are `cpus`, the variables that differ from the step's.
pub(super) fn bind(part: &Part, node: &Node, cpus: &[Vec<u32>], notes: &mut Vec<String>) -> Vec<Variables> {
    let mut variables: Vec<Variables> = cpus.iter().map(|_| Variables::default()).collect();
    for name in node.share.gres_names() {
        let devices = node.share.devices(name);
        let rule = part.choices.tres_bind.0.iter().rfind(|rule| rule.resource == name);
        let way = rule.and_then(|rule| rule.way.clone()).unwrap_or_else(|| implied(part, name));
        let verbose = rule.is_some_and(|rule| rule.verbose);
        if devices.is_empty() || (way == Way::None && !verbose) {
            continue;
        }
        let (sets, trouble) = divide(node, name, &devices, &way, cpus);
        notes.extend(trouble.map(|why| format!("srun: warning: {}: {why}", node.share.node)));
        for ((set, variables), id) in sets.iter().zip(&mut variables).zip(node.task_ids) {
            variables.show_devices(node.spec, name, set);
            if verbose {
                let (id, set) = (part.first_task + id, drover_model::variables::list(set));
                notes.push(format!("{name}-bind: task {id} on {} has {name} {set}", node.share.node));
            }
        }
    }
    variables
}

/// Asking for devices for each task, or for tasks for each GPU, binds them.
fn implied(part: &Part, name: &str) -> Way {
    let (request, own) = (&part.choices.request, part.choices.request.shape());
    let inherits = own.gres.is_empty() || request.gres_inherited;
    let per_task = [Some(own), inherits.then(|| part.job.request.shape())].into_iter().flatten().find_map(|shape| {
        let counts = shape.gres.iter().filter(|it| it.name == name && it.scope() == GresScope::Task).map(|it| it.count);
        usize::try_from(counts.fold(0, u64::saturating_add)).ok().filter(|count| *count > 0)
    });
    let sharers =
        own.tasks_per_gpu.filter(|tasks| *tasks > 0 && name == "gpu").map(|tasks| Way::Single(tasks as usize));
    let is_plain = !(request.external_launcher || part.choices.preserve_environment);
    per_task.map(Way::PerTask).or(sharers).filter(|_| is_plain).unwrap_or(Way::None)
}

/// Each task's devices, and what could not be done as asked.
fn divide(node: &Node, name: &str, devices: &[u32], way: &Way, cpus: &[Vec<u32>]) -> (Vec<Vec<u32>>, Option<String>) {
    let geometry = node.spec.geometry();
    let is_near = |device: u32, cpus: &[u32]| {
        let device = node.spec.devices(name).nth(device as usize);
        cpus.is_empty() || device.is_some_and(|device| cpus.iter().any(|cpu| geometry.is_near(device, *cpu)))
    };
    let (each, sharers) = match way {
        Way::None => return (vec![devices.to_vec(); cpus.len()], None),
        Way::Closest => {
            let near = |cpus: &Vec<u32>| devices.iter().copied().filter(|it| is_near(*it, cpus)).collect::<Vec<_>>();
            return (
                cpus.iter().map(near).map(|set| if set.is_empty() { devices.to_vec() } else { set }).collect(),
                None,
            );
        }
        Way::Listed(list) => return listed(list, name, devices, cpus.len()),
        Way::PerTask(each) => (*each, 1),
        Way::Single(sharers) => (1, *sharers),
    };
    let mut users = vec![0; devices.len()];
    let take = |cpus: &Vec<u32>| {
        let mut order: Vec<usize> = (0..devices.len()).collect();
        order.sort_by_key(|at| (users[*at] / sharers, !is_near(devices[*at], cpus)));
        order.truncate(each);
        order.sort_unstable();
        order.iter().for_each(|at| users[*at] += 1);
        order.iter().map(|at| devices[*at]).collect()
    };
    let (tasks, has) = (cpus.len(), devices.len());
    let is_short = matches!(way, Way::PerTask(_)) && tasks.saturating_mul(each) > has;
    let trouble =
        is_short.then(|| format!("{tasks} tasks want {each} {name} each and the step has {has}, so some share"));
    (cpus.iter().map(take).collect(), trouble)
}

/// The numbers are the node's own if the step has them all, and otherwise count the step's devices from 0.
fn listed(list: &List, name: &str, devices: &[u32], tasks: usize) -> (Vec<Vec<u32>>, Option<String>) {
    let are_the_nodes = list.numbers().all(|number| devices.contains(&number));
    let device = |number: &u32| if are_the_nodes { Some(*number) } else { devices.get(*number as usize).copied() };
    let mut trouble = None;
    let mut set = |numbers: &[u32]| {
        let set: Vec<u32> = numbers.iter().filter_map(device).collect();
        if !set.is_empty() {
            return set;
        }
        trouble = Some(format!("the step has no {name} {numbers:?} here, so its first is used instead"));
        devices[..1].to_vec()
    };
    (list.sets().take(tasks).map(&mut set).collect(), trouble)
}
