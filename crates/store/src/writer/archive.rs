//! Moving old jobs out of the store, a few at a time, and back in.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Seek, SeekFrom, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Arc;

use drover_model::{ArchivedJob, Job, JobRequest, Timestamp};
use lru::LruCache;
use prost::Message;

use crate::failover::fence;
use crate::sql::{Connection, decode, exists, select, select_one};
use crate::tables::attempts::{self, Attempt, Requests, record};
use crate::tables::{payloads, steps};
use crate::{Cause, Store, StoreError};

/// Few enough that a commit which queues behind a step is not kept waiting long.
const JOBS_PER_STEP: usize = 500;
const PAYLOAD_BYTES_PER_STEP: usize = 32 << 20;
/// Of the varint before each record.
const MAX_PREFIX_BYTES: usize = 10;

impl Store {
    /// Removes some of the jobs that finished before `before`, having added them to `archive`. Returns how many.
    /// A crash between the two leaves them in both places, and loading a job twice is harmless.
    pub fn purge(&mut self, before: Timestamp, archive: Option<&Path>) -> Result<usize, StoreError> {
        self.written = Default::default();
        let failed = |cause| self.location.error("purge", cause);
        let mut jobs = oldest(&self.connection, before).map_err(failed)?;
        if let Some(path) = archive.filter(|_| !jobs.is_empty()) {
            add_payloads(&self.connection, &mut jobs).map_err(failed)?;
            let is_whole = self.whole_archive.take().is_some_and(|whole| whole == path);
            append(path, &jobs, is_whole)
                .map_err(|error| failed(Cause::Archive(format!("{}: {error}", path.display()))))?;
            self.whole_archive = Some(path.to_owned());
        }
        fence::write(&self.connection, self.epoch, || remove(&self.connection, &jobs)).map_err(failed)?;
        Ok(jobs.len())
    }

    /// Puts archived jobs back, but for those that are there. They must be this cluster's own.
    pub fn unarchive(&mut self, jobs: Vec<ArchivedJob>) -> Result<usize, StoreError> {
        // A sweep that is under way would miss these old requests.
        (self.written, self.sweep) = Default::default();
        self.set_syncs(true)
            .and_then(|()| fence::write(&self.connection, self.epoch, || restore(&self.connection, jobs)))
            .map_err(|cause| self.location.error("load an archive into", cause))
    }
}

/// A job stays while it, or another task of its array, has a later record.
fn oldest(connection: &Connection, before: Timestamp) -> Result<Vec<ArchivedJob>, Cause> {
    let query = "SELECT revision, status FROM attempts WHERE finished < $1
         AND submitted NOT IN (SELECT submitted FROM attempts WHERE finished = $2) ORDER BY finished LIMIT $3";
    let attempts = select(connection, query, (before, attempts::UNFINISHED, JOBS_PER_STEP), Attempt::read)?;
    let with_steps = |Job { request, status }| {
        let query = "SELECT content FROM steps WHERE record = $1 ORDER BY step";
        let steps = select(connection, query, [record(status.id, status.attempt)], |row| decode(row, 0))?;
        Ok(ArchivedJob { request: Some(JobRequest::clone(&request)), status: Some(status), steps, payload: None })
    };
    Requests::default().join(connection, attempts)?.into_iter().map(with_steps).collect()
}

/// Leaves the last jobs for the next step if their scripts would take too much memory.
fn add_payloads(connection: &Connection, jobs: &mut Vec<ArchivedJob>) -> Result<(), Cause> {
    let (mut seen, mut bytes, mut count) = (std::collections::HashSet::new(), 0, 0);
    while let Some(job) = jobs.get_mut(count).filter(|_| bytes < PAYLOAD_BYTES_PER_STEP) {
        if let Some(request) = job.request.as_ref().filter(|request| seen.insert(request.payload_id.clone())) {
            job.payload = payloads::read(connection, &request.payload_id)?;
            bytes += job.payload.as_ref().map_or(0, Message::encoded_len);
        }
        count += 1;
    }
    jobs.truncate(count);
    Ok(())
}

fn append(path: &Path, jobs: &[ArchivedJob], is_whole: bool) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut file = OpenOptions::new().create(true).read(true).append(true).mode(0o600).open(path)?;
    if !is_whole {
        cut_torn_end(&file, path)?;
    }
    let whole = file.metadata()?.len();
    let bytes: Vec<u8> = jobs.iter().flat_map(Message::encode_length_delimited_to_vec).collect();
    // Half a record would make all that follow it unreadable.
    file.write_all(&bytes).and_then(|()| file.sync_all()).inspect_err(|_| drop(file.set_len(whole)))?;
    File::open(folder)?.sync_all()
}

/// A crash may have left half a record, whose job is still in the store. Other damage looks alike, so what is cut is kept.
fn cut_torn_end(mut file: &File, path: &Path) -> io::Result<()> {
    let (size, mut whole) = (file.metadata()?.len(), 0);
    while whole < size {
        let mut prefix = [0; MAX_PREFIX_BYTES];
        file.read_exact_at(&mut prefix[..(size - whole).min(MAX_PREFIX_BYTES as u64) as usize], whole)?;
        // No record is empty, but a power cut can leave zeros.
        let length = prost::decode_length_delimiter(&prefix[..]).ok().filter(|length| *length > 0);
        let record = length.map(|length| length.saturating_add(prost::length_delimiter_len(length)) as u64);
        let Some(record) = record.filter(|record| *record <= size - whole) else {
            let mut torn =
                OpenOptions::new().create(true).append(true).mode(0o600).open(path.with_added_extension("torn"))?;
            file.seek(SeekFrom::Start(whole))?;
            io::copy(&mut file, &mut torn)?;
            return torn.sync_all().and_then(|()| file.set_len(whole));
        };
        whole += record;
    }
    Ok(())
}

fn job_of(archived: &ArchivedJob) -> Job {
    Job {
        request: Arc::new(archived.request.clone().unwrap_or_default()),
        status: archived.status.clone().unwrap_or_default(),
    }
}

fn remove(connection: &Connection, jobs: &[ArchivedJob]) -> Result<(), Cause> {
    let mut revisions = std::collections::BTreeSet::new();
    for job in jobs.iter().map(job_of) {
        let record = record(job.id(), job.status.attempt);
        connection.execute("DELETE FROM attempts WHERE record = $1", [record])?;
        connection.execute("DELETE FROM steps WHERE record = $1", [record])?;
        revisions.insert((job.request.revision, job.submitted_id()));
    }
    let unused = "DELETE FROM requests WHERE revision = $1
         AND NOT EXISTS (SELECT 1 FROM attempts WHERE submitted = $2 AND revision = $1)";
    revisions.into_iter().try_for_each(|key| connection.execute(unused, key))
}

fn restore(connection: &Connection, archived: Vec<ArchivedJob>) -> Result<usize, Cause> {
    let next: (u32, u64) = select_one(connection, "SELECT next_job, next_revision FROM cluster", (), |row| {
        Ok((row.get(0)?, row.get(1)?))
    })?;
    let (mut count, mut revisions) = (0, LruCache::unbounded());
    for entry in archived {
        let job = job_of(&entry);
        let is_own = |step: &drover_model::StepRecord| {
            step.has_ended() && (step.job, step.attempt) == (job.id(), job.status.attempt)
        };
        if !job.is_finished() || job.id() >= next.0 || job.request.revision >= next.1 || !entry.steps.iter().all(is_own)
        {
            return Err(Cause::Archive(format!("job {} is not a finished job of this cluster", job.id())));
        }
        if let Some(payload) = &entry.payload {
            payloads::write(connection, &payloads::payload_id(payload), payload)?;
        }
        if !exists(connection, "SELECT 1 FROM attempts WHERE record = $1", [record(job.id(), job.status.attempt)])? {
            attempts::write(connection, &[job], &mut revisions)?;
            steps::write(connection, &entry.steps.into_iter().map(Arc::new).collect::<Vec<_>>())?;
            count += 1;
        }
    }
    Ok(count)
}
