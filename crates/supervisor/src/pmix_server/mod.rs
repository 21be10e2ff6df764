//! The process in which libpmix serves one step's ranks on one node. It runs as the job's user.
//!
//! Its standard input is a socket to its supervisor, and its standard output is the port that the ranks were given.
//! Its argument names a folder for the ranks' files.

mod description;
mod proxy;

use std::collections::{BTreeMap, VecDeque};
use std::ffi::OsStr;
use std::fmt::Display;
use std::fs;
use std::io::{self, Read, Write};
use std::net::TcpListener;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use drover_pmi::protocol::message::Body;
use drover_pmi::protocol::{Abort, Failure, Fence, Fetch};
use drover_pmi::{Inbox, World, encode};
use drover_sys::pmix::{Answer, Event, LIBRARY_VARIABLE, Library, Server};

use crate::mpi::{OTHER_KINDS, garbled};

/// The name under which the binary is this process.
pub const NAME: &str = "drover-pmix";

/// What the library's thread and ours share.
struct Shared {
    supervisor: UnixStream,
    fences: BTreeMap<Vec<u32>, VecDeque<Answer>>,
    fetches: BTreeMap<u64, Answer>,
    last_fetch: u64,
}

#[derive(Clone)]
struct Host(Arc<Mutex<Shared>>);

pub fn main() -> ExitCode {
    let Ok((supervisor, writer, listener)) = inherit() else { return ExitCode::FAILURE };
    let shared = Shared { supervisor: writer, fences: BTreeMap::new(), fetches: BTreeMap::new(), last_fetch: 0 };
    let host = Host(Arc::new(Mutex::new(shared)));
    // Without it, MPI libraries choose their own.
    let folder = std::env::args_os().nth(1).filter(|folder| fs::create_dir(folder).is_ok());
    // A rank that knocks must wait until a failure has been reported, or its own exit would end the step unexplained.
    let _port = listener.try_clone();
    let served = serve(supervisor, listener, folder.as_deref().and_then(OsStr::to_str), &host);
    let _ = folder.map(fs::remove_dir_all);
    let Err(failure) = served else { return ExitCode::SUCCESS };
    host.send(Body::Failure(failure));
    ExitCode::FAILURE
}

fn inherit() -> io::Result<(UnixStream, UnixStream, TcpListener)> {
    let supervisor = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let listener = TcpListener::from(io::stdout().as_fd().try_clone_to_owned()?);
    nix::unistd::dup2_stdout(io::stderr())?;
    Ok((supervisor.try_clone()?, supervisor, listener))
}

fn serve(mut supervisor: UnixStream, listener: TcpListener, folder: Option<&str>, host: &Host) -> Result<(), Failure> {
    let (mut inbox, mut buffer) = (Inbox::default(), vec![0; 64 << 10]);
    let (mut listener, mut server) = (Some(listener), None);
    while let Ok(count @ 1..) = supervisor.read(&mut buffer) {
        for body in inbox.feed(&buffer[..count]).map_err(garbled)?.into_iter().filter_map(|message| message.body) {
            match (body, &server) {
                (Body::Setup(setup), None) => {
                    let world = World::check(setup).map_err(garbled)?;
                    server = listener.take().map(|listener| start(&world, listener, folder, host)).transpose()?;
                }
                (body, Some(server)) => host.on_message(body, server),
                (_, None) => {}
            }
        }
    }
    server.into_iter().for_each(Server::stop);
    Ok(())
}

fn start(world: &World, listener: TcpListener, folder: Option<&str>, host: &Host) -> Result<Server, Failure> {
    let library = load(world.setup().pmix_version)?;
    host.send(Body::Loaded(true));
    let (events, local_ranks) = (host.clone(), world.local_ranks());
    let explain = |error: &dyn Display| {
        Failure::new(
            format!("libpmix does not start: {error}"),
            format!("Check the PMIX_MCA_* variables, {OTHER_KINDS}"),
        )
    };
    let started =
        library.start(&world.setup().name, &description::of_server(world, folder), move |event| events.on_event(event));
    let server = started.map_err(|error| explain(&error))?;
    let registered = server.register(&local_ranks, &description::of_step(world, folder));
    let variables = registered.and_then(|()| server.variables(local_ranks.first().copied().unwrap_or(0)));
    let host = host.clone();
    let on_error = move |error| host.send(Body::Failure(crate::mpi::unconnected(&error)));
    proxy::start(listener, &variables.map_err(|error| explain(&error))?, on_error).map_err(|error| explain(&error))?;
    Ok(server)
}

fn load(wanted: u32) -> Result<Library, Failure> {
    let remedy = format!("Install libpmix on that node, name its file in {LIBRARY_VARIABLE}, {OTHER_KINDS}");
    let library = Library::load().map_err(|error| Failure::new(error, &remedy))?;
    match library.version() {
        found @ ..3 => Err(Failure::new(format!("its libpmix is of version {found}, not 3 or later"), remedy)),
        found if wanted != 0 && wanted != found => Err(Failure::new(
            format!("its libpmix is of version {found}, not {wanted}"),
            format!("Use --mpi=pmix, or name another library in {LIBRARY_VARIABLE}"),
        )),
        _ => Ok(library),
    }
}

impl Host {
    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// If the supervisor has gone, the main thread finds that out.
    fn send(&self, body: Body) {
        let _ = self.lock().supervisor.write_all(&encode(true, body));
    }

    fn on_event(&self, event: Event) {
        self.send(match event {
            Event::Connected(rank) => Body::Joined(rank),
            Event::Finalized(rank) => Body::Finalized(rank),
            // Open MPI says this when it has nothing to say.
            Event::Abort { rank, code, text } if text == "N/A" => {
                Body::Abort(Abort { rank, code, text: String::new() })
            }
            Event::Abort { rank, code, text } => Body::Abort(Abort { rank, code, text }),
            Event::Fence { ranks, data, answer } => {
                self.lock().fences.entry(ranks.clone()).or_default().push_back(answer);
                Body::Fence(Fence { ranks, data })
            }
            Event::Fetch { rank, answer } => {
                let mut shared = self.lock();
                shared.last_fetch += 1;
                let serial = shared.last_fetch;
                shared.fetches.insert(serial, answer);
                Body::Fetch(Fetch { rank, serial, ..Fetch::default() })
            }
        });
    }

    fn on_message(&self, body: Body, server: &Server) {
        let (answer, data) = match body {
            Body::Fence(fence) => {
                (self.lock().fences.get_mut(&fence.ranks).and_then(VecDeque::pop_front), Some(fence.data))
            }
            Body::Fetched(fetch) => (self.lock().fetches.remove(&fetch.serial), fetch.data),
            Body::Fetch(fetch) => {
                let host = self.clone();
                return server.fetch(fetch.rank, move |data| host.send(Body::Fetched(Fetch { data, ..fetch })));
            }
            _ => return,
        };
        if let Some(answer) = answer {
            answer.give(data);
        }
    }
}
