//! Jobs that have ended, with their steps.
//!
//! sacct holds all of an answer in memory, so it is asked for one span of time after another, each sized by the last.

mod record;

use anyhow::Result;
use drover_cli::common::Progress;
use drover_model::{ArchivedJob, Timestamp};
use drover_sys::clock::now;
use drover_wire::PAGE_BYTES;
use drover_wire::command::Import;
use prost::Message;

use super::Move;
use super::report::Tally;

const ENDS: &str = "--state=BF,CA,CD,DL,F,NF,OOM,PR,RQ,RS,TO";
const DAY: Timestamp = 86_400;
/// The start of 2008, when slurmdbd came out.
const EARLIEST: Timestamp = 1_199_145_600;
const JOBS_PER_SPAN: u64 = 20_000;
const JOBS_PER_PAGE: usize = 500;

#[derive(Default)]
struct Page {
    jobs: Vec<ArchivedJob>,
    bytes: usize,
}

struct Copier<'a, 'b> {
    site: &'a Move<'b>,
    page: Page,
    tally: Tally,
    /// Of the present span: each with its cause.
    refused: Vec<(String, String)>,
    progress: Progress,
}

impl Move<'_> {
    pub(super) fn bring_history(&mut self, cluster: &str, since: Option<Timestamp>) -> Result<()> {
        let first = since.unwrap_or_default().max(1);
        let founded = self.founding(cluster).max(first);
        // Jobs from an archive may be older than the cluster's record.
        let (mut from, mut until, mut width) = (first, founded, DAY);
        let (mut tally, mut progress) = (Tally::default(), Progress::new("copying jobs", None));
        // A day more, in case Slurm's clock is ahead.
        let last = now() + DAY;
        while from < last {
            let mut copier = Copier { site: self, page: Page::default(), tally, refused: Vec::new(), progress };
            let count = copier.copy(from, until)?;
            let refused;
            (tally, refused, progress) = (copier.tally, copier.refused, copier.progress);
            refused.into_iter().for_each(|(cause, job)| self.report.fails(cause, job));
            width = (width * JOBS_PER_SPAN as i64 / count.max(1) as i64).clamp(60, (2 * width).min(16 * DAY));
            (from, until) = (until, until + width);
        }
        drop(progress);
        self.report.count("ended_jobs", tally);
        Ok(())
    }

    /// When the cluster was added to the database, if that has not been purged.
    fn founding(&self, cluster: &str) -> Timestamp {
        let rows = self.slurm.sacctmgr(&["transaction", "Action=Add Clusters"], &["Where", "Time"]).unwrap_or_default();
        let own = rows.iter().filter(|row| row.raw("Where").contains(cluster));
        own.filter_map(|row| row.number("Time")).min().unwrap_or(EARLIEST)
    }
}

impl Copier<'_, '_> {
    /// Copies the jobs that ended from `from` up to `until`, and returns how many there were.
    fn copy(&mut self, from: Timestamp, until: Timestamp) -> Result<u64> {
        if from >= until {
            return Ok(JOBS_PER_SPAN);
        }
        let stamp = |time| jiff::Timestamp::from_second(time).map(|time| time.strftime("%FT%T").to_string());
        let (start, end) = (stamp(from)?, stamp(until)?);
        self.progress.relabel(format!("copying jobs of {}", &start[..10]));
        let fields: Vec<_> = record::FIELDS.split(' ').collect();
        let (site, mut count, mut open) = (self.site, 0, None);
        site.slurm.sacct(&["--duplicates", ENDS, "--starttime", &start, "--endtime", &end], &fields, |row| {
            if row.raw("JobIDRaw").contains('.') {
                open.iter_mut().for_each(|job| record::add_step(job, &row));
                return Ok(());
            }
            open.take().map_or(Ok(()), |job| self.add(job))?;
            // Spans share their edges.
            if row.number("End").is_some_and(|end: Timestamp| (from..until).contains(&end)) {
                count += 1;
                match record::job(&row) {
                    Ok(job) => open = Some(job),
                    Err(cause) => self.refused.push((format!("{cause:#}"), format!("job {}", row.raw("JobID")))),
                }
            }
            Ok(())
        })?;
        open.map_or(Ok(()), |job| self.add(job))?;
        self.send()?;
        Ok(count)
    }

    fn add(&mut self, mut job: ArchivedJob) -> Result<()> {
        // Only those that come after a component tell how many there are.
        if let Some(het) = job.status.as_ref().and_then(|status| status.het) {
            let earlier = self.page.jobs.iter_mut().filter_map(|job| job.status.as_mut()?.het.as_mut());
            earlier.filter(|it| it.leader == het.leader).for_each(|it| it.size = it.size.max(het.size));
        }
        if job.encoded_len() > drover_wire::frame::MAX_BYTES / 2 {
            let id = job.status.as_ref().map_or(0, |status| status.id);
            self.refused.push(("It came without its steps, which are too many".to_owned(), format!("job {id}")));
            job.steps.clear();
        }
        self.page.bytes += job.encoded_len();
        self.page.jobs.push(job);
        if self.page.jobs.len() >= JOBS_PER_PAGE || self.page.bytes >= PAGE_BYTES { self.send() } else { Ok(()) }
    }

    fn send(&mut self) -> Result<()> {
        let ended = std::mem::take(&mut self.page).jobs;
        let sent = ended.len() as u64;
        if sent > 0 {
            let acted = self.site.import(Import { ended, ..Import::default() })?;
            self.tally.new += u64::from(acted.changed);
            self.tally.known += sent.saturating_sub(u64::from(acted.changed) + acted.failures.len() as u64);
            self.refused
                .extend(acted.failures.into_iter().map(|failure| (failure.detail, format!("job {}", failure.job))));
            self.progress.add(sent);
        }
        Ok(())
    }
}
