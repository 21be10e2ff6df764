mod binding;
mod commands;
mod environment;
mod streams;

use drover_model::{
    GresDevice, GresShare, GresSpec, JobRequest, JobStatus, NodeShare, NodeSpec, Resources, StepLayout, StepNode,
};
use drover_wire::command::{Granted, GrantedPart, NodeContact};
use drover_wire::stream::Task;

use super::{Choices, NodePlan, Plan, plan};

/// Two sockets of two cores of two threads. GPUs 0 and 1 are close to the second socket, 2 and 3 to the first.
fn spec(name: &str) -> NodeSpec {
    let gpus = GresSpec {
        name: "gpu".into(),
        devices: [2, 2, 0, 0].map(|core| GresDevice { cores: vec![core], ..GresDevice::default() }).into(),
        visibility_variables: vec!["CUDA_VISIBLE_DEVICES".into()],
        ..GresSpec::default()
    };
    let name = name.to_owned();
    NodeSpec {
        name,
        cpus: 8,
        sockets: 2,
        cores_per_socket: 2,
        threads_per_core: 2,
        gres: vec![gpus],
        ..NodeSpec::default()
    }
}

/// A part of job `id` with these tasks on these whole nodes, and `gpus` on each.
fn part(id: u32, nodes: &[(&str, &[u32])], gpus: &[u32]) -> GrantedPart {
    let gres = GresShare { name: "gpu".into(), count: gpus.len() as u64, devices: gpus.into(), ..GresShare::default() };
    let node = |(name, ids): &(&str, &[u32])| {
        let gres = if gpus.is_empty() { Vec::new() } else { vec![gres.clone()] };
        let share = NodeShare { node: (*name).into(), cpus: (0..8).collect(), gres, ..NodeShare::default() };
        StepNode { share: Some(share), task_ids: ids.to_vec(), job_share: 0 }
    };
    GrantedPart {
        request: Some(JobRequest { name: "demo".into(), user_name: "ann".into(), ..JobRequest::default() }),
        status: Some(JobStatus { id, ..JobStatus::default() }),
        variables: vec![format!("SLURM_JOB_ID={id}"), "SLURM_JOB_NAME=demo".into(), "SLURM_NTASKS=9".into()],
        layout: Some(StepLayout { nodes: nodes.iter().map(node).collect(), ..StepLayout::default() }),
        nodes: nodes.iter().map(|it| NodeContact { spec: Some(spec(it.0)), ..NodeContact::default() }).collect(),
    }
}

fn step(parts: Vec<GrantedPart>) -> Granted {
    Granted { parts, step: Some(3), ..Granted::default() }
}

fn planned(part: GrantedPart, choices: Choices) -> Plan {
    plan(&step(vec![part]), &[choices]).expect("a plan")
}

fn shape(choices: &mut Choices) -> &mut Resources {
    choices.request.resources.get_or_insert_default()
}

/// What `show` says of each task, in the order of their ids.
fn each_task(plan: &Plan, show: impl Fn(&NodePlan, &Task) -> String) -> String {
    let mut tasks: Vec<_> = plan.nodes.iter().flat_map(|node| node.tasks.iter().map(move |it| (node, it))).collect();
    tasks.sort_by_key(|(_, task)| task.id);
    tasks.into_iter().map(|(node, task)| show(node, task)).collect::<Vec<_>>().join(" ")
}

fn variable(plan: &Plan, name: &str) -> String {
    each_task(plan, |node, task| {
        let value = |entries: &[Vec<u8>]| {
            let mut values = entries.iter().filter_map(|it| it.strip_prefix(format!("{name}=").as_bytes()));
            let value = values.next().map(|value| String::from_utf8_lossy(value).into_owned());
            assert_eq!(values.next(), None, "{name} is set twice");
            value
        };
        value(&task.environment).or_else(|| value(&node.environment)).unwrap_or_else(|| "-".to_owned())
    })
}
