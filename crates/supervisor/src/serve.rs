//! A supervisor's poll loop.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Instant;

use drover_model::Code;
use drover_sys::children::Reaper;
use drover_wire::agent::Outcome;
use rustix::event::PollFlags;
use rustix::io::Errno;

use crate::link::{Arrival, Link};
use crate::marker::Marker;
use crate::mpi;
use crate::poll::Waits;
use crate::protocol::command::Body;
use crate::protocol::{Record, Start};
use crate::run::{Context, Run};
use crate::streams::{Socket, refuse};

/// What a supervisor waits for.
pub enum Source {
    Peer(usize),
    Input,
    Output(usize),
    Mpi(mpi::Socket),
    Children,
    Agent,
}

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
        let mut waits = Waits::new();
        if let Some(run) = &this.run {
            run.streams.watch(&mut waits);
            run.watch_mpi(&mut waits);
        }
        // After the streams, so that a task's last words tend to come before its exit.
        waits.add(Source::Children, reaper.as_fd(), PollFlags::IN);
        waits.add(Source::Agent, this.link.as_fd(), PollFlags::IN);
        for source in waits.wait(patience)? {
            match (source, &mut this.run) {
                (Source::Agent, _) => this.on_link_ready()?,
                (Source::Children, run) => {
                    let mut ended = Vec::new();
                    let any_left = reaper.reap(|child| ended.push(child));
                    run.iter_mut().for_each(|run| run.on_children_ended(&ended, any_left, &this.context));
                }
                (Source::Peer(position), Some(run)) => run.on_peer_ready(position),
                (Source::Output(position), Some(run)) => run.streams.on_output_ready(position),
                (Source::Mpi(socket), Some(run)) => run.on_mpi_ready(socket, &this.context),
                // Input is written on every turn.
                (Source::Input, _) | (Source::Peer(_) | Source::Output(_) | Source::Mpi(_), None) => {}
            }
        }
        this.record_progress();
        if !this.link.is_connected() && this.run.is_none() && !this.outcome_unsaved {
            return Ok(());
        }
    }
}

impl Supervisor {
    fn on_link_ready(&mut self) -> io::Result<()> {
        match self.link.receive()? {
            Arrival::Connected => self.link.send(&self.record),
            // A command from a later release has no body here.
            Arrival::Commands(commands) => {
                for (command, socket) in commands {
                    let lost_socket = command.handover.is_some() && socket.is_none();
                    match command.body {
                        Some(Body::Start(start)) if lost_socket => self.refuse_start(&start),
                        Some(body) => self.obey(body, socket),
                        None => {}
                    }
                }
            }
        }
        Ok(())
    }

    fn obey(&mut self, command: Body, socket: Option<Socket>) {
        match (command, &mut self.run) {
            (Body::Start(start), None) => self.start(*start, socket),
            (Body::Join(join), run) => match (socket, run) {
                (Some(socket), Some(run)) => run.join(*join, socket),
                (Some(socket), None) => refuse(socket.descriptor, Code::AlreadyCompleting.because("it has just ended")),
                (None, _) => {}
            },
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

    fn start(&mut self, start: Start, launcher: Option<Socket>) {
        self.record = start.record();
        match self.marker.write(&self.record) {
            Ok(()) => self.run = Some(Run::begin(start, launcher, &self.context)),
            Err(error) => {
                self.finish(start.failed_by_node("write to its spool directory", error, "Free space there"));
            }
        }
    }

    fn refuse_start(&mut self, start: &Start) {
        self.record = start.record();
        self.finish(start.failed_by_node(
            "take the connection from srun",
            Errno::MFILE.into(),
            "Raise its limit on files",
        ));
    }

    fn record_progress(&mut self) {
        let Some(run) = &mut self.run else { return };
        if let Some(outcome) = run.advance() {
            self.finish(outcome);
            self.run = None;
        } else if run.session() != self.record.session.as_ref() {
            self.record.session = run.session().cloned();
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

impl Start {
    fn record(&self) -> Record {
        Record {
            key: self.key,
            boot_id: self.boot_id.clone(),
            program: self.program.clone(),
            cgroups: self.enclosure.iter().flat_map(|it| it.cgroups.clone()).collect(),
            ..Record::default()
        }
    }
}
