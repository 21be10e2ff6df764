//! `drover simulate`: what the waits would have been under another configuration.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, ValueEnum};
use drover_cli::common::{Clock, Console, Progress};
use drover_client::Client;
use drover_config::{BackfillPolicy, Config};
use drover_model::text::time::{Direction, format_duration};
use drover_model::{AccountRecord, HistoryFilter};
use drover_sim::{Arrival, Figures, swf};
use serde_json::json;

use crate::arguments::Arguments;

/// A pool is one node, whose every CPU the scheduler tracks.
const MAX_PROCESSORS: u32 = 1 << 22;

#[derive(Args)]
pub struct Simulation {
    /// A trace in Standard Workload Format, plain or gzip [default: this cluster's own history]
    #[arg(long, value_name = "FILE")]
    swf: Option<PathBuf>,
    /// The slurm.conf to try [default: this cluster's; for a trace, one pool of its processors]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// In place of the configuration's
    #[arg(long)]
    policy: Option<Policy>,
    /// The size of a trace's machine [default: its MaxProcs line]
    #[arg(long, value_name = "COUNT", requires = "swf")]
    procs: Option<u32>,
    /// How far back to take the history
    #[arg(long, value_name = "TIME", default_value = "now-30days", conflicts_with = "swf")]
    since: String,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Policy {
    /// In order of submission, with no backfill
    Fcfs,
    /// A job may pass others if it delays none of them
    Conservative,
    /// A job may pass others if it does not delay the first
    Easy,
    /// As easy, with the jobs that are likely to be small first
    Adaptive,
}

struct Workload {
    config: Config,
    accounts: Vec<AccountRecord>,
    jobs: Vec<Arrival>,
    dropped: usize,
}

pub fn run(arguments: &Arguments, simulation: &Simulation, console: &mut Console) -> Result<()> {
    let Workload { mut config, accounts, jobs, dropped } = match &simulation.swf {
        Some(path) => from_trace(path, simulation)?,
        None => from_history(&arguments.client()?, simulation)?,
    };
    ensure!(
        !jobs.is_empty(),
        "there are no jobs to replay; {dropped} were left out as too wide, or for lack of a run time, limit or width"
    );
    if let Some(policy) = simulation.policy {
        config.backfill = policy != Policy::Fcfs;
        config.priority.multifactor &= policy != Policy::Fcfs;
        config.backfill_policy = match policy {
            Policy::Fcfs | Policy::Conservative => BackfillPolicy::Conservative,
            Policy::Easy => BackfillPolicy::Easy,
            Policy::Adaptive => BackfillPolicy::Adaptive,
        };
    }
    let mut progress = Progress::new("replaying jobs", Some(jobs.len() as u64));
    let figures = drover_sim::replay(config, accounts, &jobs, move |count| progress.set(count as u64));
    if let Some(reason) = &figures.first_refusal {
        console.note(format_args!("{} jobs were refused, the first with: {reason}", figures.refused));
    }
    if arguments.json {
        print_json(&figures, dropped, console)
    } else {
        print(&figures, dropped, console)
    }
    Ok(())
}

fn from_trace(path: &Path, simulation: &Simulation) -> Result<Workload> {
    let trace = File::open(path).map_err(swf::Error::from).and_then(|file| swf::read(file, simulation.procs));
    let trace = trace.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!((1..=MAX_PROCESSORS).contains(&trace.processors), "a machine may have 1 to {MAX_PROCESSORS} processors");
    let mut config = match &simulation.config {
        Some(path) => Config::load(path)?,
        None => {
            let text = "PriorityType=priority/basic SelectTypeParameters=CR_CPU BackfillPolicy=easy
                NodeName=pool
                PartitionName=all Nodes=pool Default=YES";
            let mut config = Config::parse(text)?;
            config.nodes.iter_mut().for_each(|pool| {
                (pool.cpus, pool.sockets, pool.cores_per_socket) = (trace.processors, 1, trace.processors)
            });
            config
        }
    };
    // A trace's users have no associations.
    config.accounting.enforce = Default::default();
    Ok(Workload { config, accounts: Vec::new(), jobs: trace.jobs, dropped: trace.dropped })
}

fn from_history(client: &Client, simulation: &Simulation) -> Result<Workload> {
    let from = Clock::local().parse(&simulation.since, Direction::Past).map_err(|why| anyhow!("--since: {why}"))?;
    let own = || {
        std::fs::canonicalize(client.directory().config_link())
            .context("cannot find the cluster's slurm.conf; give --config")
    };
    let config = Config::load(&simulation.config.clone().map_or_else(own, Ok)?)?;
    let (mut jobs, mut dropped) = (Vec::new(), 0);
    client.history(
        HistoryFilter { from: Some(from), ..HistoryFilter::default() },
        |_, job| match Arrival::of_record(&job) {
            Some(arrival) => jobs.push(arrival),
            None => dropped += 1,
        },
    )?;
    jobs.sort_by_key(|job| job.time);
    Ok(Workload { config, accounts: client.account_records()?, jobs, dropped })
}

fn print(figures: &Figures, dropped: usize, console: &mut Console) {
    let rows = [
        ("Jobs run", figures.jobs.to_string()),
        ("Left out", format!("{dropped} incomplete, {} refused, {} never finished", figures.refused, figures.stuck)),
        ("Mean wait", format_duration(figures.mean_wait_seconds().round() as i64)),
        ("Longest wait", format_duration(figures.max_wait_seconds)),
        ("Mean bounded slowdown", format!("{:.2}", figures.mean_bounded_slowdown())),
        (
            "Utilization",
            format!("{:.2}% over {}", 100.0 * figures.utilization(), format_duration(figures.span_seconds())),
        ),
    ];
    rows.into_iter().for_each(|(name, value)| writeln!(console, "{name:<23}{value}"));
}

fn print_json(figures: &Figures, dropped: usize, console: &mut Console) {
    let document = json!({
        "jobs": figures.jobs,
        "dropped": dropped,
        "refused": figures.refused,
        "unfinished": figures.stuck,
        "mean_wait_s": figures.mean_wait_seconds(),
        "max_wait_s": figures.max_wait_seconds,
        "mean_bounded_slowdown": figures.mean_bounded_slowdown(),
        "utilization": figures.utilization(),
        "span_s": figures.span_seconds(),
    });
    writeln!(console, "{document:#}");
}
