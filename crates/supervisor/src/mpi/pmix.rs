//! Starts the PMIx server when it is first wanted, and passes messages between it and srun.

use std::collections::VecDeque;
use std::ffi::CString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::net::TcpListener;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;

use drover_pmi::protocol::Failure;
use drover_pmi::protocol::message::Body;
use drover_pmi::variables::FOLDER_PREFIX;
use drover_pmi::{Inbox, MAX_EXCHANGE_BYTES, Malformed, World, encode};
use drover_sys::children::Ended;
use drover_sys::confine::Confinement;
use drover_sys::loopback;
use drover_sys::pmix::LIBRARY_VARIABLE;
use drover_sys::spawn::{Child, Fault, Plan, Stream, Strings};
use rustix::event::PollFlags;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::rand::{GetRandomFlags, getrandom};

use super::{Mail, OTHER_KINDS, READ_BYTES, Socket, garbled};
use crate::pmix_server::NAME;
use crate::poll::Waits;
use crate::protocol::Start;
use crate::run::credentials;
use crate::serve::Source;

/// Of the step's variables, the server gets those that start with one of these.
const PASSED_ON: [&str; 7] =
    [LIBRARY_VARIABLE, "LD_LIBRARY_PATH=", "PMIX_MCA_", "PMIX_INSTALL_PREFIX=", "HWLOC_", "TMPDIR=", "HOME="];
/// What the ranks were told before the library could be asked.
const FIXED: [&str; 2] = ["PMIX_MCA_gds=hash", "PMIX_MCA_psec=native"];
/// Probing for GPUs is slow, and none of the server's business.
const DEFAULTS: [&str; 1] = ["HWLOC_COMPONENTS=-opencl,-gl,-cuda,-nvml,-rsmi,-levelzero"];
const QUOTED_BYTES: usize = 500;
const MAX_READS: usize = 16;

pub struct Pmix {
    pub port: u16,
    /// The server makes it for its ranks, and removes it.
    pub folder: String,
    /// Until the server has it.
    listener: Option<TcpListener>,
    /// With the file that holds its standard error.
    process: Option<(Child, File)>,
    socket: Option<UnixStream>,
    inbox: Inbox,
    unsent: VecDeque<u8>,
    holds_tasks: bool,
    confinement: Confinement,
    /// Nothing more is to be said of its end.
    is_over: bool,
    pub refusal: Option<Failure>,
}

impl Pmix {
    pub fn open(holds_tasks: bool, confinement: Confinement) -> io::Result<Self> {
        let ((listener, port), mut random) = (loopback::open()?, [0; 8]);
        getrandom(&mut random, GetRandomFlags::INSECURE)?;
        Ok(Self {
            port,
            folder: format!("{FOLDER_PREFIX}{:016x}", u64::from_ne_bytes(random)),
            listener: Some(listener),
            process: None,
            socket: None,
            inbox: Inbox::default(),
            unsent: VecDeque::new(),
            holds_tasks,
            confinement,
            is_over: false,
            refusal: None,
        })
    }

    pub fn holds_tasks(&self) -> bool {
        self.holds_tasks
    }

    pub fn child(&self) -> Option<u32> {
        self.process.as_ref().map(|(child, _)| child.pid())
    }

    pub(super) fn start(&mut self, world: &World, start: &Start, mail: &mut Mail) {
        let Some(listener) = self.listener.take() else { return };
        match self.spawn(&listener, start) {
            // Another node may already have asked for something.
            Ok(()) => {
                self.unsent =
                    encode(true, Body::Setup(world.setup().clone())).into_iter().chain(self.unsent.drain(..)).collect()
            }
            Err(error) => {
                let remedy = "Ask an administrator to check the node's limits on processes and files";
                self.fail(Failure::new(format!("cannot make a process for the PMIx server: {error}"), remedy), mail);
            }
        }
    }

    fn spawn(&mut self, listener: &TcpListener, start: &Start) -> io::Result<()> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let complaints = File::from(memfd_create(NAME, MemfdFlags::CLOEXEC)?);
        let is_passed = |entry: &&[u8]| PASSED_ON.iter().any(|prefix| entry.starts_with(prefix.as_bytes()));
        let passed = start.environment.iter().map(Vec::as_slice).filter(is_passed);
        // The first entry of a name is the one that counts.
        let environment = FIXED.map(str::as_bytes).into_iter().chain(passed).chain(DEFAULTS.map(str::as_bytes));
        let child = Child::spawn(Plan {
            confinement: self.confinement.clone(),
            umask: 0o077,
            stdin: Stream::Descriptor(theirs.as_raw_fd()),
            stdout: Stream::Descriptor(listener.as_raw_fd()),
            stderr: Stream::Descriptor(complaints.as_raw_fd()),
            // A fresh image, since this process's memory holds other users' runs.
            program: CString::new("/proc/self/exe")?,
            arguments: Strings::new([NAME.as_bytes(), self.folder.as_bytes()])?,
            environment: Strings::new(environment)?,
            ..Plan::as_user(credentials(start)?)
        })?;
        (self.process, self.socket) = (Some((child, complaints)), Some(ours));
        Ok(())
    }

    pub fn watch<'a>(&'a self, waits: &mut Waits<'a, Source>) {
        if let Some(listener) = &self.listener {
            waits.add(Source::Mpi(Socket::PmixPort), listener.as_fd(), PollFlags::IN);
        }
        if let Some(socket) = &self.socket {
            let writable = if self.unsent.is_empty() { PollFlags::empty() } else { PollFlags::OUT };
            waits.add(Source::Mpi(Socket::PmixServer), socket.as_fd(), PollFlags::IN | writable);
        }
    }

    pub(super) fn deliver(&mut self, body: Body, mail: &mut Mail) {
        if self.unsent.len() > MAX_EXCHANGE_BYTES {
            self.fail(garbled(Malformed), mail);
        } else if self.socket.is_some() || self.listener.is_some() {
            self.unsent.extend(encode(true, body));
        }
    }

    pub(super) fn tend(&mut self, mail: &mut Mail) {
        let Some(mut socket) = self.socket.as_ref() else { return };
        if !self.unsent.is_empty() {
            self.unsent.drain(..socket.write(self.unsent.as_slices().0).unwrap_or(0));
        }
        let mut buffer = vec![0; READ_BYTES];
        for _ in 0..MAX_READS {
            match self.socket.as_ref().map(|mut socket| socket.read(&mut buffer)) {
                Some(Ok(count @ 1..)) => self.on_bytes(&buffer[..count], mail),
                Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => return,
                _ => return self.socket = None,
            }
        }
    }

    fn on_bytes(&mut self, bytes: &[u8], mail: &mut Mail) {
        let messages = match self.inbox.feed(bytes) {
            Ok(messages) => messages,
            Err(malformed) => return self.fail(garbled(malformed), mail),
        };
        for body in messages.into_iter().filter_map(|message| message.body) {
            match body {
                Body::Loaded(_) => self.holds_tasks = false,
                Body::Failure(failure) => self.fail(failure, mail),
                body => mail.post(true, body),
            }
        }
    }

    pub(super) fn on_ended(&mut self, ended: &Ended, mail: &mut Mail) {
        self.tend(mail);
        let Some((child, complaints)) = self.process.take() else { return };
        let mut said = [0; QUOTED_BYTES];
        let said = String::from_utf8_lossy(complaints.read_at(&mut said, 0).map_or(&[], |count| &said[..count]));
        let failure = if let Some(Fault::At(_, errno)) = child.fault() {
            let cause = format!("cannot run the PMIx server as the job's user: {}", io::Error::from(errno));
            Failure::new(cause, "Ask an administrator to let every user run the drover binary there")
        } else {
            let cause = format!("the PMIx server ended early ({}) {}", ended.status, said.trim());
            Failure::new(cause.trim_end(), format!("Check the step's memory and that node's libpmix, {OTHER_KINDS}"))
        };
        self.fail(failure, mail);
    }

    fn fail(&mut self, failure: Failure, mail: &mut Mail) {
        self.socket = None;
        match (std::mem::replace(&mut self.is_over, true), self.holds_tasks) {
            (true, _) => {}
            (false, true) => self.refusal = Some(failure),
            (false, false) => mail.post(true, Body::Failure(failure)),
        }
    }

    pub(super) fn close(&mut self, mail: &mut Mail) {
        // The last ranks' `finalized` may still be here.
        self.tend(mail);
        (self.listener, self.socket, self.is_over, self.holds_tasks) = (None, None, true, false);
    }
}
