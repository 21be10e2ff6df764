//! Copying one file to a job's nodes, all at once.

use std::fs::File;
use std::io::{self, Seek};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use drover_client::{Client, Heard, Wakeup};
use drover_model::{JobId, Resources, StepKind, StepRequest};
use drover_wire::command::{CreateStep, StepPart, request};
use drover_wire::stream::Broadcast;
use drover_wire::stream::frame::Body;
use drover_wire::stream::open::Purpose;

use crate::common::{Console, Error, Progress, Result};
use crate::grant::{Claim, Voice};
use crate::running_step::{self, Place};
use crate::task_io::{Inlet, Lines, Outlet, Port, TaskIo};

pub struct Transfer<'a> {
    pub client: &'a Client,
    pub job: JobId,
    /// A hostlist; empty is all of the job's.
    pub nodes: String,
    pub force: bool,
    pub preserve_times: bool,
    pub make_folder: bool,
    /// How long a node may take to answer, or to take more of the file.
    pub patience: Duration,
}

impl Transfer<'_> {
    /// It reports each node that fails, and then fails itself.
    pub fn copy(&self, source: &Path, destination: impl Fn(&Place) -> PathBuf, console: &mut Console) -> Result {
        let unreadable = |error| Error::new(format_args!("Can't open `{}`: {error}", source.display()), "");
        let facts = source.metadata().map_err(unreadable)?;
        if !facts.is_file() {
            return Err(unreadable(io::Error::other("it is not a regular file")));
        }
        let file = File::open(source).map_err(unreadable)?;
        let template = Broadcast {
            path: Vec::new(),
            force: self.force,
            mode: facts.mode() & 0o7777,
            modified_time: self.preserve_times.then(|| facts.mtime()),
            accessed_time: self.preserve_times.then(|| facts.atime()),
            make_folder: self.make_folder,
            size: facts.len(),
        };
        let mut claim = Claim::make(self.client.clone(), self.request())?;
        let granted = claim.wait_for_grant(Voice::Quiet, console)?;
        let outlet = Outlet::new(console.command(), [None, None, Some(Port::new(io::stderr()))]);
        // It shares its position with the one that is read.
        let gauge = file.try_clone().map_err(unreadable)?;
        let name = source.file_name().unwrap_or_default().display();
        let progress = Progress::bytes(format!("copying {name}"), Some(facts.len()));
        let mut io = TaskIo::new(outlet, Lines::new(1, false, false), Some(Inlet::new(Port::new(file))));
        for place in running_step::places(&granted) {
            let broadcast = Broadcast { path: destination(&place).into_os_string().into_vec(), ..template.clone() };
            io.add(place.open(self.client, Purpose::Broadcast(broadcast), self.patience)?, true);
        }
        progress.during(|| (&gauge).stream_position().unwrap_or(0), || self.send(io, &claim, console))
    }

    fn request(&self) -> request::Body {
        let request = StepRequest {
            kind: StepKind::Transfer.into(),
            name: "sbcast".to_owned(),
            resources: Some(Resources { required_nodes: self.nodes.clone(), ..Resources::default() }),
            ..StepRequest::default()
        };
        let parts = vec![StepPart { het_offset: 0, request: Some(request) }];
        request::Body::CreateStep(CreateStep { job: self.job, parts, immediate_seconds: None })
    }

    fn send(&self, mut io: TaskIo, claim: &Claim, console: &mut Console) -> Result {
        let mut result = Ok(());
        while io.has_streams() {
            // Twice, so that a stream which does not open says so itself first.
            let stalled = Wakeup::at(Some(Instant::now() + 2 * self.patience));
            let ([is_signalled, is_stalled], news) = io.turn([claim.signal_wakeup(), stalled]);
            if let Some(signal) = is_signalled.then(|| claim.decisive_signal()).flatten() {
                return Err(Error::new(format_args!("Interrupted by {signal}"), "a node keeps no part of a file"));
            }
            for (node, heard) in news {
                let cause = match heard {
                    Heard::Frame(Body::Finished(finished)) => finished.failure.map(|failure| failure.to_string()),
                    Heard::Lost(failure) => Some(format!("{}: {failure}", io.nodes[node].stream.node())),
                    Heard::Frame(_) | Heard::Silence(_) | Heard::Unready(_) => None,
                };
                if let Some(cause) = cause {
                    console.report(&Error::new(cause, ""));
                    result = Err(Error::exit(1));
                }
            }
            if is_stalled && io.has_streams() {
                let open = io.nodes.iter().filter(|node| !node.stream.is_closed()).map(|node| node.stream.node());
                let phrase = format!("the copy to {} has stalled", drover_hostlist::fold(open));
                return Err(Error::new(phrase, "raise --timeout if a disk there is slow"));
            }
        }
        result
    }
}
