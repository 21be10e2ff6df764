//! What flows between a run's tasks and the commands that are connected to it.

mod input;
mod output;
mod peer;

use std::io;
use std::os::fd::OwnedFd;
use std::time::Instant;

use drover_model::Code;
use drover_sys::terminal::{self, Terminal};
use drover_wire::channel::CHUNK_BYTES;
use drover_wire::stream::frame::Body;
use drover_wire::stream::{Output, WindowSize};
use rustix::event::PollFlags;
use rustix::fs::{OFlags, fcntl_setfl};
use rustix::pipe::{PipeFlags, pipe_with};

use self::input::Inputs;
use self::output::Outputs;
use self::peer::Peer;
pub use self::peer::{Role, Socket, break_news, refuse};
use crate::poll::Waits;
use crate::serve::Source;

const MAX_PEERS: usize = 64;

#[derive(Default)]
pub struct Streams {
    peers: Vec<Peer>,
    next_peer: u64,
    inputs: Inputs,
    outputs: Outputs,
    terminal: Option<OwnedFd>,
    has_lost_launcher: bool,
}

impl Streams {
    /// Returns the task's end.
    pub fn pipe_to(&mut self, task: u32) -> io::Result<OwnedFd> {
        let (theirs, ours) = pipe_with(PipeFlags::CLOEXEC)?;
        fcntl_setfl(&ours, OFlags::NONBLOCK)?;
        self.inputs.add(task, ours, false);
        Ok(theirs)
    }

    pub fn pipe_from(&mut self, task: u32, is_stderr: bool) -> io::Result<OwnedFd> {
        let (ours, theirs) = pipe_with(PipeFlags::CLOEXEC)?;
        fcntl_setfl(&ours, OFlags::NONBLOCK)?;
        self.outputs.add(task, is_stderr, ours);
        Ok(theirs)
    }

    pub fn unbuffered_from(&mut self, task: u32, is_stderr: bool, owner: u32) -> io::Result<OwnedFd> {
        let terminal = Terminal::open(owner)?;
        terminal.make_raw()?;
        self.outputs.add(task, is_stderr, terminal.master);
        Ok(terminal.slave)
    }

    pub fn terminal_for(&mut self, task: u32, owner: u32, size: WindowSize) -> io::Result<OwnedFd> {
        let Terminal { master, slave } = Terminal::open(owner)?;
        terminal::resize(&master, size.rows, size.columns)?;
        self.inputs.add(task, master.try_clone()?, true);
        self.outputs.add(task, false, master.try_clone()?);
        self.terminal = Some(master);
        Ok(slave)
    }

    pub fn end_input_of(&mut self, task: u32) {
        self.inputs.remove(task);
    }

    /// A watcher gets `greeting`, the recent output, and then `news`.
    pub fn admit(&mut self, role: Role, socket: Socket, greeting: Option<Body>, news: Vec<Body>) {
        if self.peers.len() >= MAX_PEERS {
            let detail = format!("{MAX_PEERS} commands are already connected to this step; let some of them finish");
            return refuse(socket.descriptor, Code::QueueFull.because(detail));
        }
        let mut peer = Peer::new(self.next_peer, role, socket);
        self.next_peer += 1;
        let recent = self.outputs.recent().filter(|_| role == Role::Watcher).cloned().map(Body::Output);
        greeting.into_iter().chain(recent).chain(news).for_each(|body| peer.send(body));
        self.peers.push(peer);
    }

    pub fn resume(&mut self, socket: Socket) {
        match self.peers.iter_mut().find(|peer| peer.role == Role::Launcher && !peer.is_gone()) {
            Some(launcher) => launcher.resume(socket),
            None => {
                let detail = "the step was ended because its srun had been out of touch for too long";
                refuse(socket.descriptor, Code::AlreadyCompleting.because(detail));
            }
        }
    }

    /// For the launcher and the watchers.
    pub fn tell(&mut self, body: Body) {
        for peer in self.peers.iter_mut().filter(|peer| peer.role != Role::Enquirer) {
            own_up(peer);
            peer.send(body.clone());
        }
    }

    /// For the launcher's part in MPI.
    pub fn exchange(&mut self, bytes: &[u8]) {
        for launcher in self.peers.iter_mut().filter(|peer| peer.role == Role::Launcher) {
            bytes.chunks(CHUNK_BYTES).for_each(|chunk| launcher.send(Body::Exchange(chunk.to_vec())));
        }
    }

    /// Unlike output, an exchange is not held up by a slow reader.
    pub fn takes_exchange(&self) -> bool {
        self.peers.iter().all(|peer| peer.role != Role::Launcher || peer.keeps_up())
    }

    pub fn watch<'a>(&'a self, waits: &mut Waits<'a, Source>) {
        for (position, peer) in self.peers.iter().enumerate() {
            if let Some((socket, events)) = peer.interest() {
                waits.add(Source::Peer(position), socket, events);
            }
        }
        self.inputs.waiting().for_each(|sink| waits.add(Source::Input, sink, PollFlags::OUT));
        if self.has_room() {
            self.outputs.open().for_each(|(at, source)| waits.add(Source::Output(at), source, PollFlags::IN));
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.peers.iter().filter_map(Peer::deadline).min()
    }

    fn has_room(&self) -> bool {
        self.peers.iter().all(|peer| peer.role != Role::Launcher || peer.has_room())
    }

    /// Returns what the command asks of the run itself.
    pub fn on_peer_ready(&mut self, position: usize) -> Vec<Body> {
        let peer = &mut self.peers[position];
        let mut asked = Vec::new();
        for body in peer.receive() {
            match (body, &self.terminal) {
                (Body::Input(input), _) => {
                    self.inputs.push(peer.id, input.data);
                    if input.end && peer.role == Role::Launcher {
                        self.inputs.end();
                    }
                }
                (Body::Resize(size), Some(master)) => drop(terminal::resize(master, size.rows, size.columns)),
                (other, _) => asked.push(other),
            }
        }
        asked
    }

    pub fn on_output_ready(&mut self, position: usize) {
        if self.has_room()
            && let Some(output) = self.outputs.read(position, false)
        {
            self.pass_on(output);
        }
    }

    /// Once the run has no process, sends what is left, and says whether that was all.
    pub fn drain(&mut self) -> bool {
        loop {
            let Some(position) = self.outputs.open().next().map(|(position, _)| position) else { return true };
            if !self.has_room() {
                return false;
            }
            if let Some(output) = self.outputs.read(position, true) {
                self.pass_on(output);
            }
        }
    }

    fn pass_on(&mut self, output: Output) {
        for watcher in self.peers.iter_mut().filter(|peer| peer.role == Role::Watcher) {
            if watcher.has_room() {
                own_up(watcher);
                watcher.send(Body::Output(output.clone()));
            } else {
                watcher.missed_bytes += output.data.len();
            }
        }
        if let Some(launcher) = self.peers.iter_mut().find(|peer| peer.role == Role::Launcher) {
            launcher.send(Body::Output(output));
        }
    }

    /// Does all the writing that can be done. Positions among the peers change here, and only here.
    pub fn tend(&mut self) {
        self.inputs.deliver(|sender, bytes| {
            self.peers.iter_mut().filter(|peer| peer.id == sender).for_each(|peer| peer.consume(bytes));
        });
        self.peers.iter_mut().for_each(Peer::tend);
        self.has_lost_launcher |= self.peers.iter().any(|peer| peer.role == Role::Launcher && peer.is_gone());
        self.peers.retain(|peer| !(peer.is_gone() || peer.role == Role::Enquirer && peer.has_everything()));
    }

    pub fn has_lost_launcher(&self) -> bool {
        self.has_lost_launcher
    }

    /// The roles of the commands to which something is still on its way.
    pub fn behind(&self) -> impl Iterator<Item = Role> {
        self.peers.iter().filter(|peer| !peer.has_everything()).map(|peer| peer.role)
    }
}

/// Tells a watcher of the output that it has missed.
fn own_up(peer: &mut Peer) {
    let missed = std::mem::take(&mut peer.missed_bytes);
    if missed > 0 {
        peer.send(Body::Note(format!("warning: {missed} bytes of output were left out here, being read too slowly\n")));
    }
}
