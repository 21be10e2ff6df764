//! `sdiag`: the controller's counts of jobs and scheduling passes.

use std::ffi::OsString;
use std::process::ExitCode;

use drover_client::{Client, unexpected_reply};
use drover_getopt::{Opt, Order, Table};
use drover_wire::command::{Empty, Statistics, reply, request};
use serde_json::json;

use crate::common::{Clock, Console, Error, check_clusters, read_options, run};
use crate::json::number;

#[derive(Clone, Copy)]
pub enum Key {
    All,
    Reset,
    Cluster,
    Json,
}

const NO_CALLS: &str = "requests are not counted";

pub const TABLE: Table<Key> = Table {
    command: "sdiag",
    operands: "",
    about: "Counts jobs and scheduling passes since the controller started.",
    order: Order::Permute,
    sections: &[(
        "Options",
        &[
            Opt::flag(Key::All, "all", "print the counts, as is the default").short('a'),
            Opt::flag(Key::Reset, "reset", "set them back to zero").short('r'),
            Opt::value(Key::Cluster, "cluster", "NAME", "this cluster").short('M'),
            Opt::flag(Key::Json, "json", "print JSON"),
            Opt::ignored("sort-by-id", NO_CALLS).short('i'),
            Opt::ignored("sort-by-time", NO_CALLS).short('t'),
            Opt::ignored("sort-by-time2", NO_CALLS).short('T'),
            Opt::HELP.short('h'),
            Opt::USAGE,
            Opt::VERSION,
        ],
    )],
};

pub fn main(words: Vec<OsString>) -> ExitCode {
    run("sdiag", |console| {
        let (choices, _) = read_options(&TABLE, words, console)?;
        let (client, mut resets, mut as_json) = (Client::find()?, false, false);
        for (key, given) in choices {
            match key {
                Key::All | Key::Reset => resets = matches!(key, Key::Reset),
                Key::Cluster => drop(check_clusters(&client, &given.text())?),
                Key::Json => as_json = true,
            }
        }
        if resets {
            let refused = |failure| Error::during("slurm_reset_statistics", failure).bare();
            client.call(request::Body::ResetStatistics(Empty {})).map_err(refused)?;
            console.put("Reset scheduling statistics\n");
            return Ok(());
        }
        let Some(reply::Body::Statistics(counts)) = client.call(request::Body::Statistics(Empty {}))?.body else {
            return Err(unexpected_reply().into());
        };
        if as_json {
            print_json(&counts, console)
        } else {
            print(&counts, console)
        }
        Ok(())
    })
}

fn print(counts: &Statistics, console: &mut Console) {
    let clock = Clock::local();
    let stamp = |time: i64| {
        let local = jiff::Timestamp::from_second(time).unwrap_or_default().to_zoned(clock.zone().clone());
        format!("{} ({time})", local.strftime("%a %b %d %H:%M:%S %Y"))
    };
    let Statistics { submitted, started, completed, cancelled, failed, passes, pending, running, classes, since } =
        counts;
    let (rule, now) = ("*".repeat(55), stamp(clock.now()));
    writeln!(console, "{rule}\nsdiag output at {now}\nData since      {}\n{rule}", stamp(*since));
    // The queue and the accounts are written in one transaction, so nothing ever waits between them.
    writeln!(console, "DBD Agent queue size: 0\n");
    writeln!(console, "Jobs submitted: {submitted}\nJobs started:   {started}\nJobs completed: {completed}");
    writeln!(console, "Jobs canceled:  {cancelled}\nJobs failed:    {failed}\n");
    writeln!(console, "Job states ts:  {now}\nJobs pending:   {pending}\nJobs running:   {running}\n");
    writeln!(console, "Main schedule statistics:\n\tTotal cycles: {passes}\n\tLast queue length: {classes}");
}

fn print_json(counts: &Statistics, console: &mut Console) {
    let statistics = json!({
        "req_time": number(Clock::local().now()),
        "req_time_start": number(counts.since),
        "dbd_agent_queue_size": 0,
        "schedule_cycle_total": counts.passes,
        "schedule_queue_length": counts.classes,
        "jobs_submitted": counts.submitted,
        "jobs_started": counts.started,
        "jobs_completed": counts.completed,
        "jobs_canceled": counts.cancelled,
        "jobs_failed": counts.failed,
        "jobs_pending": counts.pending,
        "jobs_running": counts.running,
    });
    writeln!(console, "{:#}", json!({"statistics": statistics, "errors": [], "warnings": []}));
}
