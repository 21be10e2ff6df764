//! Drover's own subcommands: `up`, `run`, `join`, `check`, `why` and the rest.

mod arguments;
mod backup;
mod check;
mod daemon;
mod down;
mod editions;
mod env;
mod explain;
mod history;
mod join;
mod layout;
mod run;
mod simulate;
mod store;
mod up;
mod upgrade;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use drover_cli::common::Console;

use arguments::{Arguments, Command, Editions, Store};

/// Reads this process's arguments and runs the subcommand.
pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let mut console = Console::new("drover");
    let code = dispatch(&arguments, &mut console).unwrap_or_else(|error| {
        console.note(format_args!("error: {error:#}"));
        ExitCode::FAILURE
    });
    console.flush();
    code
}

fn dispatch(arguments: &Arguments, console: &mut Console) -> Result<ExitCode> {
    match &arguments.command {
        Command::Run { words } => return run::run(&arguments.directory()?, words, console),
        Command::Up { config } => up::up(&arguments.directory()?, config.as_deref(), console)?,
        Command::Env => env::print(&arguments.directory()?, console)?,
        Command::Down => down::down(&arguments.directory()?, console)?,
        Command::Upgrade(asked) => return Ok(upgrade::upgrade(&arguments.directory()?, asked, console)),
        Command::Backup { folder } => backup::backup(&arguments.directory()?, folder.as_deref(), console)?,
        Command::Restore(asked) => backup::restore(&arguments.directory()?, asked, console)?,
        Command::Why { job } => explain::why(&arguments.client()?, job.clone(), console)?,
        Command::History { job } => history::print(&arguments.client()?, job.clone(), arguments.json, console)?,
        Command::Doctor => return explain::doctor(&arguments.client()?, console),
        Command::Editions { action: None } => editions::list(console),
        Command::Editions { action: Some(Editions::Report { to, all }) } => {
            editions::report(&arguments.client()?, *to, *all, console)?
        }
        Command::Check { file } => return Ok(check::run(file)),
        Command::Simulate(simulation) => simulate::run(arguments, simulation, console)?,
        Command::Store { action: Store::Move { from } } => {
            store::carry(&arguments.directory()?, from.as_deref(), console)?
        }
        Command::Invite(terms) => join::invite(&arguments.client()?, terms, console)?,
        Command::Revoke { nodes } => join::revoke(&arguments.client()?, nodes, console)?,
        Command::Join { token, node } => join::join(&arguments.directory()?, token, node.as_deref(), console)?,
        Command::Controller { config, detach } => {
            daemon::controller(&arguments.directory()?, config.as_deref(), *detach)?
        }
        Command::Agent { node, booted, dynamic, conf, detach, restarted } => {
            let arrival = drover_agent::Arrival {
                booted: *booted,
                description: dynamic.then(|| conf.clone().unwrap_or_default()),
            };
            daemon::agent(&arguments.directory()?, node, arrival, *detach, *restarted)?
        }
    }
    Ok(ExitCode::SUCCESS)
}
