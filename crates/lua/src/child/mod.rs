//! The process that runs a script. It takes orders on a socket that is its standard input.

mod convert;
mod library;

use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, thread};

use mlua::{Function, Lua, MultiValue, Table};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Signal, kill_current_process_group};

use crate::Value;
use crate::messages::{self, Order, Remark, Topic};

/// Started under this name, the executable is a script's process.
pub const NAME: &str = "drover-lua";
const MAX_MEMORY_BYTES: usize = 1 << 30;

static IS_BUSY: AtomicBool = AtomicBool::new(false);

struct Script {
    lua: Lua,
    /// What `prelude.lua` returns.
    prelude: Table,
}

pub fn main() -> ExitCode {
    let Ok(socket) = take_socket().map(Arc::new) else { return ExitCode::FAILURE };
    let watched = socket.clone();
    drop(thread::Builder::new().spawn(move || end_with_caller(&watched)));
    let mut script = None;
    while let Ok(order) = messages::receive::<Order>(&mut &*socket) {
        IS_BUSY.store(true, Ordering::SeqCst);
        let (topic, values) = obey(&mut script, order, &socket).unwrap_or_else(|error| {
            let text = if let mlua::Error::RuntimeError(text) = error { text } else { error.to_string() };
            (Topic::Raised, vec![text.lines().next().into()])
        });
        IS_BUSY.store(false, Ordering::SeqCst);
        if messages::send(&socket, &Remark { topic: topic.into(), values }).is_err() {
            break;
        }
    }
    ExitCode::SUCCESS
}

/// Leaves nothing on standard input for the script, or what it starts, to read.
fn take_socket() -> io::Result<UnixStream> {
    let socket = io::stdin().as_fd().try_clone_to_owned()?;
    nix::unistd::dup2_stdin(File::open("/dev/null")?)?;
    Ok(socket.into())
}

/// A script that hangs must not outlive a caller that was killed.
fn end_with_caller(socket: &UnixStream) {
    let _ = rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(socket, PollFlags::RDHUP)], None));
    let leads_group = rustix::process::getpgrp() == rustix::process::getpid();
    if IS_BUSY.load(Ordering::SeqCst) && leads_group {
        let _ = kill_current_process_group(Signal::KILL);
    }
}

fn obey(script: &mut Option<Script>, order: Order, socket: &Arc<UnixStream>) -> mlua::Result<(Topic, Vec<Value>)> {
    if !order.load.is_empty() {
        *script = Some(Script::load(&order.load, &order.source, socket)?);
        return Ok((Topic::Returned, Vec::new()));
    }
    let Some(Script { lua, prelude }) = script else { return Ok((Topic::NoFunction, Vec::new())) };
    let mlua::Value::Function(function) = lua.globals().raw_get(order.function)? else {
        return Ok((Topic::NoFunction, Vec::new()));
    };
    prelude.get::<Function>("begin")?.call::<()>(())?;
    let arguments = order.arguments.iter().map(|value| convert::to_lua(lua, value));
    let results = function.call::<MultiValue>(arguments.collect::<mlua::Result<MultiValue>>()?);
    prelude.get::<Function>("finish")?.call::<()>(())?;
    Ok((Topic::Returned, results?.iter().map(convert::from_lua).collect()))
}

impl Script {
    fn load(path: &str, source: &[u8], socket: &Arc<UnixStream>) -> mlua::Result<Self> {
        let lua = drover_sys::lua::unrestricted_state();
        lua.set_memory_limit(MAX_MEMORY_BYTES)?;
        let prelude = library::install(&lua, socket)?;
        // As from a file, Lua passes over a byte order mark and a first line that begins with #.
        let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
        let comment: &[u8] = if source.starts_with(b"#") { b"--" } else { b"" };
        lua.load([comment, source].concat()).set_name(format!("@{path}")).exec()?;
        Ok(Self { lua, prelude })
    }
}
