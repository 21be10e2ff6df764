//! `drover migrate`: brings a site over from a live Slurm, through Slurm's own commands. Nothing changes there.

mod accounts;
mod history;
mod report;
mod reservations;
mod slurm;
mod survey;
mod usage;
mod waiting;

use std::cell::Cell;
use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;
use drover_cli::common::{Clock, Console, Progress};
use drover_client::{Client, unexpected_reply};
use drover_model::text::time::Direction;
use drover_model::{JobId, Timestamp};
use drover_wire::command::{Acted, Import, reply, request};

use self::report::Report;
use self::slurm::Slurm;
use crate::machine::layout;

#[derive(Args)]
pub struct Migration {
    /// Say what will differ, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// The folder of Slurm's commands [default: the first on PATH that is not Drover's]
    #[arg(long, value_name = "FOLDER")]
    slurm_bin: Option<PathBuf>,
    /// The slurm.conf with which to run them [default: $SLURM_CONF if that is not Drover's, or else their own]
    #[arg(long, value_name = "FILE")]
    slurm_conf: Option<PathBuf>,
    /// Bring only the history of jobs that have ended since then, such as 2025-01-01 or now-7days
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Leave this many job ids to Slurm, for as long as both take jobs
    #[arg(long, value_name = "COUNT", default_value_t = 0)]
    spare_ids: JobId,
    /// Only release the jobs that were brought, but for those that were held in Slurm
    #[arg(long, conflicts_with_all = ["dry_run", "slurm_bin", "slurm_conf", "since", "spare_ids"])]
    release: bool,
}

/// Both ends, and what there is to tell.
struct Move<'a> {
    slurm: Slurm,
    client: &'a Client,
    report: Report<'a>,
    /// Above every id that Slurm is known to have given out.
    next_job: Cell<JobId>,
}

pub fn migrate(client: &Client, asked: &Migration, as_json: bool, console: &mut Console) -> Result<ExitCode> {
    let mut report = Report::new(as_json, console);
    if asked.release {
        waiting::release(client, &mut report)?;
        return Ok(report.finish());
    }
    let since = asked.since.as_ref().map(|text| Clock::local().parse(text, Direction::Past));
    let since: Option<Timestamp> = since.transpose().context("--since")?;
    // `drover env` exports Drover's own.
    let inherited = env::var_os("SLURM_CONF").map(PathBuf::from);
    let inherited = inherited.filter(|file| Some(file) != layout::config_file(client.directory()).as_ref());
    let slurm = Slurm::find(asked.slurm_bin.as_deref(), asked.slurm_conf.as_deref().or(inherited.as_deref()))?;
    let mut site = Move { slurm, client, report, next_job: Cell::default() };
    let facts = slowly("comparing the two clusters", || site.survey())?;
    site.report.show();
    if asked.dry_run {
        if facts.keeps_accounts {
            slowly("reading accounts", || site.bring_accounts(&facts.cluster, true))?;
        }
        return Ok(site.report.finish());
    }

    // First, so that no job submitted to Drover meanwhile takes an id that is on its way.
    site.next_job.set(facts.next_job);
    site.reserve_ids(asked.spare_ids)?;
    if facts.keeps_accounts {
        slowly("copying accounts", || site.bring_accounts(&facts.cluster, false))?;
        slowly("copying usage", || site.bring_usage())?;
        site.bring_history(&facts.cluster, since)?;
    }
    site.bring_reservations()?;
    site.bring_waiting(&facts)?;
    let next_job = site.reserve_ids(asked.spare_ids)?;
    site.report.ids_continue_from(next_job);
    Ok(site.report.finish())
}

/// For work that cannot say how far it is.
fn slowly<T>(label: &str, work: impl FnOnce() -> T) -> T {
    Progress::new(label, None).during(|| 0, work)
}

impl Move<'_> {
    fn reserve_ids(&self, spare: JobId) -> Result<JobId> {
        let next_job = self.next_job.get().saturating_add(spare);
        self.import(Import { next_job, ..Import::default() }).map(|_| next_job)
    }

    fn import(&self, import: Import) -> Result<Acted> {
        let ids = import.ended.iter().chain(&import.waiting).filter_map(|job| Some(job.status.as_ref()?.id));
        self.next_job.set(ids.map(|id| id.saturating_add(1)).fold(self.next_job.get(), JobId::max));
        match self.client.call(request::Body::Import(import))?.body {
            Some(reply::Body::Acted(acted)) => Ok(acted),
            _ => Err(unexpected_reply().into()),
        }
    }
}
