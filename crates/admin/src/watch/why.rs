//! `drover why`. The controller does the explaining, and the job's node gives its last errors.

use anyhow::Result;
use drover_cli::common::{Console, printable};
use drover_client::Client;
use drover_model::{Failure, HistoryFilter, JobFilter, JobRef, JobState};
use drover_wire::command::request;
use serde_json::{Value, json};

use crate::requests;
use crate::watch::logs::Source;

const ERROR_LINES: usize = 10;
const BAD_ENDS: [JobState; 6] = [
    JobState::Failed,
    JobState::OutOfMemory,
    JobState::Timeout,
    JobState::NodeFail,
    JobState::Cancelled,
    JobState::Preempted,
];

pub struct Explanation {
    sentences: Vec<String>,
    /// The job or task that ended badly, and the last lines of its errors.
    errors: Option<(JobRef, Vec<String>)>,
}

impl Explanation {
    pub fn of(client: &Client, job: &JobRef) -> Result<Self, Failure> {
        Ok(Self { sentences: requests::lines(client, request::Body::Why(job.clone()))?, errors: None })
    }

    /// The explanation stands without them, so a file that cannot be read is passed over.
    pub fn add_errors(&mut self, client: &Client, job: &JobRef) {
        let states = BAD_ENDS.map(i32::from).into();
        let jobs = Some(JobFilter { states, ..JobFilter::of(vec![JobRef { step: None, ..job.clone() }]) });
        let mut worst: Option<(usize, JobRef)> = None;
        drop(client.history(HistoryFilter { jobs, ..HistoryFilter::default() }, |_, job| {
            let rank = BAD_ENDS.iter().position(|state| *state == job.status.state() && job.status.script.is_some());
            if let Some(rank) = rank.filter(|rank| worst.as_ref().is_none_or(|(known, _)| rank < known)) {
                worst = Some((rank, JobRef::exactly(&job)));
            }
        }));
        self.errors = worst.and_then(|(_, job)| {
            let lines = Source { client, job: job.clone(), errors: true, attempt: None }.excerpt(ERROR_LINES).ok()?;
            (!lines.is_empty()).then_some((job, lines))
        });
    }

    fn error_lines(&self) -> impl Iterator<Item = String> {
        self.errors.iter().flat_map(|(job, lines)| {
            let heading = format!("The last lines of job {job}'s errors:");
            std::iter::once(heading).chain(lines.iter().map(|line| format!("  | {line}")))
        })
    }

    pub fn all_lines(&self) -> Vec<String> {
        self.sentences.iter().cloned().chain(self.error_lines()).collect()
    }
}

pub fn why(client: &Client, job: &JobRef, console: &mut Console) -> Result<Value> {
    let mut explanation = Explanation::of(client, job)?;
    explanation.sentences.iter().for_each(|line| writeln!(console, "{}", printable(line)));
    // The node may be slow to answer.
    console.flush();
    explanation.add_errors(client, job);
    explanation.error_lines().for_each(|line| writeln!(console, "{line}"));
    let errors = explanation.errors.map(|(job, lines)| json!({ "job": job.to_string(), "lines": lines }));
    Ok(json!({ "job": job.to_string(), "explanation": explanation.sentences, "last_errors": errors }))
}
