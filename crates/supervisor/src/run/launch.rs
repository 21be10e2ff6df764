//! Starting one task: its streams, the processes that label its files, and its own process.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use drover_cgroup::Cell;
use drover_model::LaunchFailure;
use drover_sys::spawn::{Child, Plan, Stream, Then};
use drover_wire::agent::Outcome;
use drover_wire::stream::{self, Broadcast, Target, TargetKind};
use nix::sys::signal::SigSet;
use prost::Message;
use rustix::pipe::{PipeFlags, pipe_with};

use super::plan::{self, Context};
use super::{files, hooks};
use crate::failure::launch_failure;
use crate::mpi::{Mpi, PMI_DESCRIPTOR};
use crate::protocol::Start;
use crate::streams::Streams;

const NO_DESCRIPTORS: &str =
    "Run fewer tasks on each node, or ask an administrator to raise its agent's limit on files";

/// A process that writes a task's lines to a file.
pub struct Labeller {
    pub child: Child,
    pub path: Vec<u8>,
}

pub struct Launcher<'a> {
    pub start: &'a Start,
    pub cell: &'a Cell,
    pub context: &'a Context,
    pub streams: &'a mut Streams,
    pub labellers: &'a mut Vec<Labeller>,
    pub mpi: Option<&'a mut Mpi>,
    pub emptied: &'a BTreeSet<Vec<u8>>,
    /// The task's ends of its streams, which must be open when it is spawned and no longer.
    pub lent: Vec<OwnedFd>,
}

impl Launcher<'_> {
    pub fn launch(mut self, task: &stream::Task) -> Result<Child, Box<Outcome>> {
        let start = self.start;
        let mut plan = plan::of_task(start, task, self.cell, self.context).map_err(|error| start.unprepared(error))?;
        if [&task.stdin, &task.stdout, &task.stderr].into_iter().flatten().any(|to| to.kind() == TargetKind::Terminal) {
            let size = start.step.as_ref().and_then(|step| step.terminal).and_then(|terminal| terminal.size);
            let slave = self.streams.terminal_for(task.id, start.uid(), size.unwrap_or_default());
            let slave = slave.map_err(|error| start.no_terminal(error, "--pty"))?;
            plan.terminal = Some(slave.as_raw_fd());
            self.lent.push(slave);
        }
        if let Some(socket) = self.mpi.as_mut().and_then(|mpi| mpi.socket_for(task.id)) {
            let socket = socket.map_err(|error| self.no_pipe(error))?;
            plan.further_descriptor = Some((socket.as_raw_fd(), PMI_DESCRIPTOR));
            self.lent.push(socket);
        }
        plan.stdin = self.input(task, &plan)?;
        plan.stdout = self.output(task.id, false, task.stdout.as_ref(), &plan)?;
        let shares_file = task.stderr == task.stdout && task.stderr.iter().any(|to| to.kind() == TargetKind::File);
        plan.stderr =
            if shares_file { Stream::Stdout } else { self.output(task.id, true, task.stderr.as_ref(), &plan)? };
        spawn(start, plan).map_err(|error| start.no_process(error).into())
    }

    fn input(&mut self, task: &stream::Task, plan: &Plan) -> Result<Stream, Box<Outcome>> {
        let Some(source) = &task.stdin else { return Ok(Stream::Inherited) };
        Ok(match source.kind() {
            // A supervisor's own streams lead to the null device.
            TargetKind::Null => Stream::Inherited,
            TargetKind::File => Stream::Read(self.path(source)?),
            TargetKind::Terminal => plan.terminal.map_or(Stream::Inherited, Stream::Descriptor),
            TargetKind::Stream | TargetKind::Unbuffered => {
                let pipe = self.streams.pipe_to(task.id).map_err(|error| self.no_pipe(error))?;
                self.lend(pipe)
            }
        })
    }

    fn output(&mut self, task: u32, is_stderr: bool, to: Option<&Target>, plan: &Plan) -> Result<Stream, Box<Outcome>> {
        let Some(to) = to else { return Ok(Stream::Inherited) };
        let descriptor = match to.kind() {
            TargetKind::Null => return Ok(Stream::Inherited),
            TargetKind::Terminal => return Ok(plan.terminal.map_or(Stream::Inherited, Stream::Descriptor)),
            TargetKind::File if to.label.is_empty() => return self.file(to),
            TargetKind::File => self.label(to, plan)?,
            TargetKind::Stream => self.streams.pipe_from(task, is_stderr).map_err(|error| self.no_pipe(error))?,
            TargetKind::Unbuffered => {
                let slave = self.streams.unbuffered_from(task, is_stderr, self.start.uid());
                slave.map_err(|error| self.start.no_terminal(error, "--unbuffered"))?
            }
        };
        Ok(self.lend(descriptor))
    }

    fn file(&self, to: &Target) -> Result<Stream, Box<Outcome>> {
        Ok(Stream::Write { path: self.path(to)?, truncate: !self.start.append && !self.emptied.contains(&to.path) })
    }

    fn label(&mut self, to: &Target, task: &Plan) -> Result<OwnedFd, Box<Outcome>> {
        let (source, sink) = pipe_with(PipeFlags::CLOEXEC).map_err(|errno| self.no_pipe(errno.into()))?;
        let (stdin, stdout) = (Stream::Descriptor(source.as_raw_fd()), self.file(to)?);
        let plan = Plan { stdin, stdout, umask: task.umask, ..Plan::as_user(task.credentials.clone()) };
        let child = Child::fork(&plan, |_| {
            let file = io::stdout().as_fd().try_clone_to_owned().map(File::from);
            let written = file.and_then(|file| files::label_lines(to.label.as_bytes(), io::stdin(), file));
            written.map(|()| Then::Exit).map_err(|error| unwritten(self.start, &to.path, &error).encode_to_vec())
        });
        let child = child.map_err(|error| self.start.no_process(error))?;
        self.labellers.push(Labeller { child, path: to.path.clone() });
        Ok(sink)
    }

    fn path(&self, target: &Target) -> Result<CString, Box<Outcome>> {
        CString::new(&*target.path).map_err(|error| self.start.unprepared(error.into()).into())
    }

    fn lend(&mut self, descriptor: OwnedFd) -> Stream {
        let stream = Stream::Descriptor(descriptor.as_raw_fd());
        self.lent.push(descriptor);
        stream
    }

    fn no_pipe(&self, error: io::Error) -> Outcome {
        self.start.failed("make the pipes for its tasks", error, NO_DESCRIPTORS)
    }
}

fn spawn(start: &Start, plan: Plan) -> io::Result<Child> {
    match start.broadcast() {
        Some(broadcast) => Child::fork(&plan, |_| copy(start, broadcast).map_err(|failure| failure.encode_to_vec())),
        None if start.prologs.is_empty() => Child::spawn(plan),
        None => Child::fork(&plan, |environment| {
            let prepared = hooks::run_prologs(&start.node, &start.prologs, environment);
            prepared.map(Then::Execute).map_err(|failure| failure.encode_to_vec())
        }),
    }
}

fn copy(start: &Start, broadcast: &Broadcast) -> Result<Then, LaunchFailure> {
    // It is stopped by ending its input, so that it can remove its draft.
    let _ = SigSet::all().thread_block();
    files::receive(broadcast, io::stdin()).map(|()| Then::Exit).map_err(|error| {
        let failure = unwritten(start, &broadcast.path, &error);
        let exists = error.kind() == io::ErrorKind::AlreadyExists;
        if exists { LaunchFailure { remedy: "Use --force to replace it".to_owned(), ..failure } } else { failure }
    })
}

fn unwritten(start: &Start, path: &[u8], error: &io::Error) -> LaunchFailure {
    let stage = format!("write the file {}", String::from_utf8_lossy(path));
    launch_failure(&start.node, &stage, error, "Choose a path that the job's user can write on that node, with room")
}
