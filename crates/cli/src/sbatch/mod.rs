//! `sbatch`: submits a script.

mod directives;
mod edition;
mod foreign;
mod lookalikes;
mod options;
mod recall;
mod script;
mod submission;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::process::ExitCode;

use drover_client::{Client, unexpected_reply};
use drover_wire::command::{reply, request};
pub use options::TABLE;
pub use recall::recall;
pub use script::check as check_script;
pub(crate) use submission::Submission;
use submission::refusal;

use crate::common::{Clock, Console, Error, Result, check_clusters, run, with_chosen_code};
use crate::filters::Filters;
use crate::job_options::{Caller, forecast};

pub fn main(words: Vec<OsString>) -> ExitCode {
    run("sbatch", |console| {
        let clock = Clock::local();
        let caller = Caller::new(words, &clock);
        match submit(caller, console).map_err(with_chosen_code)? {
            Some((client, id)) => wait(client, id),
            None => Ok(()),
        }
    })
}

/// Returns the job to wait for, if `--wait` was given.
fn submit(caller: Caller, console: &mut Console) -> Result<Option<(Client, u32)>> {
    let clock = caller.clock;
    let client = Client::find();
    let mut filters = Filters::of_found(&client)?;
    let Submission { submit, settings, clusters, quiet } = Submission::read(caller, &mut filters, console)?;
    let (test_only, components) = (submit.test_only, submit.components.len() + 1);
    let refused = |failure| refusal(test_only, failure);
    let client = client.map_err(refused)?;
    let cluster = clusters.map(|wanted| check_clusters(&client, &wanted)).transpose()?;
    let Some(reply::Body::Submitted(job)) = client.call(request::Body::Submit(submit)).map_err(refused)?.body else {
        return Err(refused(unexpected_reply()));
    };
    if test_only {
        console.note(forecast(&job, clock));
        return Ok(None);
    }
    match (settings.parsable, cluster) {
        _ if quiet => {}
        (true, None) => writeln!(console, "{}", job.id),
        (true, Some(cluster)) => writeln!(console, "{};{cluster}", job.id),
        (false, None) => writeln!(console, "Submitted batch job {}", job.id),
        (false, Some(cluster)) => writeln!(console, "Submitted batch job {} on cluster {cluster}", job.id),
    }
    console.flush();
    filters.announce(job.id, components, None, console);
    Ok(settings.wait.then_some((client, job.id)))
}

fn wait(client: Client, id: u32) -> Result {
    let client = client.through_outages();
    let lost = |failure| with_chosen_code(Error::during(format_args!("Cannot learn how job {id} ended"), failure));
    match client.call(request::Body::Wait(id)).map_err(lost)?.body {
        Some(reply::Body::Exit(exit)) if exit.is_success() => Ok(()),
        Some(reply::Body::Exit(exit)) => Err(Error::exit(u8::try_from(exit.code).unwrap_or(1).max(1))),
        _ => Err(lost(unexpected_reply())),
    }
}
