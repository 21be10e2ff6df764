//! `drover logs`: what a job's script has written, from whichever node has it.

mod cursor;
mod source;

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::Args;
use drover_cli::common::{Console, Paint, printable};
use drover_client::Client;
use drover_model::{Code, HistoryFilter, JobFilter, JobRef};
use drover_wire::inspect::OutputChunk;

use cursor::Cursor;
pub use source::Source;

/// The pause grows from the first to the second while a job is silent.
const LEAST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

#[derive(Args)]
pub struct Reading {
    /// A job, a task, or an array, whose tasks are shown in turn
    job: JobRef,
    /// Go on until the job has ended, waiting first for it to start
    #[arg(short, long)]
    follow: bool,
    /// Begin this many lines before the end
    #[arg(short = 'n', long, value_name = "COUNT", visible_alias = "tail")]
    lines: Option<usize>,
    /// Only the file for standard output
    #[arg(long, conflicts_with = "stderr")]
    stdout: bool,
    /// Only the file for standard error, which is then shown on standard output
    #[arg(long)]
    stderr: bool,
    /// An earlier run of a job that was requeued, counted from 0
    #[arg(long, value_name = "COUNT", conflicts_with = "follow")]
    restart: Option<u32>,
}

pub fn show(client: &Client, asked: &Reading, as_json: bool, console: &mut Console) -> Result<()> {
    ensure!(asked.job.step.is_none(), "a step writes to its job's file, or to srun's; name job {}", asked.job.id);
    let client = &if asked.follow { client.clone().through_outages() } else { client.clone() };
    let (jobs, mut tasks, mut size) = (Some(JobFilter::of(vec![asked.job.clone()])), Vec::new(), 0);
    client.history(HistoryFilter { jobs, ..HistoryFilter::default() }, |_, job| {
        size += job.status.array.as_ref().map_or(0, |_| u64::from(job.multiplicity()));
        tasks.extend((job.has_launched() || job.status.attempt > 0).then(|| (job.task(), JobRef::exactly(&job))));
    })?;
    if size <= 1 || asked.follow || asked.job.tasks.as_ref().is_some_and(|tasks| tasks.len() == 1) {
        return show_one(client, asked.job.clone(), asked, as_json, console);
    }
    ensure!(!tasks.is_empty(), "no task of job {} has started", asked.job);
    tasks.sort_by_key(|(task, _)| *task);
    let mut failures = 0;
    for (_, task) in tasks {
        if console.is_closed() {
            break;
        } else if !as_json {
            writeln!(console, "{}", Paint::stdout().bold(format_args!("==> {task} <==")));
        }
        if let Err(error) = show_one(client, task, asked, as_json, console) {
            console.note(format_args!("error: {error:#}"));
            failures += 1;
        }
    }
    ensure!(failures == 0, "the output of {failures} task(s) could not be read");
    Ok(())
}

fn show_one(client: &Client, job: JobRef, asked: &Reading, as_json: bool, console: &mut Console) -> Result<()> {
    let cursor = |errors| -> Result<Cursor> {
        let source = Source { client, job: job.clone(), errors, attempt: asked.restart };
        let offset = asked.lines.map_or(Ok(0), |count| source.start_of_last(count))?;
        Ok(Cursor::new(source, offset))
    };
    let (mut first, mut second) = (cursor(asked.stderr)?, None);
    let (mut pause, mut excuse) = (LEAST_PAUSE, String::new());
    loop {
        let before = (first.offset, second.as_ref().map(|it: &Cursor| it.offset));
        let round = first.catch_up(as_json, false, console).and_then(|last| {
            if !last.is_shared && !asked.stdout && !asked.stderr {
                let errors = second.take().map_or_else(|| cursor(true), Ok)?;
                second.insert(errors).catch_up(as_json, true, console)?;
            }
            Ok(last)
        });
        let wait = match round {
            _ if console.is_closed() => return Ok(()),
            Ok(last) if last.is_missing && (last.is_final || !asked.follow) => bail!(absence(&job, &last)),
            Ok(last) if last.is_final || !asked.follow => return Ok(()),
            Ok(last) => (last.is_missing && last.node.is_empty()).then(|| format!("waiting for job {job} to start")),
            Err(error) if asked.follow && is_passing(&error, &first.source) => Some(format!("{error:#}; still trying")),
            Err(error) => return Err(error),
        };
        if let Some(wait) = wait.filter(|wait| *wait != excuse) {
            console.note(&wait);
            excuse = wait;
        }
        let is_silent = before == (first.offset, second.as_ref().map(|it| it.offset));
        pause = if is_silent { LONGEST_PAUSE.min(pause * 3 / 2) } else { LEAST_PAUSE };
        sleep(pause);
    }
}

/// The node is away, and the job may outlast that.
fn is_passing(error: &anyhow::Error, source: &Source) -> bool {
    error.downcast_ref::<drover_model::Failure>().is_some_and(|failure| failure.code() == Code::InvalidNodeState)
        && source.record().is_some_and(|job| !job.is_finished())
}

fn absence(job: &JobRef, chunk: &OutputChunk) -> String {
    match (chunk.node.as_str(), chunk.is_final) {
        ("", true) => format!("job {job} never ran; `drover why {job}` says what became of it"),
        ("", false) => format!("job {job} has not started; -f waits for it, and `drover why {job}` says what holds it"),
        (node, _) => format!("there is no {} on {node}", printable(&chunk.path)),
    }
}
