//! `drover wait`: returns as jobs end, and says how they did.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;
use drover_cli::common::Console;
use drover_client::Client;
use drover_model::{Code, Exit, Failure, HistoryFilter, JobFilter, JobRef, JobState};
use drover_wire::command::{ListChanges, request};
use serde_json::{Value, json};

/// As with timeout(1).
const TIMED_OUT: u8 = 124;
const POLL_SECONDS: u32 = 60;

#[derive(Args)]
pub struct Waiting {
    /// Jobs, arrays, or tasks such as 7_3 and 7_[1-4]
    #[arg(value_name = "JOB", required = true)]
    jobs: Vec<JobRef>,
    /// Give up after this long, with exit code 124
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,
}

/// How a job stands, or all the tasks that were named.
#[derive(Default)]
struct Outcome {
    counts: BTreeMap<&'static str, u32>,
    worst: Exit,
    has_failed: bool,
    is_under_way: bool,
}

pub fn wait(client: Client, asked: &Waiting, as_json: bool, console: &mut Console) -> Result<ExitCode> {
    if let Some(job) = asked.jobs.iter().find(|job| job.step.is_some()) {
        bail!("{job} is a step; `swait {job}` waits for one");
    }
    let (jobs, (sender, receiver)) = (asked.jobs.clone(), mpsc::channel());
    std::thread::Builder::new().spawn(move || drop(sender.send(wait_for_all(&client.through_outages(), &jobs))))?;
    let patience = asked.timeout.map_or(Duration::MAX, |seconds| Duration::from_secs(seconds.into()));
    let Ok(outcomes) = receiver.recv_timeout(patience) else {
        let error = format!("timed out after {} s; `drover why JOB` says how a job stands", patience.as_secs());
        console.note(&error);
        if as_json {
            writeln!(console, "{}", json!({ "error": error }));
        }
        return Ok(TIMED_OUT.into());
    };
    let outcomes = outcomes?;
    let named = asked.jobs.iter().zip(&outcomes);
    if as_json {
        let document = |(job, it): (&JobRef, &Outcome)| {
            let Exit { code, signal } = it.worst;
            json!({"job": job.to_string(), "states": it.counts, "exit_code": code, "signal": signal})
        };
        writeln!(console, "{:#}", json!({"jobs": Value::from_iter(named.map(document))}));
    } else {
        named.for_each(|(job, it)| writeln!(console, "{job}  {}  {}", it.states(), it.worst));
    }
    let code = |it: &Outcome| u8::try_from(it.worst.code).unwrap_or(1).max(it.has_failed.into());
    Ok(outcomes.iter().map(code).max().unwrap_or_default().into())
}

fn wait_for_all(client: &Client, jobs: &[JobRef]) -> Result<Vec<Outcome>, Failure> {
    // A slip in the last id should not be found only when the others have ended.
    jobs.iter().try_for_each(|job| Outcome::of(client, job).map(drop))?;
    jobs.iter().map(|job| wait_for(client, job)).collect()
}

fn wait_for(client: &Client, job: &JobRef) -> Result<Outcome, Failure> {
    if job.tasks.is_none() && job.het_offset.is_none() {
        client.call(request::Body::Wait(job.id))?;
        return Outcome::of(client, job);
    }
    let mut query = ListChanges { cursor: "now".to_owned(), jobs: vec![job.clone()], ..ListChanges::default() };
    loop {
        (query.cursor, query.wait_seconds) = (client.changes(query.clone())?.cursor, POLL_SECONDS);
        let outcome = Outcome::of(client, job)?;
        if !outcome.is_under_way {
            return Ok(outcome);
        }
    }
}

impl Outcome {
    fn of(client: &Client, job: &JobRef) -> Result<Self, Failure> {
        let mut outcome = Self::default();
        let filter = HistoryFilter { jobs: Some(JobFilter::of(vec![job.clone()])), ..HistoryFilter::default() };
        client.history(filter, |_, record| {
            let (state, exit) = (record.status.state(), record.status.exit.unwrap_or_default());
            let named = job.tasks.as_ref().zip(record.waiting_tasks()).map(|(named, all)| named.split(all).0.len());
            *outcome.counts.entry(state.name()).or_default() += named.unwrap_or(record.multiplicity());
            outcome.worst = std::cmp::max_by_key(outcome.worst, exit, |exit| (exit.code, exit.signal));
            outcome.has_failed |= state != JobState::Completed;
            outcome.is_under_way |= !record.is_finished();
        })?;
        if outcome.counts.is_empty() {
            return Err(Code::InvalidJobId.because(format!("you can see no job {job}; `sacct` lists yours")));
        }
        Ok(outcome)
    }

    /// `FAILED`, or `2 COMPLETED, 1 FAILED`.
    fn states(&self) -> String {
        let is_single = self.counts.values().sum::<u32>() == 1;
        let word =
            |(state, count): (&&str, &u32)| if is_single { (*state).to_owned() } else { format!("{count} {state}") };
        self.counts.iter().map(word).collect::<Vec<_>>().join(", ")
    }
}
