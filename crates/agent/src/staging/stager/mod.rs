//! The process that does one step for a buffer. It keeps its agent's rights only to make or remove the empty folder.

mod copy;
mod folder;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::thread;

use anyhow::{Context, bail};
use drover_model::{BufferAnswer, BufferStep, Identity};
use drover_sys::spawn::Credentials;
use drover_sys::users;
use drover_wire::buffers::{Stage, StageNews, stage_news};
use drover_wire::frame;

/// What the executable is called when it is to be a stager.
pub const NAME: &str = "drover-stager";
const MAX_FAILURE_BYTES: usize = 16 << 10;

/// Reads a `Stage` from standard input, and writes `StageNews`.
pub fn main() -> ExitCode {
    let Ok(stage) = frame::read::<Stage>(&mut io::stdin(), frame::MAX_BYTES) else { return ExitCode::FAILURE };
    let failure = perform(&stage).err().map(|error| {
        let text = format!("{error:#}");
        text[..text.floor_char_boundary(MAX_FAILURE_BYTES)].to_owned()
    });
    tell(stage_news::Body::Answer(BufferAnswer { failure, ..BufferAnswer::default() }));
    ExitCode::SUCCESS
}

fn perform(stage: &Stage) -> anyhow::Result<()> {
    let (owner, path) = (stage.owner.as_ref().context("the order names no user")?, Path::new(&stage.path));
    let step = BufferStep::try_from(stage.step).context("this release does not know the step")?;
    if matches!(step, BufferStep::Setup | BufferStep::Create) {
        return folder::make(path, owner);
    }
    let user = credentials(owner)?;
    let become_user = || user.assume().with_context(|| format!("cannot become user {}", owner.uid));
    if matches!(step, BufferStep::Teardown | BufferStep::Destroy) {
        end_with_agent()?;
        return folder::remove(path, become_user);
    }
    become_user()?;
    end_with_agent()?;
    let report = |progress| tell(stage_news::Body::Progress(progress));
    match step {
        BufferStep::DataIn => check_open(stage).and_then(|()| copy::all(stage, report)),
        BufferStep::DataOut => copy::all(stage, report),
        BufferStep::PreRun => check_open(stage),
        _ => bail!("burst_buffer/directory has no step {}", step.name()),
    }
}

fn check_open(stage: &Stage) -> anyhow::Result<()> {
    stage.variables.iter().filter_map(|entry| entry.split_once('=')).try_for_each(|(_, path)| {
        let remedy = "a pool's Path must be on storage that all nodes share, and the buffer open to the job's owner";
        std::fs::read_dir(path).map(drop).with_context(|| format!("{remedy}; this node cannot open {path}"))
    })
}

/// As a job has them.
pub(crate) fn credentials(owner: &Identity) -> io::Result<Credentials> {
    let known = users::by_uid(owner.uid).map(|user| users::groups_of(&user.name, user.gid));
    Ok(Credentials::new(owner.uid, owner.gid, known.as_ref().unwrap_or(&owner.groups))?)
}

/// The agent holds standard input open for as long as it lives.
fn end_with_agent() -> io::Result<()> {
    let watch = || {
        drop(io::copy(&mut io::stdin(), &mut io::sink()));
        std::process::exit(1)
    };
    thread::Builder::new().spawn(watch).map(drop::<thread::JoinHandle<()>>)
}

/// An agent that does not hear it has gone, and its successor is given the step again.
fn tell(news: stage_news::Body) {
    let (mut bytes, mut output) = (Vec::new(), io::stdout());
    if frame::append(&mut bytes, &StageNews { body: Some(news) }).is_ok() {
        drop(output.write_all(&bytes).and_then(|()| output.flush()));
    }
}
