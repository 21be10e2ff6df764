//! The calls that `control` puts to a site's burst buffer back end. Each runs on a thread of its own.

mod datawarp;
mod files;
mod lua;
mod survey;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use drover_config::Config;
use drover_control::BufferCall;
use drover_model::{BufferAnswer, BufferKind, BufferStep, BufferSurvey, Identity, Job, JobId};
use drover_sys::site_program::Stopper;
use drover_sys::users::{self, User};
use tokio::sync::{Semaphore, oneshot};
use tokio::task::JoinHandle;

pub use self::files::Files;
use crate::owner::Input;
use crate::payloads;
use crate::shared::{Shared, lock};

/// Transfers have a lane of their own, so that they hold up no mount and no teardown. The rest of a lane wait.
const TRANSFERS_AT_ONCE: usize = 256;
const OTHER_STEPS_AT_ONCE: usize = 64;

pub enum Fault {
    /// In the back end's own words, where it had any.
    Failed(String),
    TimedOut,
}

pub trait BackEnd {
    fn survey(&self, call: &Call) -> Result<BufferSurvey, Fault>;

    /// The job has no id yet.
    fn validate(&self, call: &Call, job: &Job, files: &Files) -> Result<(), Fault>;

    /// Does the step at which the job's buffer stands.
    fn step(&self, call: &Call, job: &Job, files: &Files) -> Result<BufferAnswer, Fault>;

    fn status(&self, call: &Call, asker: &Identity, arguments: Vec<String>) -> Result<String, Fault>;
}

/// burst_buffer/directory does all its work on agents, and is never asked here.
pub fn back_end(kind: BufferKind) -> &'static dyn BackEnd {
    if kind == BufferKind::Lua { &lua::Lua } else { &datawarp::DataWarp }
}

/// What every call needs.
pub struct Call {
    pub config: Arc<Config>,
    /// SlurmUser, if that is not the controller's own user.
    pub user: Option<User>,
    deadline: Instant,
    leash: Arc<Leash>,
}

/// Lets another thread kill whatever a call has started.
struct Leash {
    program: Stopper,
    /// Whether it has been pulled, and the script to stop.
    script: Mutex<(bool, drover_lua::Stopper)>,
}

/// Pulls the leash when its task ends or is dropped, as the controller stops.
struct Handle(Arc<Leash>);

impl Drop for Handle {
    fn drop(&mut self) {
        let mut script = lock(&self.0.script);
        script.0 = true;
        script.1.stop();
        self.0.program.stop();
    }
}

impl Call {
    fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }
}

impl Fault {
    /// `limit` names the timeout.
    pub fn words(self, limit: &str) -> String {
        match self {
            Self::Failed(cause) => cause,
            Self::TimedOut => format!("it timed out after {limit}"),
        }
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

/// Does `work` for up to `seconds`. When `stopped` comes, it kills that, and still returns only once it is gone.
pub async fn perform<T: Send + 'static>(
    shared: &Shared,
    seconds: u32,
    stopped: impl Future,
    work: impl FnOnce(&Call) -> Result<T, Fault> + Send + 'static,
) -> Result<T, Fault> {
    let (config, deadline) = (shared.view().config().clone(), Instant::now() + Duration::from_secs(seconds.into()));
    let leash = Arc::new(Leash { program: Stopper::new()?, script: Mutex::default() });
    let (handle, (done, mut result)) = (Handle(leash.clone()), oneshot::channel());
    std::thread::Builder::new().name("buffer".to_owned()).spawn(move || {
        let user = config.slurm_user.as_deref().filter(|_| users::own_uid() == 0).and_then(users::by_name);
        drop(done.send(work(&Call { config, user: user.filter(|user| user.uid != 0), deadline, leash })));
    })?;
    let result = tokio::select! {
        result = &mut result => result,
        _ = stopped => {
            drop(handle);
            result.await
        }
    };
    result.unwrap_or_else(|_| Err(Fault::Failed("the controller could not finish the call".to_owned())))
}

struct Running {
    serial: u64,
    /// Dropping it kills the call.
    keep: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

pub struct BufferCalls {
    running: HashMap<JobId, Running>,
    transfers: Arc<Semaphore>,
    others: Arc<Semaphore>,
    survey: Option<JoinHandle<()>>,
}

impl Default for BufferCalls {
    fn default() -> Self {
        let [transfers, others] = [TRANSFERS_AT_ONCE, OTHER_STEPS_AT_ONCE].map(|turns| Semaphore::new(turns).into());
        Self { running: HashMap::new(), transfers, others, survey: None }
    }
}

impl BufferCalls {
    pub fn make(&mut self, shared: &Arc<Shared>, call: BufferCall) {
        match call {
            BufferCall::Step { job, seconds } => self.step(shared.clone(), job, seconds),
            BufferCall::Survey => {
                let (shared, config) = (shared.clone(), shared.view().config().buffers.clone());
                let earlier = self.survey.replace(tokio::spawn(async move {
                    let work = move |call: &Call| back_end(config.kind).survey(call);
                    let survey = perform(&shared, config.other_timeout, std::future::pending::<()>(), work).await;
                    shared.tell(Input::BuffersSurveyed(survey.map_err(|fault| fault.words("OtherTimeout")))).await;
                }));
                earlier.iter().for_each(JoinHandle::abort);
            }
        }
    }

    fn step(&mut self, shared: Arc<Shared>, job: Arc<Job>, seconds: u32) {
        let (id, serial) = (job.id(), job.buffer().map_or(0, |buffer| buffer.serial));
        let is_transfer = matches!(job.buffer_step(), Some(BufferStep::DataIn | BufferStep::DataOut));
        let lane = if is_transfer { &self.transfers } else { &self.others }.clone();
        let earlier = self.running.remove(&id).map(|Running { keep, task, .. }| (drop(keep), task).1);
        let (began, (keep, mut stopped)) = (Instant::now(), oneshot::channel());
        let task = tokio::spawn(async move {
            if let Some(earlier) = earlier {
                drop(earlier.await);
            }
            let _turn = tokio::select! { biased; _ = &mut stopped => return, turn = lane.acquire() => turn };
            let seconds = seconds.saturating_sub(began.elapsed().as_secs() as u32);
            let mut is_stopped = false;
            let result = run_step(&shared, job, seconds, async { is_stopped = stopped.await.is_err() }).await;
            let answer = result.unwrap_or_else(|fault| match fault {
                Fault::Failed(cause) => BufferAnswer { failure: Some(cause), ..BufferAnswer::default() },
                Fault::TimedOut => BufferAnswer { timed_out: true, ..BufferAnswer::default() },
            });
            if !is_stopped {
                shared.tell(Input::BufferAnswered(BufferAnswer { job: id, serial, ..answer })).await;
            }
        });
        self.running.insert(id, Running { serial, keep, task });
    }

    pub fn note_answer(&mut self, answer: &BufferAnswer) {
        if self.running.get(&answer.job).is_some_and(|running| running.serial == answer.serial) {
            self.running.remove(&answer.job);
        }
    }
}

async fn run_step(shared: &Shared, job: Arc<Job>, seconds: u32, stopped: impl Future) -> Result<BufferAnswer, Fault> {
    if seconds == 0 {
        return Err(Fault::TimedOut);
    }
    let payload = match job.has_script() {
        true => payloads::fetch(shared, &job.request.payload_id).await.map_err(|it| Fault::Failed(it.to_string()))?,
        false => Default::default(),
    };
    let dir = shared.dir.clone();
    let work = move |call: &Call| {
        let files = Files::write(&dir, &format!("job.{}", job.id()), call, &job, &payload.script)?;
        let answer = back_end(job.buffer_kind()).step(call, &job, &files);
        if job.buffer_step() >= Some(BufferStep::Teardown) {
            files.remove();
        }
        answer
    };
    perform(shared, seconds, stopped, work).await
}
