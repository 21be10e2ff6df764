//! Burst buffers, with a back end that answers when a test says so.

mod directives;
mod histories;
mod sharing;
mod stages;

use std::sync::Arc;

use drover_config::Config;
use drover_model::{BufferAnswer, BufferKind, BufferPool, BufferStep, BufferSurvey, JobId};
use drover_wire::agent::{Report, report};
use drover_wire::command::{Act, Action};

use super::cluster::{Cluster, USER, act};
use crate::{Command, Event};

const GIB: u64 = 1 << 30;

pub fn pools() -> Vec<BufferPool> {
    vec![BufferPool { name: "fast".into(), bytes: 10 * GIB, granularity: GIB, taken: 0, path: "/fast".into() }]
}

/// Has one pool of 10 GiB.
fn cluster(kind: BufferKind, settings: &str) -> Cluster {
    let mut c = Cluster::with(settings);
    let mut config = Config::clone(c.view.config());
    (config.buffers.kind, config.buffers.pools, config.buffers.enable_persistent) = (kind, pools(), true);
    c.ask(0, &[], Command::Reconfigure(Arc::new(config))).unwrap();
    c.survey();
    c
}

fn hurry(jobs: &str) -> Command {
    let Command::Act(cancel) = act(Action::Cancel, jobs) else { unreachable!() };
    Command::Act(Box::new(Act { hurry: true, ..*cancel }))
}

impl Cluster {
    fn survey(&mut self) {
        self.handle(Event::BuffersSurveyed(Ok(BufferSurvey { pools: pools(), persistent: Vec::new() })));
        self.commit();
    }

    /// Answers the job's call, and leaves that uncommitted.
    fn reply(&mut self, job: JobId, answer: BufferAnswer) {
        let call = self.buffer_calls.remove(&job).unwrap();
        let answer = BufferAnswer { job, serial: call.serial, ..answer };
        self.handle(match call.agent {
            None => Event::BufferAnswered(answer),
            Some((node, session)) => {
                Event::NodeReported { node, session, report: Report { body: Some(report::Body::Staged(answer)) } }
            }
        });
    }

    fn fail_call(&mut self, job: JobId) {
        self.reply(job, BufferAnswer { failure: Some("broken".into()), ..BufferAnswer::default() });
        self.commit();
    }

    /// Lets the job's calls succeed until there is none, or the next is `stop`. Returns their names.
    fn answer_until(&mut self, job: JobId, stop: Option<BufferStep>) -> String {
        let mut names = Vec::new();
        while let Some(step) = self.buffer_calls.get(&job).map(|call| call.step).filter(|step| Some(*step) != stop) {
            names.push(step.name());
            self.reply(job, BufferAnswer::default());
            self.commit();
        }
        names.join(" ")
    }

    fn answer(&mut self, job: JobId) -> String {
        self.answer_until(job, None)
    }

    /// Brings a job that is alone to the point where the back end has been asked for `step`.
    fn reach(&mut self, job: JobId, step: BufferStep) {
        self.answer_until(job, Some(step));
        if !self.buffer_calls.contains_key(&job) {
            self.end(&job.to_string(), 0);
            self.answer_until(job, Some(step));
        }
        assert_eq!(self.buffer_calls[&job].step, step);
    }

    fn used_gib(&self) -> u64 {
        self.view.buffer_report(&Default::default()).pools[0].taken / GIB
    }

    fn hurry(&mut self, jobs: &str) {
        self.ask(USER, &[], hurry(jobs)).unwrap();
    }
}
