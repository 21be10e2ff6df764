//! `sbcast`: copies a file to a job's nodes.

pub(crate) mod libraries;
mod transfer;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use drover_client::{Client, NODE_PATIENCE};
use drover_getopt::{Opt, Order, Table};
use drover_model::{Job, JobRef, TaskPlace};
pub use transfer::Transfer;

use crate::common::{Console, Error, Result, enclosing_job, job_id, read_options, run};
use crate::running_step::{self, Place};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Key {
    Job,
    Nodes,
    Force,
    Preserve,
    Libraries,
    Exclude,
    Timeout,
    Verbose,
}

const NO_TREE: &str = "the file goes straight to every node";

pub const TABLE: Table<Key> = Table {
    command: "sbcast",
    operands: "SOURCE DESTINATION",
    about: "Copies a file to every node of a job. It appears on each whole or not at all.",
    order: Order::Permute,
    sections: &[(
        "Options",
        &[
            Opt::value(Key::Job, "jobid", "JOB[.STEP]", "the job or step, if not the enclosing job").short('j'),
            Opt::value(Key::Nodes, "nodelist", "NODES", "only these of its nodes").short('w'),
            Opt::flag(Key::Force, "force", "replace a file that is there").short('f').env(&["SBCAST_FORCE"]),
            Opt::flag(Key::Preserve, "preserve", "keep the file's times").short('p').env(&["SBCAST_PRESERVE"]),
            Opt::flag(Key::Libraries, "send-libs", "copy a program's libraries to DESTINATION_libs")
                .optionally_taking("yes|no")
                .env(&["SBCAST_SEND_LIBS"]),
            Opt::value(Key::Exclude, "exclude", "FOLDERS", "libraries not to copy, or NONE").env(&["SBCAST_EXCLUDE"]),
            Opt::value(Key::Timeout, "timeout", "SECONDS", "how long a node may take")
                .short('t')
                .env(&["SBCAST_TIMEOUT"]),
            Opt::flag(Key::Verbose, "verbose", "name each file as it is sent").short('v'),
            Opt::ignored("compress", "the file is sent as it is")
                .optionally_taking("TYPE")
                .short('C')
                .env(&["SBCAST_COMPRESS"]),
            Opt::ignored("size", "the size of blocks is fixed").taking("SIZE").short('s').env(&["SBCAST_SIZE"]),
            Opt::ignored("treewidth", NO_TREE)
                .taking("N")
                .short('F')
                .aliases(&["fanout"])
                .env(&["SBCAST_FANOUT", "SBCAST_TREE_WIDTH"]),
            Opt::refused("no-allocation", "files are copied only within a job").short('Z'),
            Opt::HELP.short('h'),
            Opt::USAGE,
            Opt::VERSION,
        ],
    )],
};

pub fn main(words: Vec<OsString>) -> ExitCode {
    run("sbcast", |console| broadcast(words, console))
}

fn broadcast(words: Vec<OsString>, console: &mut Console) -> Result {
    let (choices, operands) = read_options(&TABLE, words, console)?;
    let option = |wanted| choices.iter().rfind(|(key, _)| *key == wanted).map(|(_, given)| given.text().into_owned());
    let [source, destination] = &operands[..] else {
        let phrase = format!("Need two file names, have {} names", operands.len());
        return Err(Error::new(phrase, "write sbcast SOURCE DESTINATION"));
    };
    let needed = "Need a job id to run this command.  Run from within a Slurm job or use the --jobid option.";
    let named: JobRef = option(Key::Job).or_else(enclosing_job).ok_or_else(|| Error::new(needed, ""))?.parse()?;
    let patience = option(Key::Timeout).map(|text| match text.parse::<u32>() {
        Ok(seconds @ 1..) => Ok(Duration::from_secs(seconds.into())),
        _ => Err(Error::new(format_args!("Invalid --timeout {text:?}"), "write whole seconds")),
    });
    let sends_libraries = match option(Key::Libraries).map(|text| text.to_ascii_lowercase()).as_deref() {
        None | Some("no" | "n" | "0") => false,
        Some("" | "yes" | "y" | "1") => true,
        Some(other) => return Err(Error::new(format_args!("Invalid --send-libs {other:?}"), "write yes or no")),
    };

    let client = Client::find()?;
    let job = job_id(&client, &named)?;
    let nodes = match (option(Key::Nodes), named.step) {
        (None, Some(step)) => {
            let granted = running_step::find(&client, job, step)?;
            drover_hostlist::fold(running_step::places(&granted).iter().map(Place::name))
        }
        (nodes, _) => nodes.unwrap_or_default(),
    };
    let mut transfer = Transfer {
        client: &client,
        job,
        nodes,
        force: option(Key::Force).is_some(),
        preserve_times: option(Key::Preserve).is_some(),
        make_folder: false,
        patience: patience.transpose()?.unwrap_or(NODE_PATIENCE),
    };
    let (source, pattern) = (Path::new(source), absolute(source.as_ref(), destination.as_ref())?);
    let verbose = option(Key::Verbose).is_some();
    let mut copy = |transfer: &Transfer, file: &Path, pattern: &str| {
        if verbose {
            console.note(format_args!("copying {} to {pattern}", file.display()));
        }
        transfer.copy(file, |place| fill(pattern, place, named.step.unwrap_or(0)), console)
    };
    copy(&transfer, source, &pattern)?;
    if sends_libraries {
        transfer.make_folder = true;
        let excluded = option(Key::Exclude).unwrap_or_else(|| libraries::USUAL_FOLDERS.to_owned());
        for library in libraries::needed_by(source, &excluded)? {
            copy(
                &transfer,
                &library,
                &format!("{pattern}_libs/{}", library.file_name().unwrap_or_default().display()),
            )?;
        }
    }
    Ok(())
}

/// A destination that ends in `/` is a folder, in which the file keeps its name.
fn absolute(source: &Path, destination: &Path) -> Result<String> {
    let invalid = |why: String| Error::new(format_args!("Invalid destination {destination:?}"), why);
    let mut path = std::path::absolute(destination).map_err(|error| invalid(error.to_string()))?;
    if destination.as_os_str().as_encoded_bytes().ends_with(b"/") {
        path.push(source.file_name().unwrap_or_default());
    }
    path.into_os_string().into_string().map_err(|_| invalid("it is not UTF-8".to_owned()))
}

/// The path on one node, with the letters of a file name pattern filled in.
pub fn fill(pattern: &str, place: &Place, step: u32) -> PathBuf {
    let (request, status) =
        (place.part.request.clone().unwrap_or_default(), place.part.status.clone().unwrap_or_default());
    let node_id = place.tasks.first().copied().unwrap_or(0);
    Job { request: request.into(), status }
        .fill(pattern, &TaskPlace { step, node: Some(place.name()), node_id, task: 0 })
        .into()
}
