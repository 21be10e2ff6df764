//! What must hold before any daemon is stopped.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, anyhow};
use drover_config::Config;
use drover_model::{Edition, PackedJob, RELEASE, Stored};
use drover_store::Location;
use drover_wire::ClusterDir;
use drover_wire::command::{Empty, reply, request};

use super::journal::Journal;
use super::survey::{Survey, compare};
use crate::machine::daemons::{self, CONTROLLER};
use crate::upkeep::backup;

pub fn releases(survey: &Survey, journal: &mut Journal<'_>) -> Result<()> {
    let mut by_release: BTreeMap<&str, Vec<&String>> = BTreeMap::new();
    for daemon in survey.due.iter().chain(&survey.current).filter(|daemon| !daemon.release.is_empty()) {
        by_release.entry(&daemon.release).or_default().push(&daemon.name);
    }
    let verdict = match survey.due.iter().find(|daemon| compare(&daemon.release, RELEASE).is_gt()) {
        Some(newer) => {
            let (daemon, release) = (daemons::describe([&newer.name]), newer.release.escape_debug());
            Err(anyhow!(
                "{daemon} runs Drover {release}, which is later than this binary; run the new binary's `upgrade`"
            ))
        }
        None => Ok(()),
    };
    journal.check("releases", verdict, |()| {
        let runs = by_release.iter().map(|(release, names)| {
            format!("{} on {}", release.escape_debug(), daemons::describe(names.iter().copied()))
        });
        if by_release.is_empty() { "no daemon is running".to_owned() } else { runs.collect::<Vec<_>>().join("; ") }
    })?;
    let is_ours = |name: &&String| survey.due.iter().chain(&survey.current).any(|daemon| daemon.name == **name);
    let away = survey.nodes.iter().filter(|(_, info)| !info.responding && !info.is_dormant()).map(|(name, _)| name);
    let away: Vec<&str> = away.filter(|name| survey.has_controller && !is_ours(name)).map(String::as_str).collect();
    if !away.is_empty() {
        let away = drover_hostlist::fold(away);
        journal.warn("releases", format!("{away} cannot be reached; run `drover upgrade` or `drover up` there"));
    }
    Ok(())
}

/// Only its own machine can restart a controller.
pub fn other_controllers(config: &Config, journal: &mut Journal<'_>) {
    let own = drover_controller::own_host(config).ok().flatten().map(|host| &host.name);
    let others = config.controllers.iter().map(|host| &host.name).filter(|name| Some(*name) != own);
    for name in others.filter(|_| config.has_standbys()) {
        journal.warn(
            "controllers",
            format!("the one on {name} is not restarted from here; run `drover upgrade` there too"),
        );
    }
}

/// What the checks need to know of the stored jobs.
#[derive(Default)]
pub struct Jobs {
    unfinished: usize,
    editions: BTreeSet<Edition>,
    /// The first whose edition this release lacks: its label, and that edition.
    stranger: Option<(String, String)>,
}

impl Jobs {
    fn of(stored: &Stored) -> Self {
        let mut jobs = Self::default();
        for job in stored.jobs.iter().map(PackedJob::unpack) {
            jobs.unfinished += usize::from(!job.is_finished());
            jobs.editions.insert(job.request.edition());
            let name = &job.request.edition;
            if !name.is_empty() && name.parse::<Edition>().is_err() {
                jobs.stranger.get_or_insert_with(|| (job.label(), name.clone()));
            }
        }
        jobs
    }
}

/// Backs the cluster up to `copy`, and tries the migration on a copy of that.
pub fn store(dir: &ClusterDir, config: &Config, copy: &Path, journal: &mut Journal<'_>) -> Result<Jobs> {
    let trial = || {
        backup::take(dir, config, copy)?;
        let format = drover_store::inspect(&Location::from(copy))?.ok_or_else(|| anyhow!("the store is empty"))?;
        let began = Instant::now();
        let stored = backup::migrated_copy(copy, &copy.with_file_name("trial"))?;
        Ok((Jobs::of(&stored), format, began.elapsed()))
    };
    let (jobs, ..) = journal.check("store", trial(), |(jobs, format, took)| {
        let migrations = match format.known - format.applied {
            0 => "it needs no migration".to_owned(),
            count => format!("{count} migration(s) worked on a copy, in under {} s", took.as_secs() + 1),
        };
        format!("{migrations}; {} unfinished job(s)", jobs.unfinished)
    })?;
    Ok(jobs)
}

/// A script keeps the behaviour that it was submitted under.
pub fn editions(config: &Config, jobs: &Jobs, survey: &Survey, journal: &mut Journal<'_>) -> Result<()> {
    let verdict = jobs.stranger.as_ref().map_or(Ok(()), |(label, name)| {
        Err(anyhow!("job {label} has edition {name:?}, which this release lacks; let it end first"))
    });
    journal.check("editions", verdict, |()| {
        let in_use: BTreeSet<_> = jobs.editions.iter().copied().chain([config.edition]).collect();
        format!("this release has {}", in_use.iter().map(|edition| edition.name()).collect::<Vec<_>>().join(", "))
    })?;
    let is_running = survey.due.iter().chain(&survey.current).any(|it| it.name == CONTROLLER && !it.release.is_empty());
    let answer = is_running.then(|| survey.client.call(request::Body::Settings(Empty {}))).transpose()?;
    let Some(reply::Body::Settings(in_force)) = answer.and_then(|reply| reply.body) else { return Ok(()) };
    let (next, mut settings) = (config.edition, in_force.settings.iter());
    if let Some(now) = settings.find(|it| it.key == "Edition" && it.value != next.name()) {
        let remedy = format!("`drover editions report --to {next}` lists the scripts that would change");
        journal
            .warn("editions", format!("new jobs will get edition {next}, where they get {} now; {remedy}", now.value));
    }
    Ok(())
}
