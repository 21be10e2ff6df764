//! Loads a real controller as a large site would. The agents are faked in this process, over real TLS.

mod cluster;
mod commands;
mod fleet;
mod probes;
mod scenario;
mod users;

use std::path::PathBuf;

use clap::Parser;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

#[derive(Parser)]
#[command(about = "Measures a real controller under a large site's load, with faked nodes. Needs root.")]
pub struct Size {
    /// The drover binary, which every user must be able to run
    #[arg(long, env = "DROVER")]
    drover: PathBuf,
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(8..100_000))]
    nodes: u32,
    /// Jobs that wait, each submitted by itself
    #[arg(long, default_value_t = 1_000_000)]
    pending: u32,
    #[arg(long, default_value_t = 2_000, value_parser = clap::value_parser!(u32).range(1..))]
    users: u32,
    /// Jobs that end each second while CPU time is measured; as many are submitted
    #[arg(long, default_value_t = 5_000, value_parser = clap::value_parser!(u32).range(1..))]
    rate: u32,
    /// How long that lasts
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// For how many seconds CPU time is then measured at rest
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    rest: u32,
    /// Clients that poll without pause while commands are timed again
    #[arg(long, default_value_t = 100)]
    pollers: u32,
    /// A further line for slurm.conf, such as StateStore=postgres://…
    #[arg(long)]
    setting: Vec<String>,
}

fn main() -> anyhow::Result<()> {
    if std::env::args_os().next().is_some_and(|name| name == probes::NAME) {
        return probes::Probes::parse().run();
    }
    let size = Size::parse();
    let files = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: files, maximum: files })?;
    let needed = u64::from(size.nodes) + 1000;
    anyhow::ensure!(files.is_none_or(|files| files >= needed), "raise `ulimit -Hn` to {needed}, or use fewer nodes");
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    runtime.block_on(scenario::run(&size))
}
