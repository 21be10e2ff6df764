//! `swait`: waits until a job's steps have ended.

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Duration;

use drover_client::Client;
use drover_getopt::{Opt, Order, Table};
use drover_model::JobRef;
use drover_wire::command::request;

use crate::common::{Console, Error, Result, enclosing_job, job_id, read_options, run};

#[derive(Clone, Copy)]
pub enum Key {
    Timeout,
    Quiet,
    Verbose,
}

pub const TABLE: Table<Key> = Table {
    command: "swait",
    operands: "[JOB[_TASK][.STEP]]",
    about: "Waits until no step of a job runs or waits to run, such as those of srun --async.",
    order: Order::Permute,
    sections: &[(
        "Options",
        &[
            Opt::value(Key::Timeout, "timeout", "SECONDS", "give up with exit code 1 after this long; 0 is never"),
            Opt::flag(Key::Quiet, "quiet", "print only errors").short('Q'),
            Opt::flag(Key::Verbose, "verbose", "say what it waits for").short('v'),
            Opt::HELP.short('h'),
            Opt::USAGE,
            Opt::VERSION,
        ],
    )],
};

pub fn main(words: Vec<OsString>) -> ExitCode {
    run("swait", |console| wait(words, console))
}

fn wait(words: Vec<OsString>, console: &mut Console) -> Result {
    let (choices, operands) = read_options(&TABLE, words, console)?;
    let (mut seconds, mut quiet, mut verbose) = (0u32, false, false);
    for (key, given) in choices {
        match key {
            Key::Timeout => {
                let invalid =
                    |_| Error::new(format_args!("Invalid --timeout {:?}", given.text()), "write whole seconds");
                seconds = given.text().parse().map_err(invalid)?;
            }
            Key::Quiet => quiet = true,
            Key::Verbose => verbose = true,
        }
    }
    if quiet && verbose {
        return Err(Error::new("don't specify both --verbose (-v) and --quiet (-Q)", ""));
    }
    let named: JobRef = match &operands[..] {
        [] => enclosing_job()
            .ok_or_else(|| Error::new("No job id given", "name a job, or run swait inside one"))?
            .parse()?,
        [job] => job.to_string_lossy().parse()?,
        _ => return Err(Error::new("Too many arguments", "swait waits for one job")),
    };
    let client = Client::find()?.through_outages();
    let target = JobRef { step: named.step, ..JobRef::whole(job_id(&client, &named)?) };
    if verbose {
        console.note(format_args!("waiting for the steps of job {named}"));
    }
    let (sender, receiver) = mpsc::channel();
    let call = move || client.call(request::Body::WaitForSteps(target)).map(drop);
    let reply = if seconds == 0 {
        call()
    } else {
        std::thread::Builder::new()
            .spawn(move || drop(sender.send(call())))
            .map_err(|it| Error::new("Unable to wait", it))?;
        receiver.recv_timeout(Duration::from_secs(seconds.into())).map_err(|_| {
            let remedy = format!("`squeue -s -j {}` lists the steps that remain", named.id);
            Error::new(format_args!("timed out after {seconds} seconds"), remedy)
        })?
    };
    reply.map_err(|failure| Error::during(format_args!("Unable to wait for job {named}"), failure))
}
