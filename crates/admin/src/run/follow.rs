//! Watching a job until it ends.

use std::process::ExitCode;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use drover_cli::common::Console;
use drover_client::{Client, unexpected_reply};
use drover_model::{Exit, Failure, HistoryFilter, Job, JobFilter, JobId, JobRef, JobState};
use drover_wire::ClusterDir;
use drover_wire::command::{Act, Action, reply, request};
use nix::sys::signal::{SigSet, Signal};

use super::output::Outputs;
use crate::answer::Answer;
use crate::requests;

const LEAST_PAUSE: Duration = Duration::from_millis(100);
/// A job that starts within this time needs no excuse.
const QUIET: Duration = Duration::from_secs(1);

enum News {
    Ended(Result<Exit, Failure>),
    Interrupted,
}

pub fn follow(dir: &ClusterDir, id: JobId, mut outputs: Outputs, console: &mut Console) -> Result<Answer> {
    let client = Client::at(dir.clone());
    let (sender, news) = mpsc::channel();
    watch_signals(sender.clone())?;
    let waiter = client.clone();
    thread::spawn(move || sender.send(News::Ended(wait(&waiter, id))));
    console.note(format_args!("submitted job {id}"));

    let (began, mut pause, mut explained) = (Instant::now(), LEAST_PAUSE, None);
    loop {
        let exit = match news.recv_timeout(pause) {
            Ok(News::Ended(exit)) => Some(exit?),
            Ok(News::Interrupted) => {
                console.note(format_args!("cancelling job {id}; interrupt again to leave without waiting"));
                let cancel = Act { action: Action::Cancel.into(), filter: Some(only(id)), ..Act::default() };
                client.call(request::Body::Act(cancel))?;
                continue;
            }
            Err(_) => None,
        };
        let asked = Instant::now();
        let mut jobs = Vec::new();
        client.history(HistoryFilter { jobs: Some(only(id)), ..HistoryFilter::default() }, |_, job| jobs.push(job))?;
        // Following a large array must not become the controller's main work.
        pause = LEAST_PAUSE.max(asked.elapsed() * 10);
        jobs.iter().for_each(|job| outputs.copy_new(job, console));
        if let Some(exit) = exit {
            return report(&client, id, &jobs, exit, console);
        }
        let is_waiting = |job: &Job| job.status.state() == JobState::Pending;
        let reason = jobs.first().filter(|_| jobs.iter().all(is_waiting)).map(|job| job.status.reason.clone());
        if began.elapsed() > QUIET && reason != explained {
            if reason.is_some() {
                tell_why(&client, id, console)?;
            }
            explained = reason;
        }
    }
}

fn only(id: JobId) -> JobFilter {
    JobFilter::of(vec![JobRef::whole(id)])
}

fn wait(client: &Client, id: JobId) -> Result<Exit, Failure> {
    match client.call(request::Body::Wait(id))?.body {
        Some(reply::Body::Exit(exit)) => Ok(exit),
        _ => Err(unexpected_reply()),
    }
}

/// Call it before any other thread starts, so that they all leave these signals to this one.
fn watch_signals(sender: Sender<News>) -> Result<()> {
    let signals = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM]);
    signals.thread_block()?;
    thread::spawn(move || {
        if signals.wait().is_ok()
            && sender.send(News::Interrupted).is_ok()
            && let Ok(second) = signals.wait()
        {
            std::process::exit(128 + second as i32);
        }
    });
    Ok(())
}

fn tell_why(client: &Client, id: JobId, console: &mut Console) -> Result<()> {
    requests::lines(client, request::Body::Why(JobRef::whole(id)))?.iter().for_each(|line| console.note(line));
    Ok(())
}

fn report(client: &Client, id: JobId, jobs: &[Job], exit: Exit, console: &mut Console) -> Result<Answer> {
    let worst = jobs.iter().map(|job| job.status.state()).find(|state| *state != JobState::Completed);
    let code = match (exit.code, exit.signal) {
        (0, 0) => u32::from(worst.is_some()),
        // The signal in such a job's record is Slurm's convention, and was never sent.
        (0, _) if jobs.iter().any(|job| job.status.launch_failure.is_some()) => 1,
        (0, signal) => signal.saturating_add(128),
        (code, _) => code,
    };
    let state = worst.unwrap_or(JobState::Completed).name();
    console.note(format_args!("job {id} ended: {state}, exit code {code}"));
    if code != 0 {
        tell_why(client, id, console)?;
    }
    let document = serde_json::json!({ "job": id.to_string(), "state": state, "exit_code": code });
    Ok(Answer { document, code: ExitCode::from(u8::try_from(code).unwrap_or(u8::MAX)) })
}
