//! From a granted step to open streams: what each node is told to run, and where the tasks' streams end here.

use std::ffi::OsString;
use std::fs::{File, OpenOptions};
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddrV4};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use drover_client::{NODE_PATIENCE, random_key};
use drover_sys::signals::{Signal, unblocked};
use drover_wire::command::Granted;
use drover_wire::stream::open::Purpose;
use drover_wire::stream::{Launch, Target, TargetKind, Terminal};
use rustix::net;
use rustix::process::{Resource, getrlimit, setrlimit};

use super::broadcast;
use super::hooks::Hooks;
use super::invocation::{Invocation, Part};
use super::mpi::Ranks;
use super::session::{Rules, Session};
use super::slow;
use crate::common::{Console, Error, Result};
use crate::grant::Claim;
use crate::running_step;
use crate::task_io::{Inlet, Lines, Outlet, Port, RawTerminal, Roster, TaskIo, window_size};
use crate::tasks::{self, Local, NodePlan, Plan};

/// With more nodes than this, the usual limit on open files may not do.
const MANY_NODES: usize = 200;
const ENDINGS: [Signal; 4] = [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT];

pub fn launch(
    claim: &Claim,
    mut invocation: Invocation,
    granted: &Granted,
    hooks: &Hooks,
    console: &mut Console,
) -> Result<Session> {
    let address = running_step::own_address(granted);
    let port = reserve_port();
    invocation.parts.iter_mut().for_each(|part| add_own_variables(part, address, port));
    let choices: Vec<_> = invocation.parts.iter_mut().map(|part| std::mem::take(&mut part.settings.tasks)).collect();
    let mut plan = tasks::plan(granted, &choices).map_err(|invalid| Error::new(invalid, ""))?;
    plan.notes.iter().filter(|_| !invocation.quiet).for_each(|line| console.put_on_stderr(&format!("{line}\n")));
    let (settings, first) = (invocation.settings(), &choices[0]);
    let append =
        invocation.parts[0].request.append.unwrap_or(granted.settings.as_ref().is_some_and(|it| it.appends_output));
    // A FIFO or a file server can keep a file from opening for ever, and a prolog may never end.
    let endings = ENDINGS.into_iter().filter(|signal| !settings.ignored_signals.contains(&(*signal as u32)));
    let (outlet, inlet) = unblocked(endings.clone(), || open_ends(&plan, append, settings.is_async))?;
    let (places, patience) = (running_step::places(granted), settings.node_patience.unwrap_or(NODE_PATIENCE));
    broadcast::copy_programs(claim, &invocation, &mut plan, &places, patience, console)?;
    let environment = plan.nodes.first().map_or(&[][..], |node| &node.environment);
    unblocked(endings, || hooks.before(environment, &claim.signals, console));

    let mut io = TaskIo::new(outlet, Lines::new(plan.task_count, first.label, first.unbuffered || first.pty), inlet);
    let terminal = first.pty.then(RawTerminal::enter).transpose();
    let terminal = terminal.map_err(|error| Error::new("Unable to set up the terminal", error))?;
    io.outlet.follow(terminal.as_ref());
    if plan.nodes.len() > MANY_NODES {
        let limit = getrlimit(Resource::Nofile);
        // If it cannot be raised, the streams that do not open say so.
        let _ = setrlimit(Resource::Nofile, rustix::process::Rlimit { current: limit.maximum, ..limit });
    }
    let (token, mut roster) = (random_key()?, Roster::default());
    let ranks = Ranks::new(&invocation, first, granted, &places)?;
    for (position, (node, place)) in plan.nodes.into_iter().zip(places).enumerate() {
        let part = &invocation.parts[node.part];
        let takes_input =
            node.tasks.iter().any(|task| is_one_of(&task.stdin, &[TargetKind::Stream, TargetKind::Terminal]));
        let mpi = ranks.as_ref().map(|ranks| ranks.setup_for(position)).unwrap_or_default();
        let launch = Launch { token: token.clone(), append, mpi, ..describe(node, part) };
        io.add(place.open(&claim.client, Purpose::Launch(launch), patience)?, takes_input);
        roster.add(place.name(), place.tasks.clone());
    }
    let rules = Rules::new(&invocation, &granted.settings.clone().unwrap_or_default());
    Ok(Session::new(claim.name(), io, roster, rules, terminal, ranks))
}

/// Scripts take `srun`'s port for a number that all tasks share and no other step here has. Nothing listens on it.
fn reserve_port() -> Option<u16> {
    let socket =
        net::socket_with(net::AddressFamily::INET, net::SocketType::STREAM, net::SocketFlags::CLOEXEC, None).ok()?;
    net::bind(&socket, &SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, 0)).ok()?;
    let port = SocketAddrV4::try_from(net::getsockname(&socket).ok()?).ok()?.port();
    // It is kept until this process ends.
    std::mem::forget(socket);
    Some(port)
}

/// The variables that only `srun` knows.
fn add_own_variables(part: &mut Part, address: Option<IpAddr>, port: Option<u16>) {
    let settings = &mut part.settings;
    let host = address.map_or_else(|| part.request.submit_host.clone(), |address| address.to_string());
    let mut entries =
        vec![format!("SLURM_UMASK={:04o}", part.inheritance.umask), format!("SLURM_SRUN_COMM_HOST={host}")];
    if let Some(size) = settings.tasks.pty.then(window_size).flatten() {
        entries.extend([format!("SLURM_PTY_WIN_ROW={}", size.rows), format!("SLURM_PTY_WIN_COL={}", size.columns)]);
    }
    entries.extend(address.map(|address| format!("SLURM_LAUNCH_NODE_IPADDR={address}")));
    for name in ["SLURM_SRUN_COMM_PORT", "SLURM_STEP_LAUNCHER_PORT"] {
        entries.extend(port.map(|port| format!("{name}={port}")));
    }
    entries.extend(settings.mpi.as_ref().map(|kind| format!("SLURM_MPI_TYPE={kind}")));
    settings.tasks.environment.extend(entries.into_iter().map(String::into_bytes));
}

fn describe(node: NodePlan, part: &Part) -> Launch {
    let program = |path: &Option<OsString>| path.clone().unwrap_or_default().into_vec();
    let has_terminal = node.tasks.iter().any(|task| is_one_of(&task.stdout, &[TargetKind::Terminal]));
    Launch {
        tasks: node.tasks,
        arguments: node.arguments,
        environment: node.environment,
        work_dir: part.request.work_dir.clone().into_bytes(),
        umask: part.inheritance.umask,
        limits: part.inheritance.limits.clone(),
        limits_chosen: part.inheritance.limits_chosen,
        task_prolog: program(&part.settings.task_prolog),
        task_epilog: program(&part.settings.task_epilog),
        terminal: has_terminal.then(|| Terminal { size: window_size() }),
        ..Launch::default()
    }
}

fn is_one_of(target: &Option<Target>, kinds: &[TargetKind]) -> bool {
    target.as_ref().is_some_and(|target| kinds.contains(&target.kind()))
}

/// A detached `srun` has nowhere to speak but the tasks' file for errors.
fn open_ends(plan: &Plan, append: bool, is_detached: bool) -> Result<(Outlet, Option<Inlet>)> {
    let failed = |stream: &str, path: &Path, error: io::Error| {
        let error = drover_model::text::cause(&error);
        Error::new(
            format_args!("Could not open {stream} file: {error}"),
            format_args!("the file is {}", path.display()),
        )
    };
    let input = match &plan.stdin {
        Local::Standard => Some(Port::new(io::stdin())),
        Local::Nothing => None,
        Local::File(path) => Some(port(path, || File::open(path)).map_err(|error| failed("stdin", path, error))?),
    };
    let open = |stream, local: &Local, standard, append| match local {
        Local::Standard => Ok(Some(standard)),
        Local::Nothing => Ok(None),
        Local::File(path) => port(path, || create(path, append)).map(Some).map_err(|it| failed(stream, path, it)),
    };
    let output = open("stdout", &plan.stdout, Port::new(io::stdout()), append)?;
    let error = open("stderr", &plan.stderr, Port::new(io::stderr()), append)?;
    let messages =
        open("stderr", if is_detached { &plan.stderr } else { &Local::Standard }, Port::new(io::stderr()), true)?;
    Ok((Outlet::new("srun", [output, error, messages]), input.map(Inlet::new)))
}

fn port(path: &Path, open: impl FnOnce() -> io::Result<File>) -> io::Result<Port> {
    let awaited = format!("{} to open: a FIFO needs its other end opened, or its file server is slow", path.display());
    slow::explained(&awaited, open).map(Port::new)
}

/// Always for appending, since it may be open twice. Missing folders are made.
fn create(path: &Path, append: bool) -> io::Result<File> {
    let flags = rustix::fs::OFlags::APPEND.bits().cast_signed();
    let mut options = OpenOptions::new();
    options.custom_flags(flags).write(true).create(true).truncate(!append);
    options.open(path).or_else(|error| match path.parent() {
        Some(folder) if error.kind() == io::ErrorKind::NotFound => {
            std::fs::create_dir_all(folder).and_then(|()| options.open(path))
        }
        _ => Err(error),
    })
}
