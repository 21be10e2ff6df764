//! What becomes of steps when their nodes come and go.

use std::collections::BTreeSet;
use std::sync::Arc;

use drover_model::{JobId, JobState, LaunchFailure, StepRecord};
use drover_wire::agent::{RunKey, Terminate, order};

use super::Stop;
use super::orders::run_key;
use crate::Control;
use crate::jobs::termination_cause;

impl Control {
    /// The steps of a job whose outcomes a node still owes.
    pub(crate) fn steps_on<'a>(&'a self, job: JobId, node: &'a str) -> impl Iterator<Item = &'a Arc<StepRecord>> {
        self.steps.started(job).filter(move |record| record.runs.iter().any(|run| run.node == node))
    }

    /// Visits each as it then is, since the end of one step may end others.
    fn for_each_step_on(&mut self, job: JobId, node: &str, mut visit: impl FnMut(&mut Self, Arc<StepRecord>)) {
        for key in self.steps_on(job, node).map(|record| run_key(record)).collect::<Vec<_>>() {
            if let Some(record) = self.step_run(node, key).and(self.steps.get(job, key.step)).cloned() {
                visit(self, record);
            }
        }
    }

    /// Sends again whatever the node may have missed. A grant that nobody has opened leaves no marker there.
    pub(crate) fn catch_up_steps(&mut self, job: JobId, node: &str, boot_id: &str, known: &BTreeSet<RunKey>) {
        self.for_each_step_on(job, node, |control, record| {
            let job = control.job_of(&record);
            if !known.contains(&run_key(&record)) {
                let run = record.runs.iter().find(|run| run.node == node && run.boot_id == boot_id);
                let place = record.layout.iter().flat_map(|layout| &layout.nodes).find(|it| it.name() == node);
                match run.zip(place).filter(|_| record.verdict.is_none()) {
                    Some((run, place)) => control.send_grant(&job, &record, run, place),
                    None => return control.lose_run(record, node, "it has restarted since the step began"),
                }
            }
            if record.verdict.is_some() {
                control.send_step_terminate(&record, node);
            } else if job.status.suspend_time.is_some() {
                control.send_suspension(&record, node);
            }
            control.index_step(&record);
        });
        self.index.step_lines.wake(job);
    }

    /// Stops waiting for what a job's steps have on a node.
    pub(crate) fn lose_steps_on(&mut self, job: JobId, node: &str) {
        self.for_each_step_on(job, node, |control, record| {
            let cause = termination_cause(JobState::NodeFail).to_owned();
            let order = Terminate { key: Some(run_key(&record)), cause, immediately: true };
            control.order_node(node, order::Body::Terminate(order));
            control.lose_run(record, node, "it is down or not responding");
        });
    }

    pub(super) fn lose_run(&mut self, record: Arc<StepRecord>, node: &str, cause: &str) {
        let (job, step) = (record.job, record.id());
        drop(record);
        let Some(mut record) = self.take_step(job, step) else { return };
        record.runs.retain(|run| run.node != node);
        record.last_end_time = self.now;
        let failure = LaunchFailure {
            node: node.to_owned(),
            stage: "run the step to its end".to_owned(),
            errno: 0,
            cause: cause.to_owned(),
            remedy: "Run it again; `drover doctor` may say what is wrong there".to_owned(),
        };
        self.end_run(record, Some(Stop::node_failed(failure)));
    }

    /// Keeps the layouts true to a job that has given up its share at `position`.
    pub(crate) fn drop_share_from_steps(&mut self, job: JobId, position: u32) {
        for record in self.steps.started(job).cloned().collect::<Vec<_>>() {
            self.edit_step(&record, |StepRecord { layout, stream_addresses, .. }| {
                let Some(layout) = layout else { return };
                if let Some(place) = layout.nodes.iter().position(|node| node.job_share == position) {
                    layout.nodes.remove(place);
                    stream_addresses.remove(place);
                }
                layout.nodes.iter_mut().for_each(|node| node.job_share -= u32::from(node.job_share > position));
            });
        }
        self.index.step_lines.wake(job);
    }
}
