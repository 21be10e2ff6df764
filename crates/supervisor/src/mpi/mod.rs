//! What lets a step's ranks on this node find the others: their sockets, our PMI server, and the PMIx server's process.

mod pmi;
mod pmix;

use std::io;
use std::os::fd::{OwnedFd, RawFd};

use drover_pmi::protocol::message::Body;
use drover_pmi::protocol::{Failure, Offer};
use drover_pmi::{ClientId, Inbox, Malformed, World, encode, variables};
use drover_sys::children::Ended;
use drover_sys::confine::Confinement;
use drover_sys::loopback;

use self::pmi::Pmi;
use self::pmix::Pmix;
use crate::poll::Waits;
use crate::protocol::Start;
use crate::serve::Source;

pub const OTHER_KINDS: &str = "or use --mpi=pmi2 or --mpi=none if the program can do without PMIx";
/// `PMI_FD`. Scripts use the numbers below 10 themselves, and shells take those just above.
pub const PMI_DESCRIPTOR: RawFd = 31;
const READ_BYTES: usize = 64 << 10;

#[derive(Clone, Copy)]
pub enum Socket {
    PmiPort,
    Rank(ClientId),
    PmixPort,
    PmixServer,
}

/// What is on its way to srun.
#[derive(Default)]
struct Mail(Vec<u8>);

impl Mail {
    fn post(&mut self, pmix: bool, body: Body) {
        self.0.extend(encode(pmix, body));
    }
}

pub struct Mpi {
    world: World,
    pmi: Option<Pmi>,
    pmix: Option<Pmix>,
    inbox: Inbox,
    mail: Mail,
}

impl Mpi {
    /// Opens the ports, and adds their variables to the tasks. Nothing is started.
    pub fn offer(world: World, start: &mut Start, confinement: Confinement) -> io::Result<Self> {
        let offer = world.setup().offer();
        // On its own, MPICH needs nothing, but Open MPI refuses to run under srun without a server.
        let pmi_port = (offer == Offer::Any && world.size() > 1).then(loopback::open).transpose()?;
        let pmix = (offer != Offer::Pmi2).then(|| Pmix::open(offer == Offer::Pmix, confinement)).transpose()?;
        for task in &mut start.tasks {
            let descriptor = (offer == Offer::Pmi2).then(|| variables::for_descriptor(&world, task.id, PMI_DESCRIPTOR));
            let pmi = pmi_port.as_ref().map(|(_, port)| variables::for_port(task.id, *port));
            let pmix = pmix.as_ref().map(|pmix| variables::for_pmix(&world, task.id, pmix.port, &pmix.folder));
            task.environment.extend([descriptor, pmi, pmix].into_iter().flatten().flatten().map(String::into_bytes));
        }
        let pmi = (offer == Offer::Pmi2 || pmi_port.is_some())
            .then(|| Pmi::new(world.clone(), pmi_port.map(|(listener, _)| listener), start.tasks.len()));
        Ok(Self { world, pmi, pmix, inbox: Inbox::default(), mail: Mail::default() })
    }

    /// The socket that a task is to have as [`PMI_DESCRIPTOR`], if any.
    pub fn socket_for(&mut self, task: u32) -> Option<io::Result<OwnedFd>> {
        let inherits = self.world.setup().offer() == Offer::Pmi2;
        self.pmi.as_mut().filter(|_| inherits).map(|pmi| pmi.socket_for(task))
    }

    /// PMIx was asked for by name, so the tasks wait until it is known to be there.
    pub fn holds_tasks(&self) -> bool {
        self.pmix.as_ref().is_some_and(Pmix::holds_tasks)
    }

    pub fn start_pmix(&mut self, start: &Start) {
        if let Some(pmix) = &mut self.pmix {
            pmix.start(&self.world, start, &mut self.mail);
        }
    }

    /// Why the tasks that were held must not start.
    pub fn take_refusal(&mut self) -> Option<Failure> {
        self.pmix.as_mut()?.refusal.take()
    }

    /// The PMIx server, until it is reaped.
    pub fn child(&self) -> Option<u32> {
        self.pmix.as_ref()?.child()
    }

    pub fn watch<'a>(&'a self, waits: &mut Waits<'a, Source>) {
        self.pmi.iter().for_each(|pmi| pmi.watch(waits));
        self.pmix.iter().for_each(|pmix| pmix.watch(waits));
    }

    pub fn on_ready(&mut self, socket: Socket, start: &Start) {
        match (socket, &mut self.pmi, &mut self.pmix) {
            (Socket::PmiPort, Some(pmi), _) => pmi.admit(start.uid(), &mut self.mail),
            (Socket::Rank(client), Some(pmi), _) => pmi.read(client, &mut self.mail),
            (Socket::PmixPort, ..) => self.start_pmix(start),
            (Socket::PmixServer, _, Some(pmix)) => pmix.tend(&mut self.mail),
            _ => {}
        }
    }

    /// Takes bytes from srun.
    pub fn on_exchange(&mut self, bytes: &[u8]) {
        let messages = match self.inbox.feed(bytes) {
            Ok(messages) => messages,
            Err(malformed) => return self.mail.post(false, Body::Failure(garbled(malformed))),
        };
        for message in messages {
            match (message.body, message.pmix, &mut self.pmi, &mut self.pmix) {
                (Some(body), false, Some(pmi), _) => pmi.deliver(body, &mut self.mail),
                (Some(body), true, _, Some(pmix)) => pmix.deliver(body, &mut self.mail),
                _ => {}
            }
        }
    }

    pub fn on_child_ended(&mut self, ended: &Ended) {
        if let Some(pmix) = self.pmix.as_mut().filter(|pmix| pmix.child() == Some(ended.pid)) {
            pmix.on_ended(ended, &mut self.mail);
        }
    }

    /// The bytes for srun.
    pub fn take_mail(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.mail.0)
    }

    /// Call once the tasks are over. The PMIx server then removes their files, and ends.
    pub fn close(&mut self) {
        self.pmi = None;
        self.pmix.iter_mut().for_each(|pmix| pmix.close(&mut self.mail));
    }
}

pub fn garbled(malformed: Malformed) -> Failure {
    Failure::new(malformed, "Use mpirun, or --mpi=none")
}

pub fn unconnected(error: &io::Error) -> Failure {
    let remedy = "Run fewer tasks on each node, or raise the limits on files and processes there";
    Failure::new(format!("cannot take a rank's connection: {error}"), remedy)
}
