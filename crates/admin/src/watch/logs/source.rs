//! One of a job's output files, read through its node, or from here if that is away.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};

use drover_cli::common::printable;
use drover_client::{Client, unexpected_reply};
use drover_model::{Code, Failure, HistoryFilter, Job, JobFilter, JobRef, Stream};
use drover_wire::command::{reply, request};
use drover_wire::inspect::{MAX_CHUNK_BYTES, OutputChunk, OutputQuery};

/// The last lines are looked for in this much of a file's end.
const EXCERPT_BYTES: u32 = 16 << 10;
const MAX_EXCERPT_WIDTH: usize = 400;

pub struct Source<'a> {
    pub client: &'a Client,
    pub job: JobRef,
    pub errors: bool,
    pub attempt: Option<u32>,
}

impl Source<'_> {
    /// With no offset, the end.
    pub fn read(&self, offset: Option<u64>, max_bytes: u32) -> Result<OutputChunk, Failure> {
        let (job, errors, attempt) = (Some(self.job.clone()), self.errors, self.attempt);
        match self.client.call(request::Body::ReadOutput(OutputQuery { job, errors, offset, max_bytes, attempt })) {
            Ok(answer) => match answer.body {
                Some(reply::Body::Output(chunk)) => Ok(chunk),
                _ => Err(unexpected_reply()),
            },
            Err(failure) if failure.code() == Code::InvalidNodeState => {
                self.record().and_then(|job| self.read_here(&job, offset, max_bytes).ok()).ok_or(failure)
            }
            Err(failure) => Err(failure),
        }
    }

    pub fn record(&self) -> Option<Job> {
        let (jobs, mut found) = (Some(JobFilter::of(vec![self.job.clone()])), None::<Job>);
        let filter = HistoryFilter { jobs, all_attempts: self.attempt.is_some(), ..HistoryFilter::default() };
        let keep = |_: &_, job: Job| {
            if found.is_none() && self.attempt.is_none_or(|attempt| attempt == job.status.attempt) {
                found = Some(job);
            }
        };
        self.client.history(filter, keep).ok().and(found)
    }

    /// Only for the job's owner, since nobody else should open a path of the owner's choosing unawares.
    fn read_here(&self, job: &Job, offset: Option<u64>, max_bytes: u32) -> io::Result<OutputChunk> {
        let path = job.path(if self.errors { Stream::Error } else { Stream::Output });
        if job.request.uid() != drover_sys::users::own_uid() || !job.has_launched() || !fs::metadata(&path)?.is_file() {
            return Err(io::ErrorKind::NotFound.into());
        }
        let (mut file, mut data) = (File::open(&path)?, Vec::new());
        let size = file.metadata()?.len();
        let offset = file.seek(SeekFrom::Start(offset.unwrap_or(size.saturating_sub(max_bytes.into())).min(size)))?;
        file.take(u64::from(max_bytes).min(size - offset)).read_to_end(&mut data)?;
        let (attempt, is_shared) = (job.status.attempt, job.path(Stream::Error) == job.path(Stream::Output));
        Ok(OutputChunk {
            path,
            offset,
            data,
            size,
            attempt,
            is_final: job.is_finished(),
            is_shared,
            ..Default::default()
        })
    }

    /// Where the last `count` lines begin.
    pub fn start_of_last(&self, count: usize) -> Result<u64, Failure> {
        let mut chunk = self.read(None, MAX_CHUNK_BYTES)?;
        let (size, mut wanted) = (chunk.size, count);
        while wanted > 0 {
            let after_newlines = (0..chunk.data.len()).rev().filter(|&at| chunk.data[at] == b'\n');
            for start in after_newlines.map(|at| chunk.offset + at as u64 + 1).filter(|&start| start < size) {
                wanted -= 1;
                if wanted == 0 {
                    return Ok(start);
                }
            }
            let length = chunk.offset.min(MAX_CHUNK_BYTES.into());
            if length == 0 {
                return Ok(0);
            }
            chunk = self.read(Some(chunk.offset - length), length as u32)?;
        }
        Ok(size)
    }

    /// The last lines that say anything, fit for a terminal.
    pub fn excerpt(&self, count: usize) -> Result<Vec<String>, Failure> {
        let chunk = self.read(None, EXCERPT_BYTES)?;
        let text = String::from_utf8_lossy(&chunk.data);
        // A progress bar writes over itself, and only its last state was ever to be seen.
        let lines = text.lines().filter_map(|line| line.rsplit('\r').find(|part| !part.trim().is_empty()));
        let shown =
            |line: &str| printable(&line.trim_end().replace('\t', "    ")).chars().take(MAX_EXCERPT_WIDTH).collect();
        let mut last: Vec<String> = lines.rev().take(count).map(shown).collect();
        last.reverse();
        Ok(last)
    }
}
