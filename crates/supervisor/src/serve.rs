//! A supervisor's poll loop.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use drover_sys::children::Reaper;
use drover_wire::agent::Outcome;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use crate::link::{Arrival, Link};
use crate::marker::Marker;
use crate::protocol::command::Body;
use crate::protocol::{Record, Start};
use crate::run::{Context, Run};

struct Supervisor {
    link: Link,
    marker: Marker,
    context: Context,
    record: Record,
    /// The marker lacks the outcome, so this process must stay until an agent has it.
    outcome_unsaved: bool,
    run: Option<Run>,
}

/// Serves agents until there is neither an agent nor a run.
pub fn serve(listener: OwnedFd, marker: Marker) -> io::Result<()> {
    let reaper = Reaper::new()?;
    let mut this = Supervisor {
        link: Link::new(listener),
        marker,
        context: Context::of_this_process(),
        record: Record::default(),
        outcome_unsaved: false,
        run: None,
    };
    loop {
        let deadline = this.run.as_ref().and_then(Run::deadline);
        let patience = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let [child_ended, link_ready] = wait([reaper.as_fd(), this.link.as_fd()], patience)?;
        if child_ended {
            let mut ended = Vec::new();
            let any_left = reaper.reap(|child| ended.push(child));
            if let Some(run) = &mut this.run {
                run.on_children_ended(&ended, any_left, &this.context);
            }
        }
        if let Some(run) = &mut this.run {
            run.on_time(Instant::now());
        }
        if link_ready {
            this.on_link_ready()?;
        }
        this.record_progress();
        if !this.link.is_connected() && this.run.is_none() && !this.outcome_unsaved {
            return Ok(());
        }
    }
}

/// Says which of `descriptors` became readable within `patience`.
pub(crate) fn wait<const N: usize>(descriptors: [BorrowedFd; N], patience: Option<Duration>) -> io::Result<[bool; N]> {
    let mut polled = descriptors.map(|descriptor| PollFd::from_borrowed_fd(descriptor, PollFlags::IN));
    let timeout = patience.and_then(|patience| Timespec::try_from(patience).ok());
    match poll(&mut polled, timeout.as_ref()) {
        Ok(_) | Err(Errno::INTR) => Ok(polled.map(|descriptor| !descriptor.revents().is_empty())),
        Err(errno) => Err(errno.into()),
    }
}

impl Supervisor {
    fn on_link_ready(&mut self) -> io::Result<()> {
        match self.link.receive()? {
            Arrival::Connected => self.link.send(&self.record),
            // A command from a later release has no body here.
            Arrival::Commands(commands) => {
                commands.into_iter().filter_map(|command| command.body).for_each(|body| self.obey(body));
            }
        }
        Ok(())
    }

    fn obey(&mut self, command: Body) {
        match (command, &mut self.run) {
            (Body::Start(start), None) => self.start(*start),
            (Body::Forget(_), None) => {
                self.record = Record::default();
                self.outcome_unsaved = false;
                // If this fails, the worst is that the outcome is reported again.
                let _ = self.marker.write(&self.record);
            }
            (Body::Signal(order), Some(run)) => run.signal(&order),
            (Body::Terminate(order), Some(run)) => run.terminate(&order),
            (Body::Suspend(_), Some(run)) => run.suspend(),
            (Body::Resume(_), Some(run)) => run.resume(),
            (Body::Note(text), Some(run)) => run.note(&text),
            // It crossed with the outcome.
            (Body::Signal(_) | Body::Terminate(_) | Body::Suspend(_) | Body::Resume(_) | Body::Note(_), None) => {}
            (Body::Start(_) | Body::Forget(_), Some(_)) => {}
        }
    }

    fn start(&mut self, start: Start) {
        let (boot_id, program) = (start.boot_id.clone(), start.program.clone());
        self.record = Record { key: start.key, boot_id, program, session: None, outcome: None };
        match self.marker.write(&self.record) {
            Ok(()) => self.run = Some(Run::begin(start, &self.context)),
            Err(error) => {
                self.finish(start.failed_by_node("write to its spool directory", error, "Free space there"));
            }
        }
    }

    fn record_progress(&mut self) {
        let Some(run) = &mut self.run else { return };
        if let Some(outcome) = run.take_outcome() {
            self.run = None;
            self.finish(outcome);
        } else if run.session() != self.record.session {
            self.record.session = run.session();
            // Only needed if this process and the zygote are both killed.
            let _ = self.marker.write(&self.record);
        }
    }

    fn finish(&mut self, outcome: Outcome) {
        self.record.outcome = Some(outcome);
        self.outcome_unsaved = self.marker.write(&self.record).is_err();
        self.link.send(&self.record);
    }
}
