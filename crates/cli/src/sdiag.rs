//! `sdiag`: the controller's counts of jobs and scheduling passes.

use std::ffi::OsString;
use std::process::ExitCode;

use drover_client::{Client, unexpected_reply};
use drover_getopt::{Opt, Order, Table};
use drover_wire::command::{Empty, Statistics, reply, request};
use serde_json::json;

use crate::common::{Clock, Console, Error, check_clusters, read_options, run};
use crate::json::{Style, Syntax, number, time};

#[derive(Clone, Copy)]
pub enum Key {
    All,
    Reset,
    Cluster,
    Structured(Syntax),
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
            Opt::flag(
                Key::Structured(Syntax::Json),
                "json",
                "print JSON. Unlike Slurm: each version has the shapes of v0.0.45",
            )
            .optionally_taking("PARSER"),
            Opt::flag(
                Key::Structured(Syntax::Yaml),
                "yaml",
                "print YAML. Unlike Slurm: each version has the shapes of v0.0.45",
            )
            .optionally_taking("PARSER"),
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
        let (client, mut resets, mut style) = (Client::find()?, false, None);
        for (key, given) in choices {
            match key {
                Key::All | Key::Reset => resets = matches!(key, Key::Reset),
                Key::Cluster => drop(check_clusters(&client, &given.text())?),
                Key::Structured(syntax) => style = Some(Style::choose(syntax, &given.text(), console)?),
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
        let Some(style) = style else {
            print(&counts, console);
            return Ok(());
        };
        let Some(reply::Body::Pong(pong)) = client.call(request::Body::Ping(Empty {}))?.body else {
            return Err(unexpected_reply().into());
        };
        style.print_value(console, "statistics", document(&counts), &pong.cluster);
        Ok(())
    })
}

fn print(counts: &Statistics, console: &mut Console) {
    let clock = Clock::local();
    let stamp = |time: i64| {
        let local = jiff::Timestamp::from_second(time).unwrap_or_default().to_zoned(clock.zone().clone());
        format!("{} ({time})", local.strftime("%a %b %d %H:%M:%S %Y"))
    };
    let Statistics {
        submitted, started, completed, cancelled, failed, passes, pending, running, classes, since, ..
    } = counts;
    let (rule, now) = ("*".repeat(55), stamp(clock.now()));
    writeln!(console, "{rule}\nsdiag output at {now}\nData since      {}\n{rule}", stamp(*since));
    // One thread owns the state. Orders go out with their commit, which also writes the accounts, so none queue.
    writeln!(console, "Server thread count:  1\nAgent queue size:     0\nAgent count:          0");
    writeln!(console, "Agent thread count:   0\nDBD Agent queue size: 0\n");
    writeln!(console, "Jobs submitted: {submitted}\nJobs started:   {started}\nJobs completed: {completed}");
    writeln!(console, "Jobs canceled:  {cancelled}\nJobs failed:    {failed}\n");
    writeln!(console, "Job states ts:  {now}\nJobs pending:   {pending}\nJobs running:   {running}\n");
    let Statistics { last_cycle, longest_cycle, backfilled, backfilled_ever, plans, last_plan_time, .. } = counts;
    let [mean_cycle, mean_depth, per_minute] = means(counts, clock.now());
    writeln!(console, "Main schedule statistics (microseconds):");
    writeln!(console, "\tLast cycle:   {last_cycle}\n\tMax cycle:    {longest_cycle}\n\tTotal cycles: {passes}");
    writeln!(console, "\tMean cycle:   {mean_cycle}\n\tMean depth cycle:  {mean_depth}");
    writeln!(console, "\tCycles per minute: {per_minute}\n\tLast queue length: {classes}\n\nBackfilling stats");
    writeln!(console, "\tTotal backfilled jobs (since last slurm start): {backfilled_ever}");
    writeln!(console, "\tTotal backfilled jobs (since last stats cycle start): {backfilled}");
    writeln!(console, "\tTotal backfilled heterogeneous job components: 0\n\tTotal cycles: {plans}");
    writeln!(console, "\tLast cycle when: {}", if *plans > 0 { stamp(*last_plan_time) } else { "N/A".to_owned() });
}

/// The microseconds and the classes of a pass, and the passes in a minute.
fn means(counts: &Statistics, now: i64) -> [u64; 3] {
    let minutes = (now - counts.since).unsigned_abs() / 60;
    [(counts.all_cycles, counts.cycles), (counts.depth, counts.passes), (counts.passes, minutes)]
        .map(|(sum, count)| sum / count.max(1))
}

pub fn document(counts: &Statistics) -> serde_json::Value {
    let now = Clock::local().now();
    let [mean_cycle, mean_depth, per_minute] = means(counts, now);
    json!({
        "req_time": number(now),
        "req_time_start": number(counts.since),
        "server_thread_count": 1,
        "agent_queue_size": 0,
        "agent_count": 0,
        "agent_thread_count": 0,
        "dbd_agent_queue_size": 0,
        "schedule_cycle_max": counts.longest_cycle,
        "schedule_cycle_last": counts.last_cycle,
        "schedule_cycle_sum": counts.all_cycles,
        "schedule_cycle_total": counts.passes,
        "schedule_cycle_mean": mean_cycle,
        "schedule_cycle_mean_depth": mean_depth,
        "schedule_cycle_per_minute": per_minute,
        "schedule_queue_length": counts.classes,
        "jobs_submitted": counts.submitted,
        "jobs_started": counts.started,
        "jobs_completed": counts.completed,
        "jobs_canceled": counts.cancelled,
        "jobs_failed": counts.failed,
        "jobs_pending": counts.pending,
        "jobs_running": counts.running,
        "job_states_ts": number(now),
        "bf_backfilled_jobs": counts.backfilled_ever,
        "bf_last_backfilled_jobs": counts.backfilled,
        "bf_backfilled_het_jobs": 0,
        "bf_cycle_counter": counts.plans,
        "bf_when_last_cycle": time(Some(counts.last_plan_time)),
    })
}
