//! `drover restore`. Only the controller stops for it, and jobs go on.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use drover_cli::common::{Clock, Console, Progress};
use drover_config::Config;
use drover_model::JobId;
use drover_store::rewind::{self, Rewound};
use drover_store::{Cause, Existing, Location, Papers, Store};
use drover_wire::ClusterDir;
use serde_json::{Value, json};

use super::folder::{self, AUTHORITY, Manifest, Scratch, default_place};
use crate::machine::daemons::{self, CONTROLLER};
use crate::machine::shell::hint;
use crate::machine::{layout, up};

/// With no store to say which ids have been given out since the backup, this many are passed over.
const SKIPPED_IDS: JobId = 1_000_000;
const MAX_NAMED: usize = 20;

#[derive(Args)]
pub struct Restoration {
    /// A folder that `drover backup` or `drover upgrade` made
    backup: PathBuf,
    /// The slurm.conf, for a directory that has none yet
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The least id to give out next [default: the present store's, or if that is lost a million above the backup's]
    #[arg(long, value_name = "ID")]
    next_job_id: Option<JobId>,
}

pub fn restore(dir: &ClusterDir, asked: &Restoration, console: &mut Console) -> Result<Value> {
    let backup = &std::path::absolute(&asked.backup)?;
    let manifest = Manifest::read(backup)?;
    layout::create(dir)?;
    let lock = layout::lock(dir, console)?;
    ensure!(
        asked.config.is_some() || layout::config_file(dir).is_some(),
        "{} has no cluster yet; name its slurm.conf with --config",
        dir.root().display()
    );
    let config = up::configure(dir, asked.config.as_deref())?;
    ensure!(
        manifest.cluster == config.cluster_name,
        "the backup is of the cluster {:?}, and this is {:?}; nothing was changed",
        manifest.cluster,
        config.cluster_name
    );
    let saved = default_place(dir, "before-restore")?;
    let scratch = Scratch::beside(&saved.with_extension("work"))?;
    let restored = scratch.path().join("backup");
    migrated_copy(backup, &restored).context("the backup cannot be used, and nothing was changed")?;

    // Agents that hold another authority's certificates must be enrolled again.
    let certificate = |folder: &Path| fs::read(folder.join("ca.pem")).ok();
    let backups_certificate = certificate(&backup.join(AUTHORITY));
    ensure!(backups_certificate.is_some(), "{} has no {AUTHORITY}/ca.pem; nothing was changed", backup.display());
    let is_own = backups_certificate == certificate(&dir.authority());
    let mut stopped: Vec<String> = daemons::running(dir).into_iter().map(|(name, _)| name).collect();
    stopped.retain(|name| name == CONTROLLER || !is_own);
    daemons::stop(dir, &stopped, console)?;

    let plan = Plan { dir, config: &config, backup, saved: &saved, restored: &restored, is_own };
    let outcome = plan.carry_out(asked.next_job_id, console);
    if let Ok(rewound) = &outcome {
        let taken = Clock::local().format(manifest.time);
        writeln!(console, "Restored the cluster {} to its backup of {taken}.", manifest.cluster);
        describe(rewound, console);
    }
    drop((scratch, lock));
    // Even after a failure, which leaves the present store as it was.
    let started = match (stopped.is_empty(), is_own) {
        (true, _) => Ok(Vec::new()),
        (false, true) => up::launch(dir, true, &[], console),
        (false, false) => up::start(dir, None, console).map(|it| it.daemons),
    };
    let (rewound, started) = (outcome?, started?);
    if stopped.is_empty() {
        writeln!(console, "`{}` starts it.", hint(dir, "up"));
    } else {
        writeln!(console, "Started {} again.", daemons::describe(&started));
    }
    let Rewound { later, progressed, revived, held, in_doubt, next_job, .. } = rewound;
    Ok(json!({
        "cluster": manifest.cluster,
        "backup_time": manifest.time,
        "replaced": saved.exists().then(|| saved.display().to_string()),
        "jobs": { "later": later, "progressed": progressed, "revived": revived, "held": held, "in_doubt": in_doubt },
        "next_job_id": next_job.max(1),
        "started": started,
    }))
}

struct Plan<'a> {
    dir: &'a ClusterDir,
    config: &'a Config,
    backup: &'a Path,
    /// Where what is replaced goes.
    saved: &'a Path,
    /// The copy of the backup that becomes the store.
    restored: &'a Path,
    /// The backup has this directory's authority.
    is_own: bool,
}

impl Plan<'_> {
    fn carry_out(&self, next_job_id: Option<JobId>, console: &mut Console) -> Result<Rewound> {
        let pid_file = drover_sys::PidFile::acquire(&self.dir.pid_file(CONTROLLER));
        let _pid_file = pid_file.context("something has started the controller again; stop its service first")?;
        let present = self.restored.with_file_name("present");
        let present_next = self.save_present(&present, console)?;
        let is_known = self.is_own && present_next.is_some() && rewind::descends(&present, self.restored)?;
        let guess = rewind::next_job(self.restored)?.max(self.config.first_job_id).saturating_add(SKIPPED_IDS);
        let next_job = next_job_id.unwrap_or(if is_known { 0 } else { guess });
        let most = self.config.max_job_id;
        ensure!(
            next_job <= most,
            "the next job id would be {next_job}, above MaxJobId={most}; raise that, or give --next-job-id"
        );
        if !is_known {
            console.warn(
                "what has happened since the backup is not known. A job submitted since is in no listing; \
                 if it still runs it is killed, and the controller's log names it",
            );
        }
        // The time is above any epoch that starting a controller again and again can have reached.
        let epoch = if is_known { 0 } else { drover_sys::clock::since_epoch().as_millis() as u64 };
        let next_job = next_job.max(present_next.unwrap_or_default());
        let rewound = rewind::rewind(self.restored, is_known.then_some(present.as_path()), next_job, epoch)?;
        let site = Location::new(&self.dir.state(), self.config);
        // A backup of PostgreSQL has the roll of members in it. As with a roll in files, the present one stays.
        let roll = Papers::open(&Location::from(self.restored))?;
        if self.is_own && present_next.is_some() {
            roll.clear()?;
        }
        drover_store::copy(&Location::from(self.restored), &site, Existing::Replace)?;
        if !self.is_own {
            self.set_aside(&self.dir.authority())?;
            folder::copy_tree(&self.backup.join(AUTHORITY), &self.dir.authority())?;
        }
        if !site.is_shared() {
            drover_controller::authority::reclaim(self.dir)?;
        } else if !self.is_own && roll.names("")?.is_empty() {
            Papers::open(&site)?.clear()?;
        }
        Ok(rewound)
    }

    /// Backs up the present store, copies it to `scratch`, and returns its next job id, if there is one to read.
    fn save_present(&self, scratch: &Path, console: &mut Console) -> Result<Option<JobId>> {
        let site = Location::new(&self.dir.state(), self.config);
        // A later release's store can be set aside only if it is a file.
        let is_damage = |cause: &Cause| match cause {
            Cause::Damaged(_) => true,
            Cause::Newer(_) => !site.is_shared(),
            _ => false,
        };
        let saved = match drover_store::inspect(&site) {
            Ok(None) => return Ok(None),
            Ok(Some(_)) => super::take(self.dir, self.config, self.saved)
                .and_then(|()| migrated_copy(self.saved, scratch).map(drop)),
            Err(error) => Err(error.into()),
        };
        match saved {
            Ok(()) => {
                writeln!(console, "The store as it was is in {}", self.saved.display());
                Ok(Some(rewind::next_job(scratch)?))
            }
            Err(error) if error.downcast_ref().is_some_and(|it: &drover_store::StoreError| is_damage(&it.cause)) => {
                console.warn(format_args!("the present store cannot be read: {error}"));
                self.set_aside(&self.dir.state())?;
                writeln!(console, "Its folder has been moved to {}", self.saved.display());
                Ok(None)
            }
            Err(error) => Err(error.context("cannot back up the present store, so nothing was changed")),
        }
    }

    fn set_aside(&self, folder: &Path) -> Result<()> {
        let Some(name) = folder.file_name().filter(|_| folder.exists()) else { return Ok(()) };
        folder::copy_tree(folder, &self.saved.join(name))?;
        // The folder itself may be a link or a mount point.
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            let removed = if path.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) };
            removed.with_context(|| format!("cannot remove {}", path.display()))?;
        }
        Ok(())
    }
}

/// Copies the store in `from`, brings the copy to this release's format, and reads all that a controller would.
pub fn migrated_copy(from: &Path, to: &Path) -> Result<drover_model::Stored> {
    let attempt = || {
        drover_store::copy(&Location::from(from), &Location::from(to), Existing::Refuse)?;
        Ok(Store::open(to)?.load(drover_sys::clock::now(), 0)?)
    };
    Progress::bytes("trying a copy of the store", Some(folder::size(from))).during(|| folder::size(to), attempt)
}

fn describe(rewound: &Rewound, console: &mut Console) {
    for (jobs, fate) in [
        (&rewound.later, "Submitted since the backup, and kept as they are"),
        (&rewound.progressed, "Have run since the backup, and keep their present records"),
        (&rewound.revived, "Cancelled since the backup, and in the queue again"),
        (&rewound.held, "Held, since they may have run since the backup (`scontrol release` lets one go)"),
        (&rewound.in_doubt, "Were running; each goes on if its node still has it, and otherwise ends NODE_FAIL"),
    ] {
        if !jobs.is_empty() {
            writeln!(console, "{fate}: {}", list(jobs));
        }
    }
    writeln!(console, "The next job id is {}.", rewound.next_job.max(1));
}

fn list(jobs: &BTreeSet<JobId>) -> String {
    let named: Vec<String> = jobs.iter().take(MAX_NAMED).map(JobId::to_string).collect();
    match jobs.len() - named.len() {
        0 => named.join(","),
        more => format!("{} and {more} more", named.join(",")),
    }
}
