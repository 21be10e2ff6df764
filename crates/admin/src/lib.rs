//! Drover's own subcommands: `up`, `run`, `join`, `check`, `why` and the rest.

mod answer;
mod arguments;
mod machine;
mod migrate;
mod requests;
mod run;
mod upkeep;
mod watch;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use drover_cli::common::Console;

use answer::give;
use arguments::{Arguments, Command, Editions, Store};
use machine::{down, env, foreground, join, pam, up};
use upkeep::{backup, check, editions, simulate, store, upgrade};
use watch::{dashboard, doctor, efficiency, events, history, logs, top, wait, why};

/// Reads this process's arguments and runs the subcommand.
pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let mut console = Console::new("drover");
    let code = dispatch(&arguments, &mut console).unwrap_or_else(|error| {
        console.note(format_args!("error: {error:#}"));
        if arguments.json {
            writeln!(console, "{}", serde_json::json!({ "error": format!("{error:#}") }));
        }
        ExitCode::FAILURE
    });
    console.flush();
    code
}

fn dispatch(arguments: &Arguments, console: &mut Console) -> Result<ExitCode> {
    let (json, dir, client) = (arguments.json, || arguments.directory(), || arguments.client());
    match &arguments.command {
        Command::Events(asked) => return events::print(client()?, asked, json, console),
        Command::Wait(asked) => return wait::wait(client()?, asked, json, console),
        Command::Migrate(asked) => return migrate::migrate(&client()?, asked, json, console),
        Command::Run { words } => return give(json, console, |console| run::run(&dir()?, words, json, console)),
        Command::Up { config } => return give(json, console, |console| up::up(&dir()?, config.as_deref(), console)),
        Command::Env => return give(json, console, |console| env::print(&dir()?, console)),
        Command::Down => return give(json, console, |console| down::down(&dir()?, arguments.dir.is_some(), console)),
        Command::Upgrade(asked) => return Ok(upgrade::upgrade(&dir()?, asked, json, console)),
        Command::Backup { folder } => {
            return give(json, console, |console| backup::backup(&dir()?, folder.as_deref(), console));
        }
        Command::Restore(asked) => return give(json, console, |console| backup::restore(&dir()?, asked, console)),
        Command::Why { job } => return give(json, console, |console| why::why(&client()?, job, console)),
        Command::History { job } => history::print(&client()?, job.clone(), json, console)?,
        Command::Logs(asked) => logs::show(&client()?, asked, json, console)?,
        Command::Efficiency(subject) => {
            return give(json, console, |console| efficiency::report(&client()?, subject, console));
        }
        Command::Top(asked) => return give(json, console, |console| top::watch(&client()?, asked, json, console)),
        Command::Doctor => return give(json, console, |console| doctor::doctor(&client()?, console)),
        Command::Editions { action: None } => return give(json, console, |console| Ok(editions::list(console))),
        Command::Editions { action: Some(Editions::Report { to, all }) } => {
            return give(json, console, |console| editions::report(&client()?, *to, *all, console));
        }
        Command::Check { file } => return Ok(check::run(file, json)),
        Command::Dashboard => dashboard::print(&client()?, json, console)?,
        Command::Simulate(simulation) => simulate::run(arguments, simulation, console)?,
        Command::Store { action: Store::Move { from } } => {
            return give(json, console, |console| store::carry(&dir()?, from.as_deref(), console));
        }
        Command::Pam(hook) => return give(json, console, |console| Ok(pam::run(client(), hook, console))),
        Command::Invite(terms) => return give(json, console, |console| join::invite(&client()?, terms, console)),
        Command::Revoke { nodes } => return give(json, console, |console| join::revoke(&client()?, nodes, console)),
        Command::Join { token, node } => {
            return give(json, console, |console| join::join(&dir()?, token, node.as_deref(), console));
        }
        Command::Controller { config, detach } => foreground::controller(&dir()?, config.as_deref(), *detach, json)?,
        Command::Agent { node, booted, dynamic, conf, detach, restarted } => {
            let arrival = drover_agent::Arrival {
                booted: *booted,
                description: dynamic.then(|| conf.clone().unwrap_or_default()),
            };
            foreground::agent(&dir()?, node, arrival, *detach, *restarted, json)?
        }
    }
    Ok(ExitCode::SUCCESS)
}
