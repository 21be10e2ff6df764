//! The process that reads a part of one file as a user, and the agent's end of it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::process::{ExitCode, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use drover_wire::frame;
use drover_wire::inspect::{Answer, MAX_CHUNK_BYTES, OutputChunk, ReadFile, answer};
use prost::Message;
use rustix::fs::{Mode, OFlags};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::staging::stager::credentials;

/// What the executable is called when it is to be a reader.
pub const NAME: &str = "drover-reader";
const PATIENCE: Duration = Duration::from_secs(10);

/// Reads a `ReadFile` from standard input, and writes an `Answer`.
pub fn main() -> ExitCode {
    let Ok(asked) = frame::read::<ReadFile>(&mut io::stdin(), frame::MAX_BYTES) else { return ExitCode::FAILURE };
    let body = read(&asked).map_or_else(|error| answer::Body::Failure(format!("{error:#}")), answer::Body::File);
    let (bytes, mut output) = (Answer { serial: 0, body: Some(body) }.encode_to_vec(), io::stdout());
    output.write_all(&bytes).and_then(|()| output.flush()).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn read(asked: &ReadFile) -> anyhow::Result<OutputChunk> {
    let reader = asked.reader.as_ref().context("the question names no user")?;
    credentials(reader)?.assume().with_context(|| format!("cannot become user {}", reader.uid))?;
    let facts = match fs::metadata(&asked.path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Ok(OutputChunk { is_missing: true, ..OutputChunk::default() });
        }
        facts => facts?,
    };
    // To open a FIFO or a device could block, or take what was meant for another reader.
    ensure!(facts.is_file(), "it is not a regular file, so nothing that was written there is kept");
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let mut file = File::from(rustix::fs::open(&asked.path, flags, Mode::empty()).map_err(io::Error::from)?);
    let (size, most) = (file.metadata()?.len(), u64::from(asked.max_bytes.min(MAX_CHUNK_BYTES)));
    let offset = asked.offset.unwrap_or(size.saturating_sub(most)).min(size);
    file.seek(SeekFrom::Start(offset))?;
    let mut data = Vec::new();
    file.take(most.min(size - offset)).read_to_end(&mut data)?;
    Ok(OutputChunk { offset, data, size, ..OutputChunk::default() })
}

pub(super) async fn ask(asked: &ReadFile, turns: Arc<Semaphore>) -> answer::Body {
    let mut started = None;
    let heard = timeout(PATIENCE, async {
        let turn = turns.acquire_owned().await;
        let mut command = Command::new("/proc/self/exe");
        command.arg0(NAME).env_clear().current_dir("/").kill_on_drop(true);
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        converse(&mut started.insert((child, turn)).0, asked).await
    })
    .await;
    if let Some((mut child, turn)) = started {
        tokio::spawn(async move { drop((child.kill().await, turn)) });
    }
    match heard {
        Ok(Ok(body)) => body,
        Ok(Err(error)) => answer::Body::Failure(format!("the process that reads it failed: {error}")),
        Err(_) => answer::Body::Failure(format!("no answer in {PATIENCE:?}; check its file server")),
    }
}

async fn converse(child: &mut Child, asked: &ReadFile) -> io::Result<answer::Body> {
    let (input, output) = child.stdin.as_mut().zip(child.stdout.as_mut()).ok_or(ErrorKind::BrokenPipe)?;
    let (mut question, mut heard) = (Vec::new(), Vec::new());
    frame::append(&mut question, asked).map_err(io::Error::other)?;
    input.write_all(&question).await?;
    output.take(2 * u64::from(MAX_CHUNK_BYTES)).read_to_end(&mut heard).await?;
    Answer::decode(&heard[..])?.body.ok_or_else(|| io::Error::other("it was killed"))
}
