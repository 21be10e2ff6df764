//! `drover history`: everything that happened to a job.

use anyhow::Result;
use drover_cli::common::{Clock, Console, Names};
use drover_client::{Client, unexpected_reply};
use drover_model::JobRef;
use drover_wire::command::{HistoryEntry, reply, request};
use serde_json::json;

pub fn print(client: &Client, job: JobRef, as_json: bool, console: &mut Console) -> Result<()> {
    let Some(reply::Body::JobHistory(history)) = client.call(request::Body::JobHistory(job))?.body else {
        return Err(unexpected_reply().into());
    };
    let (clock, names) = (Clock::local(), Names::default());
    let user = |entry: &HistoryEntry| entry.uid.map(|uid| names.user(uid));
    if as_json {
        let event = |entry: &HistoryEntry| {
            let HistoryEntry { job, attempt, time, uid, text } = entry;
            json!({ "time": time, "job": job, "restarts": attempt, "uid": uid, "user": user(entry), "text": text })
        };
        let events: Vec<_> = history.entries.iter().map(event).collect();
        writeln!(console, "{:#}", json!({ "events": events, "partial": history.partial }));
        return Ok(());
    }
    let job_width = history.entries.iter().map(|entry| entry.job.len()).max().unwrap_or_default();
    let user_width = history.entries.iter().filter_map(user).map(|name| name.len()).max().unwrap_or_default();
    for entry in &history.entries {
        let (time, user) = (clock.format(entry.time), user(entry).unwrap_or_else(|| "-".to_owned()));
        let text = entry.text.replace(char::is_control, " ");
        writeln!(console, "{time}  {:job_width$}  {user:user_width$}  {text}", entry.job);
    }
    if history.partial {
        console.note("there is more than one answer holds; name fewer tasks, as in 7_[1-100]");
    }
    Ok(())
}
