//! How things stand with a job or step that salloc, srun or sattach follows.

use std::collections::BTreeMap;
use std::sync::Arc;

use drover_model::{
    BATCH_STEP, Failure, Gate, Job, JobId, JobKind, JobRef, JobRequest, JobState, Step, StepLayout, StepNode,
    StepRecord, Timestamp,
};
use drover_wire::command::{Ended, Granted, GrantedPart, NodeContact, Waiting, progress};

use super::View;
use crate::jobs::environment;
use crate::{Caller, Subject};

const LONG_SECONDS: i64 = 5;

/// Cheap to find. A watcher is told the `progress` only when this changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stage {
    /// With the job's reason.
    Queued(String),
    /// A wait at a gate is explained only once it is long.
    AtGate {
        gate: Gate,
        is_long: bool,
    },
    BehindSteps,
    Granted,
    Ending,
    /// It has ended or never was; the store knows which.
    Gone,
}

impl View {
    /// What a caller may watch. A job that has left the queue is its own subject.
    pub fn subject(&self, caller: &Caller, id: JobId, step: Option<u32>) -> Result<Subject, Failure> {
        match self.jobs.get(id) {
            Some(job) => caller.stand_for(job).map(|()| Subject::of(job, step)),
            None => Ok(Subject { job: id, step }),
        }
    }

    pub fn stage(&self, subject: Subject, now: Timestamp) -> Stage {
        let Some(job) = self.jobs.get(subject.job) else { return Stage::Gone };
        let parts = self.parts(subject);
        let awaits_first_step = job.request.kind() == JobKind::OneStep && subject.step == Some(0);
        match (subject.step, job.status.state()) {
            _ if parts.iter().any(|record| record.verdict.is_some()) => Stage::Ending,
            _ if parts.iter().any(|record| record.layout.is_none()) => Stage::BehindSteps,
            _ if !parts.is_empty() => Stage::Granted,
            (Some(BATCH_STEP), _) if job.awaits_script() => Stage::Granted,
            (step, JobState::Pending | JobState::Configuring) if step.is_none() || awaits_first_step => {
                match &job.status.passage {
                    Some(passage) => {
                        Stage::AtGate { gate: passage.gate(), is_long: now - passage.since >= LONG_SECONDS }
                    }
                    None => Stage::Queued(self.reason(job, now)),
                }
            }
            (None, _) if job.status.completing => Stage::Ending,
            (None, state) if !state.has_ended() => Stage::Granted,
            _ => Stage::Gone,
        }
    }

    /// None at `Stage::Gone`.
    pub fn progress(&self, subject: Subject, caller: &Caller, now: Timestamp) -> Option<progress::Body> {
        let (job, parts) = (self.jobs.get(subject.job)?, self.parts(subject));
        Some(match self.stage(subject, now) {
            Stage::Queued(reason) => {
                let explanation = self.why(std::slice::from_ref(job), caller, now).join(" ");
                progress::Body::Waiting(Waiting { for_steps: false, reason, explanation, gate: None })
            }
            Stage::AtGate { gate, is_long } => {
                let explanation = self.explain_gate(job, now).filter(|_| is_long).unwrap_or_default();
                let reason = gate.name().to_owned();
                progress::Body::Waiting(Waiting { for_steps: false, reason, explanation, gate: Some(gate.into()) })
            }
            Stage::BehindSteps => {
                let explanation = parts.first()?.obstacle.clone();
                progress::Body::Waiting(Waiting {
                    for_steps: true,
                    reason: "Resources".to_owned(),
                    explanation,
                    gate: None,
                })
            }
            Stage::Granted => progress::Body::Granted(self.granted(job, subject.step, &parts)),
            Stage::Ending if parts.is_empty() => progress::Body::Ending(Ended::of_job(job)),
            Stage::Ending => progress::Body::Ending(Ended::of_step(parts, Some(job))),
            Stage::Gone => return None,
        })
    }

    /// Whether the job has a step that srun made, or has the one named.
    pub fn has_steps(&self, name: &JobRef) -> Result<bool, Failure> {
        let jobs = self.named(std::slice::from_ref(name))?;
        Ok(jobs.into_keys().any(|job| match name.step {
            Some(step) => self.steps.get(job, step).is_some(),
            None => self.steps.of(job).any(|record| record.step().is_numbered()),
        }))
    }

    /// The steps that have not ended, as a listing shows them.
    pub(super) fn listed_steps(&self, job: JobId) -> Vec<Step> {
        let shown = self.steps.of(job).map(|record| record.step()).filter(|step| !step.is_transfer());
        let mut steps: Vec<Step> = shown.cloned().collect();
        steps.sort_by_key(|step| step.id);
        steps
    }

    fn parts(&self, subject: Subject) -> Vec<&StepRecord> {
        let parts = subject.step.into_iter().flat_map(|step| self.steps.parts(&self.jobs, subject.job, step));
        parts.map(Arc::as_ref).collect()
    }

    fn granted(&self, leader: &Job, step: Option<u32>, records: &[&StepRecord]) -> Granted {
        let config = self.config();
        let mut granted = Granted {
            step,
            settings: Some(drover_model::LaunchSettings {
                kill_wait_seconds: config.kill_wait,
                ..config.launch.clone()
            }),
            cluster: config.cluster_name.clone(),
            edition_notice: records.iter().map(|record| &record.edition_notice).max().cloned().unwrap_or_default(),
            ..Granted::default()
        };
        if step.is_none() || (leader.request.kind() == JobKind::OneStep && step == Some(0)) {
            granted.variables = environment::of_allocation(&self.site, &self.jobs, leader);
            granted.unset_variables = environment::inherited(leader);
        }
        granted.parts = match step {
            None => leader.family().filter_map(|id| self.jobs.get(id)).map(|job| self.part(job, None, &[])).collect(),
            Some(BATCH_STEP) => {
                let host = leader.batch_host().unwrap_or_default();
                let address = self.links.get(host).map(|link| link.stream_address.clone()).unwrap_or_default();
                vec![self.part(leader, script_layout(leader), &[address])]
            }
            Some(_) => {
                let mut records = records.to_vec();
                records.sort_by_key(|record| record.components.iter().position(|job| *job == record.job));
                records.into_iter().flat_map(|record| self.step_parts(record)).collect()
            }
        };
        granted
    }

    fn step_parts(&self, record: &StepRecord) -> Vec<GrantedPart> {
        let Some(job) = self.jobs.get(record.job) else { return Vec::new() };
        if record.part_layouts.is_empty() {
            return vec![self.part(job, record.layout.clone(), &record.stream_addresses)];
        }
        let names = record.layout.iter().flat_map(|layout| &layout.nodes).map(StepNode::name);
        let addresses: BTreeMap<_, _> = names.zip(&record.stream_addresses).collect();
        let part = |layout: &StepLayout| {
            let address = |node: &StepNode| addresses.get(node.name()).copied().cloned().unwrap_or_default();
            self.part(job, Some(layout.clone()), &layout.nodes.iter().map(address).collect::<Vec<_>>())
        };
        record.part_layouts.iter().map(part).collect()
    }

    fn part(&self, job: &Job, layout: Option<StepLayout>, addresses: &[String]) -> GrantedPart {
        let contact = |(node, address): (&StepNode, &String)| NodeContact {
            spec: self.site.inventory.index(node.name()).map(|node| self.site.nodes[node].clone()),
            stream_address: address.clone(),
        };
        GrantedPart {
            request: Some(JobRequest { payload_id: Vec::new(), ..JobRequest::clone(&job.request) }),
            status: Some(job.status.clone()),
            variables: environment::of_component(&self.site, job),
            nodes: layout.iter().flat_map(|layout| &layout.nodes).zip(addresses).map(contact).collect(),
            layout,
        }
    }
}

fn script_layout(job: &Job) -> Option<StepLayout> {
    let allocation = job.status.allocation.as_ref()?;
    let node = StepNode { share: allocation.batch().cloned(), task_ids: vec![0], job_share: allocation.batch_share };
    Some(StepLayout { nodes: vec![node], ..StepLayout::default() })
}
