//! One binary under many names: a Slurm command if it is started as one, and otherwise `drover`.

use std::env;
use std::ffi::OsStr;
use std::path::Path;
use std::process::ExitCode;

use drover_cli::{COMMANDS, Main};
use drover_supervisor::pmix_server;
use drover_sys::allocator::Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

fn main() -> ExitCode {
    let mut words = env::args_os();
    let program = words.next().unwrap_or_default();
    if program == pmix_server::NAME {
        return pmix_server::main();
    }
    if program == drover_lua::NAME {
        return drover_lua::main();
    }
    if program == drover_agent::reader::NAME {
        return drover_agent::reader::main();
    }
    if program == drover_agent::stager::NAME {
        return drover_agent::stager::main();
    }
    if let Some(main) = Path::new(&program).file_name().and_then(command) {
        return main(words.collect());
    }
    match words.next().and_then(|word| command(&word)) {
        Some(main) => main(words.collect()),
        None => drover_admin::main(),
    }
}

fn command(name: &OsStr) -> Option<Main> {
    COMMANDS.iter().chain([&drover_rest::COMMAND]).find(|(known, _)| name == *known).map(|(_, main)| *main)
}
