//! `srun`: runs tasks as a step, and stays with them.

mod broadcast;
mod hooks;
mod invocation;
mod launch;
mod mpi;
mod options;
mod session;
mod slow;
#[cfg(test)]
mod tests;
mod variables;

use std::ffi::OsString;
use std::io;
use std::os::fd::AsFd;
use std::process::ExitCode;

use drover_client::{Client, unexpected_reply};
use drover_model::{Exit, LaunchFailure};
use drover_wire::command::reply;
use invocation::Invocation;
pub use options::TABLE;

use crate::common::{Clock, Console, Error, Result, check_clusters, job_id, run, with_chosen_code};
use crate::filters::Filters;
use crate::grant::{Claim, Voice, refusal};
use crate::job_options::{Caller, forecast};

pub fn main(words: Vec<OsString>) -> ExitCode {
    run("srun", |console| match start(words, console).map_err(with_chosen_code)? {
        0 => Ok(()),
        code => Err(Error::exit(code)),
    })
}

/// Gives the exit code of the tasks.
fn start(words: Vec<OsString>, console: &mut Console) -> Result<u8> {
    let clock = Clock::local();
    let client = Client::find();
    let mut filters = Filters::of_found(&client)?;
    let invocation = Invocation::read(&Caller::new(words, &clock), &mut filters, console)?;
    let refused = |failure| refusal(invocation.job.as_ref().map(|job| job.id), failure);
    let client = client.map_err(refused)?;
    if let Some(wanted) = &invocation.clusters {
        check_clusters(&client, wanted)?;
    }
    let job = invocation.job.as_ref().map(|named| job_id(&client, named)).transpose().map_err(refused)?;
    let request = invocation.request(job);
    if invocation.test_only {
        let refused = |failure| Error::during("allocation failure", failure).bare();
        let Some(reply::Body::Submitted(job)) = client.call(request).map_err(refused)?.body else {
            return Err(refused(unexpected_reply()));
        };
        console.note(forecast(&job, &clock));
        return Ok(0);
    }
    let mut claim = Claim::make(client, request)?;
    filters.announce(claim.made.job, invocation.parts.len(), claim.made.step.or(Some(0)), console);
    if invocation.settings().is_async {
        return leave_behind(claim, invocation, console).map(|()| 0);
    }
    tend(&mut claim, invocation, console)
}

fn tend(claim: &mut Claim, invocation: Invocation, console: &mut Console) -> Result<u8> {
    let granted = claim.wait_for_grant(if invocation.quiet { Voice::Quiet } else { Voice::Srun }, console)?;
    let hooks = hooks::Hooks::new(invocation.settings(), &granted);
    let session = launch::launch(claim, invocation, &granted, &hooks, console).inspect_err(|error| {
        let failure = LaunchFailure {
            node: drover_sys::hostname(),
            stage: "launch the step from srun".to_owned(),
            cause: error.phrase.clone(),
            remedy: error.explanation.clone(),
            errno: 0,
        };
        let _ = claim.relinquish(Some(Exit { code: 1, signal: 0 }), Some(failure));
    })?;
    let code = session.run(claim);
    hooks.after(&claim.signals, console);
    Ok(code)
}

/// Leaves the step to a copy of this process that is tied to no terminal and holds none of its pipes.
fn leave_behind(mut claim: Claim, invocation: Invocation, console: &mut Console) -> Result {
    let (step, parsable, quiet) = (claim.name(), invocation.settings().parsable, invocation.quiet);
    let unable = |error: io::Error| Error::new(format_args!("Unable to leave step {step} running"), error);
    let kept = claim.watcher.descriptor().into_iter().chain([claim.signals.as_fd()]);
    let kept: Vec<_> = kept.map(|descriptor| std::os::fd::AsRawFd::as_raw_fd(&descriptor)).collect();
    drover_sys::children::fork_keeping(&kept, || {
        drover_sys::children::detach()?;
        std::env::set_current_dir(&invocation.parts[0].request.submit_dir)?;
        tend(&mut claim, invocation, &mut Console::new("srun"))
            .map(drop)
            .map_err(|error| io::Error::other(error.phrase))
    })
    .map_err(unable)?;
    if parsable {
        writeln!(console, "{step}");
    } else if !quiet {
        writeln!(console, "Submitted step {step}");
    }
    Ok(())
}
