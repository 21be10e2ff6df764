//! `drover upgrade`: checks, takes a backup, and restarts daemons onto this binary. Jobs and steps go on throughout.

mod checks;
mod journal;
mod restart;
mod survey;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;
use drover_cli::common::Console;
use drover_model::RELEASE;
use drover_wire::ClusterDir;

use crate::machine::layout;
use crate::upkeep::backup;
use journal::Journal;
use survey::Survey;

#[derive(Args)]
pub struct Upgrade {
    /// Make the checks, and change nothing
    #[arg(long, visible_alias = "dry-run")]
    check: bool,
    /// How many agents restart together
    #[arg(long, value_name = "COUNT", default_value = "4")]
    at_once: NonZeroUsize,
    /// Also restart the daemons that already run this binary or, on other machines, this release
    #[arg(long)]
    all: bool,
}

pub fn upgrade(dir: &ClusterDir, asked: &Upgrade, as_json: bool, console: &mut Console) -> ExitCode {
    let mut journal = Journal::new(console, as_json);
    let outcome = run(dir, asked, &mut journal);
    journal.close(outcome)
}

fn run(dir: &ClusterDir, asked: &Upgrade, journal: &mut Journal<'_>) -> Result<()> {
    ensure!(dir.run().is_dir(), "there is no cluster in {}; name its directory with --dir", dir.root().display());
    layout::require_owner(dir)?;
    let _lock = layout::lock(dir, journal.console)?;
    let survey = Survey::take(dir, asked.all)?;
    journal.say(format_args!("Upgrading {} to Drover {RELEASE}.", dir.root().display()));
    checks::releases(&survey, journal)?;
    if survey.has_controller {
        let config = journal.check("configuration", backup::site(dir), |_| "this release reads it".to_owned())?;
        checks::other_controllers(&config, journal);
        let place = backup::default_place(dir, "before-upgrade")?;
        let scratch = backup::Scratch::beside(&place.with_extension("work"))?;
        let copy = scratch.path().join("backup");
        let jobs = checks::store(dir, &config, &copy, journal)?;
        checks::editions(&config, &jobs, &survey, journal)?;
        if !asked.check && survey.restarts_controller() {
            std::fs::rename(&copy, &place)?;
            journal.backed_up(&place);
        }
    }
    if asked.check {
        survey.due.iter().for_each(|daemon| journal.leave(daemon, "--check changes nothing"));
        return Ok(());
    }
    restart::all(dir, &survey, asked, journal)
}
