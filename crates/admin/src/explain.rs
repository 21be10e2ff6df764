//! `drover why` and `drover doctor`. The controller does the explaining.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use drover_cli::common::{Console, Paint, printable};
use drover_client::{Client, Patience, unexpected_reply};
use drover_model::{Code, Failure, HistoryFilter, JobFilter, JobRef, JobState};
use drover_wire::command::{Empty, Finding, reply, request};
use serde_json::{Value, json};

use crate::answer::Answer;
use crate::logs::Source;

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
        Ok(Self { sentences: lines(client, request::Body::Why(job.clone()))?, errors: None })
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

pub fn doctor(client: &Client, console: &mut Console) -> Result<Answer> {
    let findings = match findings(&impatient(client.clone())) {
        Err(failure) if failure.code() == Code::Unreachable => {
            vec![Finding { is_problem: true, text: format!("The controller is away: {}", failure.detail) }]
        }
        findings => findings?,
    };
    let (paint, is_well) = (Paint::stdout(), findings.iter().all(|finding| !finding.is_problem));
    for Finding { is_problem, text } in &findings {
        writeln!(console, "{}", if *is_problem { paint.bad(printable(text)) } else { printable(text).into() });
    }
    if is_well {
        writeln!(console, "{}", paint.good("No problems found."));
    }
    let findings: Vec<_> = findings.iter().map(|it| json!({ "is_problem": it.is_problem, "text": it.text })).collect();
    let code = if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    Ok(Answer { document: json!({ "is_well": is_well, "findings": findings }), code })
}

pub fn findings(client: &Client) -> Result<Vec<Finding>, Failure> {
    match client.call(request::Body::Doctor(Empty {}))?.body {
        Some(reply::Body::Findings(found)) => Ok(found.findings),
        _ => Err(unexpected_reply()),
    }
}

/// Sends a request that is answered in lines of text.
pub fn lines(client: &Client, body: request::Body) -> Result<Vec<String>, Failure> {
    match client.call(body)?.body {
        Some(reply::Body::Lines(lines)) => Ok(lines.names),
        _ => Err(unexpected_reply()),
    }
}

/// A client that neither retries nor waits long, for a controller that may well be away.
pub fn impatient(client: Client) -> Client {
    let quiet = Patience::default().quiet;
    client.with_patience(Patience { away: Duration::ZERO, silent: quiet, quiet })
}
