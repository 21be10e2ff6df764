//! A running job gives back nodes or licences that it no longer needs.

use std::collections::BTreeSet;

use drover_model::{Allocation, Code, Failure, Job, JobRequest, JobState, License};
use drover_wire::command::UpdateJobs;

use super::select::wrong_state;
use crate::Control;

impl Control {
    /// The positions of the shares that the update gives up, the last first.
    pub(super) fn shares_to_release(&self, job: &Job, update: &UpdateJobs) -> Result<Vec<usize>, Failure> {
        let asks = update.min_nodes.is_some() || update.kept_nodes.is_some();
        let allocation = match &job.status.allocation {
            None if update.kept_nodes.is_some() => {
                return Err(Code::NotSupported.because("a job that waits has no nodes to keep; set ReqNodeList"));
            }
            Some(_) if asks && job.status.state() != JobState::Running => {
                return Err(wrong_state(Code::JobNotRunning, job));
            }
            Some(allocation) if asks => allocation,
            _ => return Ok(Vec::new()),
        };
        let released = unwanted(allocation, update)?;
        let is_released = |position: u32| released.contains(&(position as usize));
        let is_in_the_way = |layout: &drover_model::StepLayout| layout.nodes.iter().any(|it| is_released(it.job_share));
        if let Some(step) = self.steps.started(job.id()).find(|step| step.layout.as_ref().is_some_and(is_in_the_way)) {
            let name = format!("{}.{}", job.id(), drover_model::JobRef::step_name(step.id()));
            return Err(
                Code::Disabled.because(format!("step {name} runs on those nodes; end it with `scancel {name}`"))
            );
        }
        if !released.is_empty() && !self.site.config.hooks.epilogs.is_empty() {
            return Err(Code::NotSupported.because("the site has an Epilog, which runs only when the whole job ends"));
        }
        Ok(released)
    }
}

fn unwanted(allocation: &Allocation, update: &UpdateJobs) -> Result<Vec<usize>, Failure> {
    let (shares, batch) = (&allocation.shares, allocation.batch_share as usize);
    let last_first = (0..shares.len()).rev();
    let Some(kept) = &update.kept_nodes else {
        let count = update.min_nodes.unwrap_or_default() as usize;
        if count == 0 || count > shares.len() {
            let detail = format!("a running job can only shrink; give a number from 1 to {}", shares.len());
            return Err(Code::NotSupported.because(detail));
        }
        return Ok(last_first.filter(|position| *position != batch).take(shares.len() - count).collect());
    };
    let kept = drover_hostlist::expand(kept).map_err(|error| Code::InvalidNodeName.because(error.to_string()))?;
    let mut kept: BTreeSet<_> = kept.iter().collect();
    let released: Vec<_> = last_first.filter(|position| !kept.remove(&shares[*position].node)).collect();
    match kept.first() {
        Some(node) => Err(Code::InvalidNodeName.because(format!("the job has no node {node}, and can only shrink"))),
        None if released.contains(&batch) => {
            Err(Code::InvalidNodeName.because(format!("the job must keep {}, its first node", shares[batch].node)))
        }
        None => Ok(released),
    }
}

pub(super) fn release_shares(job: &mut Job, positions: &[usize]) {
    let Some(allocation) = &mut job.status.allocation else { return };
    for &position in positions {
        allocation.shares.remove(position);
        allocation.batch_share -= u32::from(position < allocation.batch_share as usize);
    }
}

/// More licences would have to be waited for.
pub(super) fn release_licenses(request: &mut JobRequest, kept: &[License]) -> Result<(), Failure> {
    let held = &mut request.resources.get_or_insert_default().licenses;
    let total = |list: &[License], name| list.iter().filter(|it| it.name == name).map(|it| u64::from(it.count)).sum();
    let is_more = |it: &&License| u64::gt(&total(kept, it.name.clone()), &total(held, it.name.clone()));
    if let Some(License { name, .. }) = kept.iter().find(is_more) {
        return Err(
            Code::JobNotPending.because(format!("a running job can give licences back, and get no more {name}"))
        );
    }
    *held = kept.to_vec();
    Ok(())
}
