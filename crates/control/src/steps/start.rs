//! Starting steps, and the lines in which the others wait.

use std::collections::{BTreeMap, BTreeSet};

use drover_model::{IndexSet, JobId, JobState, StepLayout, StepRecord, StepRun};
use prost::Message;

use super::place::Placement;
use crate::Control;

/// Steps of one job that ask for the same wait in one line, so only its first is ever tried.
#[derive(Default)]
pub(crate) struct Lines {
    lines: BTreeMap<(JobId, Vec<u8>), BTreeSet<u32>>,
    /// The jobs in which something has changed that may let a step start.
    due: BTreeSet<JobId>,
}

/// A heterogeneous step waits alone, under its first part.
fn line_of(record: &StepRecord) -> Option<(JobId, Vec<u8>)> {
    match record.components.first() {
        _ if record.step().state() != JobState::Pending => None,
        None if record.further_requests.is_empty() => Some((record.job, record.request().encode_to_vec())),
        first => first
            .is_none_or(|first| *first == record.job)
            .then(|| (record.job, format!("\0{}", record.id()).into_bytes())),
    }
}

impl Lines {
    pub fn insert(&mut self, record: &StepRecord) {
        if let Some(key) = line_of(record) {
            self.lines.entry(key).or_default().insert(record.id());
        }
    }

    pub fn remove(&mut self, record: &StepRecord) {
        if let Some(key) = line_of(record)
            && self.lines.get_mut(&key).is_some_and(|line| line.remove(&record.id()) && line.is_empty())
        {
            self.lines.remove(&key);
        }
    }

    pub fn wake(&mut self, job: JobId) {
        self.due.insert(job);
    }

    pub fn wake_all(&mut self) {
        self.due.extend(self.lines.keys().map(|(job, _)| *job));
    }

    fn heads(&self, job: JobId) -> impl Iterator<Item = (u32, JobId)> {
        let lines = self.lines.range((job, Vec::new())..).take_while(move |((owner, _), _)| *owner == job);
        lines.filter_map(move |(_, line)| Some((*line.first()?, job)))
    }

    #[cfg(test)]
    pub fn members(&self) -> BTreeSet<(JobId, u32)> {
        self.lines.iter().flat_map(|((job, _), line)| line.iter().map(|step| (*job, *step))).collect()
    }
}

impl Control {
    /// Starts whatever can start, oldest first. Returns whether there was anything to look at.
    pub(crate) fn start_waiting_steps(&mut self) -> bool {
        let had_work = !self.index.step_lines.due.is_empty();
        while let Some(job) = self.index.step_lines.due.pop_first() {
            let family = self.jobs.get(job).map_or(job..=job, |job| job.family());
            let mut heads: BTreeSet<_> = family.flat_map(|job| self.index.step_lines.heads(job)).collect();
            while let Some((step, job)) = heads.pop_first() {
                let Some(line) = self.steps.get(job, step).and_then(|record| line_of(record)) else { continue };
                self.try_step(job, step);
                let next = self.index.step_lines.lines.get(&line).and_then(BTreeSet::first);
                heads.extend(next.filter(|next| **next != step).map(|next| (*next, job)));
            }
        }
        had_work
    }

    fn try_step(&mut self, job: JobId, step: u32) {
        let parts: Vec<_> = self.parts_of(job, step).iter().map(|record| StepRecord::clone(record)).collect();
        match self.place_step(&parts) {
            Ok(Placement::Later(why)) if parts.iter().all(|record| record.obstacle == why) => {}
            Ok(placement) => self.apply_placement(parts, placement),
            Err(failure) => self.refuse_step(job, step, &failure),
        }
    }

    pub(super) fn apply_placement(&mut self, parts: Vec<StepRecord>, placement: Placement<Vec<Vec<StepLayout>>>) {
        let subject = self.subject_of(&parts[0]);
        match placement {
            Placement::Now(layouts) => {
                parts.into_iter().zip(layouts).for_each(|(record, layout)| self.start_step(record, layout));
                self.tell_watchers(subject, None);
            }
            Placement::Later(why) => {
                for record in parts {
                    self.put_step(StepRecord { obstacle: why.clone(), ..record });
                }
                self.tell_watchers(subject, None);
            }
        }
    }

    fn start_step(&mut self, mut record: StepRecord, layouts: Vec<StepLayout>) {
        let layout = match <[StepLayout; 1]>::try_from(layouts) {
            Ok([only]) => {
                record.edition_notice = self.compare_editions(&record, Some(&only));
                only
            }
            Err(parts) => {
                record.part_layouts = parts;
                joined(&record.part_layouts)
            }
        };
        let step = record.step_mut();
        step.set_state(JobState::Running);
        step.start_time = self.now;
        step.tasks = layout.tasks();
        step.ports = layout.ports.iter().copied().collect::<IndexSet>().to_string();
        step.describe(layout.shares());
        for share in layout.shares() {
            let link = self.links.get(&share.node).expect("a step starts only on nodes that are connected");
            record.runs.push(StepRun { node: share.node.clone(), boot_id: link.boot_id.clone() });
            record.stream_addresses.push(link.stream_address.clone());
        }
        (record.layout, record.give_up_time, record.obstacle) = (Some(layout), None, String::new());
        let record = self.put_step(record);
        let job = self.job_of(&record);
        // No node has ended yet, so the runs are in the layout's order.
        for (run, node) in record.runs.iter().zip(record.layout.iter().flat_map(|layout| &layout.nodes)) {
            self.send_grant(&job, &record, run, node);
        }
    }
}

/// It holds only what every part holds, since a part that overlaps may be on top of another step.
fn joined(parts: &[StepLayout]) -> StepLayout {
    StepLayout {
        nodes: parts.iter().flat_map(|part| part.nodes.clone()).collect(),
        holds_cpus: parts.iter().all(|part| part.holds_cpus),
        holds_memory: parts.iter().all(|part| part.holds_memory),
        holds_gres: parts.iter().all(|part| part.holds_gres),
        ports: parts.iter().flat_map(|part| part.ports.clone()).collect(),
        ..StepLayout::default()
    }
}
