//! Copying a job's output files to the terminal as they grow.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::time::{Duration, SystemTime};

use drover_cli::common::Console;
use drover_model::{Job, JobId, Stream};

/// A file's times come from a clock that runs up to a tick behind.
const CLOCK_TICK: Duration = Duration::from_millis(10);

pub struct Outputs {
    /// A file last written before this is an earlier job's.
    submitted: SystemTime,
    /// How much of each file has been shown.
    offsets: BTreeMap<String, u64>,
    /// Attempts that were read after they had finished.
    done: BTreeSet<(JobId, u32)>,
    /// Standard output is for something else, so everything goes to standard error.
    spares_stdout: bool,
}

impl Outputs {
    pub fn since(submitted: SystemTime, spares_stdout: bool) -> Self {
        Self { submitted: submitted - CLOCK_TICK, offsets: BTreeMap::new(), done: BTreeSet::new(), spares_stdout }
    }

    pub fn copy_new(&mut self, job: &Job, console: &mut Console) {
        if !job.has_started() || (job.is_finished() && !self.done.insert((job.id(), job.status.attempt))) {
            return;
        }
        let output: &mut dyn Write = if self.spares_stdout { &mut io::stderr() } else { &mut io::stdout() };
        let streams: [(Stream, &mut dyn Write); 2] = [(Stream::Output, output), (Stream::Error, &mut io::stderr())];
        let errors_apart = job.path(Stream::Error) != job.path(Stream::Output);
        for (stream, terminal) in streams.into_iter().take(if errors_apart { 2 } else { 1 }) {
            let path = job.path(stream);
            // A launch that failed is explained by `why`, and a reader that has left wants no more.
            if let Err(error) = self.copy(job, &path, terminal)
                && job.is_finished()
                && job.status.launch_failure.is_none()
                && error.kind() != ErrorKind::BrokenPipe
            {
                console.warn(format_args!(
                    "cannot show {path}, written on {}: {error}",
                    job.batch_host().unwrap_or_default()
                ));
            }
        }
    }

    fn copy(&mut self, job: &Job, path: &str, terminal: &mut dyn Write) -> io::Result<()> {
        let found = fs::metadata(path)?;
        if !found.is_file() {
            return Ok(());
        }
        let offset = self.offsets.entry(path.to_owned()).or_default();
        // A file server's clock may be behind, so what a job wrote over is shown at its end whatever the time says.
        let was_replaced = job.is_finished() && job.status.launch_failure.is_none() && !job.request.append();
        if *offset == 0 && found.modified()? < self.submitted && !was_replaced {
            *offset = if job.request.append() { found.len() } else { 0 };
            return Ok(());
        }
        if found.len() < *offset {
            *offset = 0;
        }
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(*offset))?;
        *offset += io::copy(&mut file.take(found.len() - *offset), terminal)?;
        terminal.flush()
    }
}
