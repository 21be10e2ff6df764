//! The steps of burst_buffer/directory. Each is done by a `stager`, a process that ends with its agent.
//!
//! Nothing is stored here. Every step is safe to repeat, and the controller orders it again when a node connects.

pub mod stager;

use std::collections::HashMap;
use std::io;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use drover_model::{BufferAnswer, BufferStep, JobId};
use drover_wire::agent::report;
use drover_wire::buffers::{OUT_OF_TOUCH_SECONDS, Stage, StageNews, stage_news};
use drover_wire::frame;
use prost::Message as _;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::sync::mpsc::Sender;
use tokio::sync::{Semaphore, oneshot};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::agent::Message;

/// The rest wait their turn. Copies hold up no other step.
const COPIES_AT_ONCE: usize = 8;
const OTHER_STEPS_AT_ONCE: usize = 16;
/// An answer is kept for this long, for an order that is repeated because it crossed it.
const ANSWER_LIFETIME: Duration = Duration::from_secs(300);
/// A process that is stuck in a file system outlives KILL.
const PATIENCE_AFTER_KILL: Duration = Duration::from_secs(5);
const MAX_NEWS_BYTES: usize = 64 << 10;

struct Task {
    serial: u64,
    /// Dropping it kills the stager.
    keep: Option<oneshot::Sender<()>>,
    done: JoinHandle<()>,
    answer: Option<(BufferAnswer, Instant)>,
}

pub struct Staging {
    tasks: HashMap<JobId, Task>,
    copies: Arc<Semaphore>,
    others: Arc<Semaphore>,
    last_in_touch: Instant,
    inbox: Sender<Message>,
}

impl Staging {
    pub fn new(inbox: Sender<Message>) -> Self {
        let [copies, others] = [COPIES_AT_ONCE, OTHER_STEPS_AT_ONCE].map(|turns| Semaphore::new(turns).into());
        Self { tasks: HashMap::new(), copies, others, last_in_touch: Instant::now(), inbox }
    }

    /// Returns the answer, if the step has been done already.
    pub fn begin(&mut self, stage: Stage) -> Option<report::Body> {
        let is_current =
            |task: &&Task| task.serial > stage.serial || task.serial == stage.serial && task.keep.is_some();
        if let Some(task) = self.tasks.get(&stage.job).filter(is_current) {
            return task.answer.clone().map(|(answer, _)| report::Body::Staged(answer));
        }
        let (job, serial, inbox) = (stage.job, stage.serial, self.inbox.clone());
        let earlier = self.tasks.remove(&job).map(|task| task.done);
        let is_copy = !stage.copies.is_empty() && matches!(stage.step(), BufferStep::DataIn | BufferStep::DataOut);
        let (lane, (keep, stopped)) = (if is_copy { &self.copies } else { &self.others }.clone(), oneshot::channel());
        let done = tokio::spawn(async move {
            if let Some(earlier) = earlier {
                drop(earlier.await);
            }
            let mut child = None;
            let work = timeout(Duration::from_secs(stage.seconds.into()), attend(&stage, &lane, &mut child, &inbox));
            let outcome = tokio::select! { biased; _ = stopped => None, outcome = work => Some(outcome) };
            if let Some(child) = &mut child {
                drop(timeout(PATIENCE_AFTER_KILL, child.kill()).await);
            }
            let answer = match outcome {
                None => return,
                Some(Ok(Ok(answer))) => answer,
                Some(Ok(Err(error))) => BufferAnswer {
                    failure: Some(format!("the process that stages failed: {error}")),
                    ..Default::default()
                },
                Some(Err(_)) => BufferAnswer { timed_out: true, ..Default::default() },
            };
            drop(inbox.send(Message::Staging(report::Body::Staged(BufferAnswer { job, serial, ..answer }))).await);
        });
        self.tasks.insert(job, Task { serial, keep: Some(keep), done, answer: None });
        None
    }

    pub fn remember(&mut self, news: &report::Body) {
        if let report::Body::Staged(answer) = news
            && let Some(task) = self.tasks.get_mut(&answer.job).filter(|task| task.serial == answer.serial)
        {
            task.answer = Some((answer.clone(), Instant::now()));
        }
    }

    /// Stops all work once the controller has been away for so long that it may give the work to another node.
    pub fn tidy(&mut self, is_in_touch: bool) {
        if is_in_touch {
            self.last_in_touch = Instant::now();
        } else if self.last_in_touch.elapsed().as_secs() >= OUT_OF_TOUCH_SECONDS.unsigned_abs() {
            self.tasks.values_mut().filter(|task| task.answer.is_none()).for_each(|task| task.keep = None);
        }
        self.tasks.retain(|_, task| match &task.answer {
            Some((_, since)) => since.elapsed() < ANSWER_LIFETIME,
            None => task.keep.is_some() || !task.done.is_finished(),
        });
    }

    pub fn is_idle(&self) -> bool {
        self.tasks.is_empty()
    }
}

/// Starts a stager, leaving it in `slot` for the caller to end, and passes on its progress until it answers.
async fn attend(
    stage: &Stage,
    lane: &Semaphore,
    slot: &mut Option<Child>,
    inbox: &Sender<Message>,
) -> io::Result<BufferAnswer> {
    let _turn = lane.acquire().await;
    let mut command = Command::new("/proc/self/exe");
    command.arg0(stager::NAME).env_clear().current_dir("/").kill_on_drop(true);
    let child = slot.insert(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?);
    let (input, output) = child.stdin.as_mut().zip(child.stdout.as_mut()).ok_or(io::ErrorKind::BrokenPipe)?;
    let mut order = Vec::new();
    frame::append(&mut order, stage).map_err(io::Error::other)?;
    input.write_all(&order).await?;
    loop {
        let header = output.read_u32().await.map_err(|_| io::Error::other("it was killed"))?;
        let mut body = vec![0; frame::body_size(header.to_be_bytes(), MAX_NEWS_BYTES).map_err(io::Error::other)?];
        output.read_exact(&mut body).await?;
        match StageNews::decode(&body[..])?.body {
            Some(stage_news::Body::Answer(answer)) => return Ok(answer),
            Some(stage_news::Body::Progress(it)) => drop(inbox.try_send(Message::Staging(report::Body::Copying(it)))),
            None => {}
        }
    }
}
