//! The agent under test. It is a program of its own because the test harness has threads, and an agent must fork.

use anyhow::Context;
use drover_wire::ClusterDir;

fn main() -> anyhow::Result<()> {
    let dir = ClusterDir::from_environment().context("DROVER_DIR is not set")?;
    drover_agent::run(&dir, &std::env::args().nth(1).context("no node is named")?, Default::default())
}
