//! Slurm's warnings about options that a step's layout did not follow.

use drover_model::{JobKind, StepKind};

use super::Part;

pub(super) fn of(part: &Part) -> Option<String> {
    let (request, shape) = (&part.choices.request, part.choices.request.shape());
    let (tasks, nodes) = (part.task_count, part.nodes.len() as u32);
    if request.kind() != StepKind::Numbered || request.external_launcher || part.job.request.kind() == JobKind::OneStep
    {
        return None;
    }
    if let Some(asked) = shape.min_nodes.filter(|asked| *asked > tasks && shape.tasks.is_some()) {
        return Some(format!("srun: warning: can't run {tasks} processes on {asked} nodes, setting nnodes to {nodes}"));
    }
    let most = part.nodes.iter().map(|node| node.task_ids.len() as u32).max()?;
    let asked = shape.tasks_per_node.filter(|asked| *asked < most)?;
    Some(format!(
        "srun: warning: can't honor --ntasks-per-node set to {asked} which doesn't match the requested tasks {tasks} \
         with the maximum number of requested nodes {nodes}. Ignoring --ntasks-per-node."
    ))
}
