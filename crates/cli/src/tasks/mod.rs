//! What each task of a step gets: its command, variables, streams, CPUs and devices. Pure: srun does the IO.

mod cpu_bind;
mod devices;
mod environment;
mod lists;
mod mem_bind;
mod programs;
mod streams;
#[cfg(test)]
mod tests;
mod warnings;

use drover_model::text::Invalid;
use drover_model::{Job, NodeShare, NodeSpec, StepLayout, StepRequest};
use drover_wire::command::Granted;
use drover_wire::stream::Task;

pub use cpu_bind::CpuBind;
pub use devices::TresBind;
pub use mem_bind::{MemBind, MemoryNodes};
pub use programs::Programs;
pub use streams::{Local, label};

/// What the user chose for one part of a step.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    /// With `programs`, the words after the file's name.
    pub arguments: Vec<Vec<u8>>,
    pub programs: Option<Programs>,
    /// NAME=value entries.
    pub environment: Vec<Vec<u8>>,
    /// The counts of nodes and tasks go on describing the job.
    pub preserve_environment: bool,
    pub work_dir: String,
    /// These three as typed.
    pub input: Option<String>,
    pub output: Option<String>,
    pub error: Option<String>,
    pub label: bool,
    pub unbuffered: bool,
    pub pty: bool,
    pub cpu_bind: CpuBind,
    pub mem_bind: MemBind,
    pub tres_bind: TresBind,
    pub hint: String,
    pub request: StepRequest,
}

#[derive(Debug, Default)]
pub struct Plan {
    pub nodes: Vec<NodePlan>,
    pub task_count: u32,
    /// Whole lines for standard error.
    pub notes: Vec<String>,
    /// srun's end of the streams that come to it.
    pub stdin: Local,
    pub stdout: Local,
    pub stderr: Local,
}

#[derive(Debug)]
pub struct NodePlan {
    /// Positions in `Granted::parts`, and in that part's nodes.
    pub part: usize,
    pub position: usize,
    pub arguments: Vec<Vec<u8>>,
    pub environment: Vec<Vec<u8>>,
    pub tasks: Vec<Task>,
}

/// One component of the step.
struct Part<'a> {
    choices: &'a Choices,
    job: Job,
    /// Those that describe its job.
    variables: &'a [String],
    layout: &'a StepLayout,
    nodes: Vec<Node<'a>>,
    /// How many tasks the parts before it have.
    first_task: u32,
    task_count: u32,
}

struct Node<'a> {
    /// Counted across all parts.
    id: u32,
    spec: &'a NodeSpec,
    share: &'a NodeShare,
    /// Counted within the part.
    task_ids: &'a [u32],
}

/// `choices` has one for each granted part.
pub fn plan(granted: &Granted, choices: &[Choices]) -> Result<Plan, Invalid> {
    let parts =
        parts(granted, choices).ok_or_else(|| Invalid("the controller's grant describes no step".to_owned()))?;
    let step = granted.step.unwrap_or_default();
    let mut plan = Plan { task_count: parts.iter().map(|part| part.task_count).sum(), ..Plan::default() };
    plan.notes.extend(Some(&granted.edition_notice).filter(|it| !it.is_empty()).map(|it| format!("srun: note: {it}")));
    for (index, part) in parts.iter().enumerate() {
        let choices = part.choices;
        let routes = streams::Routes::new(part, step, index == 0, &mut plan);
        let commands = choices.programs.as_ref().map(|it| it.commands(part.task_count, &choices.arguments));
        let mut commands = commands.transpose()?.unwrap_or_default();
        let shared = environment::of_step(granted, &parts, part);
        plan.notes.extend(warnings::of(part));
        for (position, node) in part.nodes.iter().enumerate() {
            let cpus = cpu_bind::bind(part, node)?;
            let devices = devices::bind(part, node, &cpus, &mut plan.notes);
            let mut tasks = Vec::with_capacity(node.task_ids.len());
            for (local_id, ((id, cpus), devices)) in node.task_ids.iter().zip(cpus).zip(devices).enumerate() {
                let arguments = commands.get_mut(*id as usize).map(std::mem::take).unwrap_or_default();
                let id = part.first_task + id;
                let [stdin, stdout, stderr] = routes.targets(node, id);
                tasks.push(Task {
                    id,
                    arguments,
                    environment: environment::of_task(id, local_id, devices),
                    stdin,
                    stdout,
                    stderr,
                    cpus,
                    native_cpus: choices.cpu_bind.names_cpus(),
                    report_cpus: choices.cpu_bind.is_verbose(),
                    memory: choices.mem_bind.of_task(local_id),
                });
            }
            let environment = environment::of_node(&shared, part, node);
            plan.nodes.push(NodePlan {
                part: index,
                position,
                arguments: choices.arguments.clone(),
                environment,
                tasks,
            });
        }
    }
    Ok(plan)
}

fn parts<'a>(granted: &'a Granted, choices: &'a [Choices]) -> Option<Vec<Part<'a>>> {
    let (mut parts, mut node_ids, mut first_task) = (Vec::new(), 0.., 0);
    for (granted, choices) in granted.parts.iter().zip(choices) {
        let layout = granted.layout.as_ref().filter(|layout| layout.nodes.len() == granted.nodes.len())?;
        let nodes = layout.nodes.iter().zip(&granted.nodes).zip(&mut node_ids).map(|((node, contact), id)| {
            Some(Node { id, spec: contact.spec.as_ref()?, share: node.share.as_ref()?, task_ids: &node.task_ids })
        });
        let nodes: Vec<Node> = nodes.collect::<Option<_>>()?;
        let task_count = nodes.iter().map(|node| node.task_ids.len() as u32).sum();
        let job = Job { request: granted.request.clone()?.into(), status: granted.status.clone()? };
        parts.push(Part { choices, job, variables: &granted.variables, layout, nodes, first_task, task_count });
        first_task += task_count;
    }
    (first_task > 0 && parts.len() == granted.parts.len()).then_some(parts)
}
