//! `sbatch` and `srun` alone. Loading all of `drover` would cost them more than the rest of their work.

// Only glibc gives the standard library the arguments without the help of its entry point.
#![cfg_attr(target_env = "gnu", no_main)]

use std::env;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use drover_cli::THIN_COMMANDS;

#[cfg(target_env = "gnu")]
drover_sys::bare_main!(main);

fn main() -> ExitCode {
    let mut words = env::args_os();
    let program = words.next().unwrap_or_default();
    let name = Path::new(&program).file_name().unwrap_or_default();
    if let Some((_, main)) = THIN_COMMANDS.iter().find(|(known, _)| name == *known) {
        return main(words.collect());
    }
    // Those commands start their own file under other names, for work that only the whole program can do.
    let whole = env::current_exe().unwrap_or_default().with_file_name("drover");
    let error = Command::new(&whole).arg0(&program).args(words).exec();
    eprintln!("{}: cannot run {}: {error}. Install it beside drover-thin", name.display(), whole.display());
    ExitCode::FAILURE
}
