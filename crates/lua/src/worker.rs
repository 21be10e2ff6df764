//! The caller's end: it starts the child, keeps its script current, answers its questions and kills it when late.

use std::io::{self, BufReader, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};
use std::{fs, net};

use drover_wire::frame::FrameError;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::messages::{self, Order, Remark, Topic};
use crate::{Level, Log, NAME, Value};

/// Of what one call logs, the rest is dropped.
const MAX_LOG_BYTES: usize = 256 << 10;
/// For an idle child to close the files that its script left open.
const PARTING_TIME: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{script} has no function {function}")]
    Missing { script: String, function: String },
    #[error("{script} was stopped, since {function} had not returned after {seconds} s")]
    TimedOut { script: String, function: String, seconds: u64 },
    #[error("the script was stopped")]
    Stopped,
    #[error("{0}")]
    Failed(String),
    /// The function raised a Lua error.
    #[error("{0}")]
    Raised(String),
    #[error("{0} does not exist")]
    Absent(String),
}

/// What a script's objects and collections stand for. See [`Value::object`].
pub trait Host {
    fn read(&mut self, _object: &str, _field: &str) -> Value {
        Value::NIL
    }

    fn write(&mut self, _object: &str, _key: &[u8], _value: Value) {}

    fn log(&mut self, line: Log);
}

impl Host for Vec<Log> {
    fn log(&mut self, line: Log) {
        self.push(line);
    }
}

#[derive(Debug)]
pub struct Answer {
    pub results: Vec<Value>,
    pub logs: Vec<Log>,
}

impl Answer {
    /// The first result; 0, as in Slurm, if that is no number.
    pub fn code(&self) -> i64 {
        self.results.first().and_then(Value::number).unwrap_or_default() as i64
    }

    /// The second result.
    pub fn text(&self) -> Option<String> {
        self.results.get(1)?.text()
    }
}

/// Ends a worker's calls from another thread, for good.
#[derive(Clone, Default)]
pub struct Stopper(Arc<(AtomicBool, Mutex<Weak<UnixStream>>)>);

impl Stopper {
    pub fn stop(&self) {
        self.0.0.store(true, Ordering::SeqCst);
        if let Some(socket) = self.0.1.lock().unwrap_or_else(PoisonError::into_inner).upgrade() {
            drop(socket.shutdown(net::Shutdown::Both));
        }
    }

    fn is_stopped(&self) -> bool {
        self.0.0.load(Ordering::SeqCst)
    }
}

/// One script. Its globals last from call to call, until the file changes or a call has to be killed.
pub struct Worker {
    script: PathBuf,
    user: Option<(u32, u32)>,
    process: Option<Process>,
    /// Tells the file as it was last tried from any later one.
    seen: Option<[i64; 4]>,
    /// The last text that loaded.
    source: Option<Vec<u8>>,
    flaw: Option<Error>,
    stopper: Stopper,
}

struct Process {
    child: Child,
    socket: Arc<UnixStream>,
    is_loaded: bool,
    is_busy: bool,
}

impl Worker {
    /// It starts its child at the first call, with this uid and gid.
    pub fn new(script: &Path, user: Option<(u32, u32)>) -> Self {
        let stopper = Stopper::default();
        Self { script: script.to_owned(), user, process: None, seen: None, source: None, flaw: None, stopper }
    }

    /// Like `new`, but the child starts now.
    pub fn start(script: &Path, user: Option<(u32, u32)>) -> Result<Self, Error> {
        let mut worker = Self::new(script, user);
        worker.process = Some(worker.spawn()?);
        Ok(worker)
    }

    pub fn is_for(&self, script: &Path, user: Option<(u32, u32)>) -> bool {
        self.script == script && self.user == user
    }

    pub fn stopper(&self) -> Stopper {
        self.stopper.clone()
    }

    /// The last text that loaded.
    pub fn source(&self) -> Option<&Vec<u8>> {
        self.source.as_ref()
    }

    /// Gives a new worker something to use if the file does not load.
    pub fn falling_back_on(self, source: Option<Vec<u8>>) -> Self {
        Self { source, ..self }
    }

    /// Why the file as it is now is not the script in use.
    pub fn flaw(&self) -> Option<&Error> {
        self.flaw.as_ref()
    }

    pub fn call(&mut self, function: &str, arguments: Vec<Value>, patience: Duration) -> Result<Answer, Error> {
        let mut logs = Vec::new();
        let results = self.call_with(&mut logs, function, arguments, patience)?;
        Ok(Answer { results, logs })
    }

    pub fn call_with(
        &mut self,
        host: &mut dyn Host,
        function: &str,
        arguments: Vec<Value>,
        patience: Duration,
    ) -> Result<Vec<Value>, Error> {
        self.load(host, patience)?;
        self.exchange(host, &Order { function: function.to_owned(), arguments, ..Order::default() }, patience)
    }

    /// Loads the file if it has changed. If it is gone or broken, the last text that loaded serves.
    pub fn load(&mut self, host: &mut dyn Host, patience: Duration) -> Result<(), Error> {
        self.process.take_if(|process| !matches!(process.child.try_wait(), Ok(None)));
        let stamp =
            fs::metadata(&self.script).map(|it| [it.ino() as i64, it.size() as i64, it.ctime(), it.ctime_nsec()]);
        let stamp = Some(stamp.unwrap_or_default());
        // With nothing to fall back on, each call tries again: the cause may have been elsewhere.
        if stamp != self.seen || self.source.is_none() {
            self.seen = stamp;
            let source = fs::read(&self.script).map_err(|error| match error.kind() {
                ErrorKind::NotFound => Error::Absent(self.name()),
                _ => Error::Failed(format!("{} cannot be read: {error}", self.name())),
            });
            self.flaw = source.and_then(|source| self.load_text(host, source, patience)).err();
        }
        match (&self.source, &self.flaw) {
            (None, Some(flaw)) => Err(flaw.clone()),
            (Some(source), _) if !self.process.as_ref().is_some_and(|process| process.is_loaded) => {
                self.load_text(host, source.clone(), patience)
            }
            _ => Ok(()),
        }
    }

    fn load_text(&mut self, host: &mut dyn Host, source: Vec<u8>, patience: Duration) -> Result<(), Error> {
        let order = Order { load: self.name(), source, function: "its main chunk".to_owned(), arguments: Vec::new() };
        self.exchange(host, &order, patience).map_err(|error| match error {
            Error::Raised(cause) => Error::Failed(format!("{} cannot be loaded: {cause}", self.name())),
            other => other,
        })?;
        self.process.iter_mut().for_each(|process| process.is_loaded = true);
        self.source = Some(order.source);
        Ok(())
    }

    fn exchange(&mut self, host: &mut dyn Host, order: &Order, patience: Duration) -> Result<Vec<Value>, Error> {
        let mut process = self.process.take().map_or_else(|| self.spawn(), Ok)?;
        if self.stopper.is_stopped() {
            return Err(Error::Stopped);
        }
        let (script, function) = (self.name(), order.function.clone());
        let last = process.converse(host, order, patience).map_err(|error| match error {
            _ if self.stopper.is_stopped() => Error::Stopped,
            FrameError::Io(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                Error::TimedOut { script: script.clone(), function: function.clone(), seconds: patience.as_secs() }
            }
            FrameError::TooLarge { .. } => Error::Failed(format!("{script}: {error}")),
            _ => Error::Failed(format!("the process that runs {script} ended during {function}")),
        })?;
        self.process = Some(process);
        match last.topic() {
            Topic::NoFunction => Err(Error::Missing { script, function }),
            Topic::Raised => Err(Error::Raised(last.values.first().and_then(Value::text).unwrap_or_default())),
            _ => Ok(last.values),
        }
    }

    fn spawn(&self) -> Result<Process, Error> {
        let unable = |error: io::Error| Error::Failed(format!("cannot start a process for {}: {error}", self.name()));
        let (ours, theirs) = UnixStream::pair().map_err(unable)?;
        let mut command = Command::new("/proc/self/exe");
        command.arg0(NAME).stdin(OwnedFd::from(theirs)).process_group(0);
        if let Some((uid, gid)) = self.user {
            command.uid(uid).gid(gid);
        }
        let (child, socket) = (command.spawn().map_err(unable)?, Arc::new(ours));
        *self.stopper.0.1.lock().unwrap_or_else(PoisonError::into_inner) = Arc::downgrade(&socket);
        Ok(Process { child, socket, is_loaded: false, is_busy: false })
    }

    fn name(&self) -> String {
        self.script.display().to_string()
    }
}

impl Process {
    /// Returns the remark that ends the call.
    fn converse(&mut self, host: &mut dyn Host, order: &Order, patience: Duration) -> Result<Remark, FrameError> {
        let (socket, began, mut logged) = (&*self.socket, Instant::now(), 0);
        let mut reader = BufReader::new(socket);
        self.is_busy = true;
        socket.set_write_timeout(Some(patience))?;
        messages::send(socket, order)?;
        loop {
            let left = patience.checked_sub(began.elapsed()).filter(|left| !left.is_zero());
            socket.set_read_timeout(Some(left.ok_or(io::Error::from(ErrorKind::TimedOut))?))?;
            let mut remark: Remark = messages::receive(&mut reader)?;
            let text = |value: &Value| value.text().unwrap_or_default();
            match (remark.topic(), &mut remark.values[..]) {
                (Topic::Read, [object, field]) => messages::send(socket, &host.read(&text(object), &text(field)))?,
                (Topic::Write, [object, key, value]) => {
                    host.write(&text(object), &key.bytes().unwrap_or_default(), std::mem::take(value));
                }
                (Topic::Log, [level, line]) if logged < MAX_LOG_BYTES => {
                    let mut text = text(line);
                    text.truncate(text.floor_char_boundary(MAX_LOG_BYTES - logged));
                    logged += text.len() + size_of::<Log>();
                    host.log(Log { level: Level::numbered(level.number().unwrap_or_default() as i64), text });
                }
                (Topic::Read | Topic::Write | Topic::Log, _) => {}
                (Topic::Returned | Topic::Raised | Topic::NoFunction, _) => {
                    self.is_busy = false;
                    return Ok(remark);
                }
            }
        }
    }

    /// Asks an idle child to end, and says whether it did.
    fn part(&self) -> bool {
        let asked = self.socket.shutdown(net::Shutdown::Write).and(self.socket.set_read_timeout(Some(PARTING_TIME)));
        asked.is_ok() && matches!(io::Read::read(&mut &*self.socket, &mut [0]), Ok(0))
    }
}

impl Drop for Process {
    /// What a script that returned has left running in the background goes on.
    fn drop(&mut self) {
        // It is reaped early only when idle, so a busy one's id is still its own.
        if self.is_busy || (matches!(self.child.try_wait(), Ok(None)) && !self.part()) {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        }
        drop(self.child.kill());
        drop(self.child.wait());
    }
}
