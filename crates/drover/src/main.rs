//! One binary under many names: a Slurm command if it is started as one, and otherwise `drover`.

use std::env;
use std::ffi::OsStr;
use std::path::Path;
use std::process::ExitCode;

use drover_cli::{COMMANDS, Main};

fn main() -> ExitCode {
    let mut words = env::args_os();
    if let Some(main) = words.next().and_then(|program| command(Path::new(&program).file_name()?)) {
        return main(words.collect());
    }
    match words.next().and_then(|word| command(&word)) {
        Some(main) => main(words.collect()),
        None => drover_admin::main(),
    }
}

fn command(name: &OsStr) -> Option<Main> {
    COMMANDS.iter().find(|(known, _)| name == *known).map(|(_, main)| *main)
}
