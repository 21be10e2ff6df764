//! Jobs that wait. They arrive held, under their own ids, and go on waiting in Slurm too.

mod payload;
mod request;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Context, Result, bail};
use drover_cli::common::Progress;
use drover_client::{Client, unexpected_reply};
use drover_model::{ArchivedJob, Code, Failure, Hold, IndexSet, Job, JobFilter, JobId, JobRef, JobState, Migration};
use drover_wire::command::{Act, Action, Import, ListJobs, reply, request::Body};
use serde_json::json;

use super::Move;
use super::report::{Report, Tally};
use super::slurm::{Row, Slurm};
use super::survey::Facts;

/// Whose a job is, and all of its text, come from squeue, where no text can pass for another field.
const FIELDS: &str = "JobID UserID GroupID BatchFlag Name Command Comment admin_comment WorkDir STDIN STDOUT STDERR \
    Account QOS WCKey Partition Reservation Feature Prefer Dependency Nice TimeLimit ArrayJobID ArrayTaskID HetJobID \
    HetJobOffset tres-per-job tres-per-node tres-per-socket tres-per-task cpus-per-tres mem-per-tres MinCpus MinMemory \
    NumTasks NumNodes ReqNodes Licenses Deadline EligibleTime AllocNodes Reason SubmitTime";
const JOBS_PER_ACT: usize = 1000;

impl Move<'_> {
    pub(super) fn bring_waiting(&mut self, facts: &Facts) -> Result<()> {
        let fields: Vec<_> = FIELDS.split(' ').collect();
        let families = waiting_in(&self.slurm, &fields)?;
        let (_, queue) = self.client.jobs(ListJobs { hidden: true, ..ListJobs::default() })?;
        let digests: BTreeMap<_, _> =
            queue.iter().filter_map(|it| Some((it.id(), it.request.migration?.digest))).collect();
        let brought = queue.iter().filter(|job| job.request.migration.is_some());
        let mut queued: BTreeSet<_> = brought.clone().flat_map(|job| [job.id(), job.submitted_id()]).collect();
        let waits = |job: &Job| families.get(job.family().start()).is_some_and(|family| family.contains_key(&job.id()));
        let stale: Vec<_> = brought.filter(|job| job.status.hold() != Hold::None && !waits(job)).cloned().collect();
        for job in &stale {
            let sentence = "It no longer waits in Slurm, and may have run there, so --release leaves it held";
            self.report.differs(sentence, job.label());
        }
        act_on(self.client, Action::Hold, &stale, &mut self.report)?;

        let (mut tally, mut progress) =
            (Tally::default(), Progress::new("copying the queue", Some(families.len() as u64)));
        for (leader, family) in families {
            progress.add(1);
            let rows: Vec<_> = family.into_values().map(steady).collect();
            let mut hasher = DefaultHasher::new();
            rows.hash(&mut hasher);
            // A job on which it depends may come only in a later run.
            rows.iter().for_each(|row| request::conditions(&row.text("Dependency"), &queued).hash(&mut hasher));
            if digests.get(&leader) == Some(&hasher.finish()) {
                tally.known += 1;
            } else if rows[0].number("BatchFlag") == Some(0) {
                self.report.differs("srun and salloc wait for Slurm, so their jobs stay there", leader);
            } else {
                match self.bring_job(&rows, hasher.finish(), &queued, facts) {
                    Ok(true) => tally.new += 1,
                    Ok(false) => tally.known += 1,
                    Err(cause) if is_outage(&cause) => return Err(cause),
                    Err(cause) => {
                        self.report.fails(format_args!("{cause:#}"), format_args!("job {leader}"));
                        continue;
                    }
                }
                queued.extend(
                    rows.iter().flat_map(|row| ["JobID", "ArrayJobID"].map(|id| row.number::<JobId>(id))).flatten(),
                );
            }
        }
        drop(progress);
        self.report.count("waiting_jobs", tally);
        Ok(())
    }

    /// Returns whether it was new, or has replaced an earlier copy.
    fn bring_job(&mut self, rows: &[Row], digest: u64, queued: &BTreeSet<JobId>, facts: &Facts) -> Result<bool> {
        let sent = self.submitted(&rows[0], facts)?;
        let mut waiting = Vec::new();
        for row in rows {
            let id = row.raw("JobID").trim();
            let shown = self.slurm.text("scontrol", &["--oneliner", "show", "job", id])?;
            let (mut request, status) = request::read(row, &shown, &sent)?;
            if shown.contains(" CrontabSpec=") || shown.contains(" CronJob=Yes") {
                bail!("it is a line of a crontab, which its user can install with scrontab");
            }
            let is_whole;
            (request.dependency, is_whole) = request::conditions(&row.text("Dependency"), queued);
            if !is_whole {
                self.report
                    .differs("It depends on a job that is not in Drover's queue, so --release leaves it held", id);
            }
            request.migration = Some(Migration { stays_held: !is_whole || status.hold() != Hold::None, digest });
            waiting.push(ArchivedJob { request: Some(request), status: Some(status), ..ArchivedJob::default() });
        }
        if sent.payload.arguments.len() > 1 {
            let sentence = "Slurm shows a script's arguments without quotes, so each word has become one";
            self.report.differs(sentence, rows[0].raw("JobID").trim());
        }
        waiting[0].payload = Some(sent.payload);
        let mut acted = self.import(Import { waiting, ..Import::default() })?;
        acted.failures.pop().map_or(Ok(acted.changed > 0), |failure| Err(failure.into()))
    }
}

/// The records by their ids, under that of their first component. An array's waiting tasks are again one record.
fn waiting_in<'a>(slurm: &Slurm, fields: &'a [&'a str]) -> Result<BTreeMap<JobId, BTreeMap<JobId, Row<'a>>>> {
    let (mut records, mut progress) =
        (BTreeMap::<JobId, (Row, Vec<u32>)>::new(), Progress::new("reading the queue", None));
    slurm.squeue("PENDING", fields, |row| {
        let id = row.number("JobID").context("squeue shows a job with no number")?;
        let task = row.number::<u32>("ArrayTaskID");
        records.entry(id).or_insert((row, Vec::new())).1.extend(task);
        progress.add(1);
        Ok(())
    })?;
    let mut families = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (id, (row, tasks)) in records {
        let row = row.with("ArrayTaskID", tasks.into_iter().collect::<IndexSet>().to_string());
        families.entry(row.number("HetJobID").unwrap_or(id)).or_default().insert(id, row);
    }
    Ok(families)
}

/// Without what changes while a job merely waits.
fn steady(row: Row) -> Row {
    if row.raw("Reason").to_lowercase().contains("held") { row } else { row.with("Reason", String::new()) }
}

fn is_outage(cause: &anyhow::Error) -> bool {
    cause.downcast_ref::<Failure>().is_some_and(|failure| [Code::Unreachable, Code::Storage].contains(&failure.code()))
}

pub fn release(client: &Client, report: &mut Report) -> Result<()> {
    let filter = JobFilter { states: vec![JobState::Pending.into()], ..JobFilter::default() };
    let (_, mut jobs) = client.jobs(ListJobs { filter: Some(filter), hidden: true, ..ListJobs::default() })?;
    jobs.retain(|job| job.status.hold() == Hold::User && job.request.migration.is_some_and(|it| !it.stays_held));
    act_on(client, Action::Release, &jobs, report)?;
    report.state("released", json!(jobs.len()), format_args!("{} jobs released.", jobs.len()));
    Ok(())
}

fn act_on(client: &Client, action: Action, jobs: &[Job], report: &mut Report) -> Result<()> {
    for page in jobs.chunks(JOBS_PER_ACT) {
        let filter = Some(JobFilter::of(page.iter().map(JobRef::exactly).collect()));
        let act = Act { action: action.into(), filter, ..Act::default() };
        let Some(reply::Body::Acted(acted)) = client.call(Body::Act(act))?.body else {
            return Err(unexpected_reply().into());
        };
        acted.failures.iter().for_each(|failure| report.fails(&failure.detail, format_args!("job {}", failure.job)));
    }
    Ok(())
}
