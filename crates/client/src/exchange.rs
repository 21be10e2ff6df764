//! One request and its replies, tried again while the controller is away.

use std::cell::LazyCell;
use std::fmt::Display;
use std::io::{self, BufReader, ErrorKind};
use std::time::{Duration, Instant};
use std::{env, thread};

use drover_model::{Code, Failure, RELEASE};
use drover_wire::Hello;
use drover_wire::channel::AWAITS_CONTROLLER;
use drover_wire::command::{Bearer, Reply, Request, reply, request};
use drover_wire::frame::{self, FrameError};
use drover_wire::novelties::{self, Kind};
use prost::bytes::Bytes;
use prost::{DecodeError, Message};
use rustix::rand::{GetRandomFlags, getrandom};

use crate::connection::Connection;
use crate::outage::Outage;
use crate::{Client, LONGEST_OUTAGE, locate, say};

const KEY_BYTES: usize = 16;
/// Enough for most answers. Each page of a buffer costs a fault, so only a listing gets the large one.
const FIRST_READ_BYTES: usize = 1 << 10;
const READ_BYTES: usize = 64 << 10;

/// Whoever takes the replies to a request.
pub trait Receiver {
    fn take(&mut self, reply: Reply) -> Result<(), Failure>;

    /// Returns true if it has taken, as it is, a reply that is not the last.
    fn take_encoded(&mut self, _reply: &Bytes) -> Result<bool, DecodeError> {
        Ok(false)
    }

    /// Forgets the replies so far, since they are about to come again. False if they cannot be taken back.
    fn start_over(&mut self) -> bool;
}

struct Gatherer<T, F>(T, F);

impl<T: Default, F: FnMut(&mut T, Reply) -> Result<(), Failure>> Receiver for Gatherer<T, F> {
    fn take(&mut self, reply: Reply) -> Result<(), Failure> {
        self.1(&mut self.0, reply)
    }

    fn start_over(&mut self) -> bool {
        self.0 = T::default();
        true
    }
}

pub enum Setback {
    /// Worth another try. It holds the cause.
    Away(String),
    /// The same, from a node that is alive and waits for the controller.
    Unready(String),
    Final(Failure),
}

impl From<Failure> for Setback {
    fn from(failure: Failure) -> Self {
        match failure.code() {
            Code::Unreachable if failure.phrase == AWAITS_CONTROLLER => Self::Unready(failure.detail),
            Code::Unreachable => Self::Away(failure.detail),
            _ => Self::Final(failure),
        }
    }
}

impl Client {
    /// Folds the replies into a value, which starts afresh if they are cut off.
    pub(crate) fn gather<T: Default>(
        &self,
        body: request::Body,
        add: impl FnMut(&mut T, Reply) -> Result<(), Failure>,
    ) -> Result<T, Failure> {
        let mut gatherer = Gatherer(T::default(), add);
        self.exchange(body, &mut gatherer).map(|()| gatherer.0)
    }

    pub(crate) fn exchange(&self, body: request::Body, receiver: &mut dyn Receiver) -> Result<(), Failure> {
        let is_wait = matches!(body, request::Body::Wait(_) | request::Body::WaitForSteps(_))
            || matches!(&body, request::Body::ListChanges(query) if query.wait_seconds > 0);
        let opening = opening_as(self.deputy.as_ref().map(|deputy| deputy.bearer.clone()), body)?;
        let mut outage = None;
        loop {
            let began = Instant::now();
            let cause = match self.attempt(&opening, is_wait, receiver) {
                Ok(()) => return Ok(()),
                Err(Setback::Final(failure)) => return Err(failure),
                Err(Setback::Away(cause) | Setback::Unready(cause)) => cause,
            };
            if !receiver.start_over() {
                return Err(Code::Unreachable.because(format!("the listing is incomplete: {cause}. Ask again")));
            }
            if !is_wait && self.is_down_on_purpose() {
                return Err(self.given_up("`drover down` has stopped this machine's daemons"));
            }
            // A wait may outlast any number of restarts.
            if is_wait && began.elapsed() > self.patience.quiet * 2 {
                outage = None;
            }
            thread::sleep(self.bear(outage.get_or_insert_with(Outage::begin), &cause)?);
        }
    }

    /// The hello of one daemon of this machine, if it answers.
    pub fn greet(&self, daemon: &str) -> Option<Hello> {
        let patience = crate::Patience { silent: self.patience.quiet, ..self.patience };
        let spare = (daemon == "controller").then(|| self.directory.spare_socket());
        let mut sockets = [self.directory.socket(daemon)].into_iter().chain(spare);
        let (mut connection, mut bytes) = (sockets.find_map(|path| Connection::to(&path, patience).ok())?, Vec::new());
        frame::append(&mut bytes, &Hello::ours()).ok()?;
        connection.send(&bytes).ok()?;
        frame::read(&mut connection, Hello::MAX_BYTES).ok()
    }

    /// How long to pause before trying the controller again, unless it has been away too long.
    pub(crate) fn bear(&self, outage: &mut Outage, cause: &str) -> Result<Duration, Failure> {
        if outage.since.elapsed() >= self.patience.away {
            return Err(self.given_up(cause));
        }
        if outage.is_news(self.patience.quiet) {
            say(&format!("the controller is away ({cause}); trying for up to {:?}", self.patience.away));
        }
        Ok(outage.pause())
    }

    /// A moment's grace covers `drover down; drover up`. A job's commands keep all their patience, since it runs on.
    fn is_down_on_purpose(&self) -> bool {
        let age = || self.directory.down_note().metadata().ok()?.modified().ok()?.elapsed().ok();
        self.patience.away < LONGEST_OUTAGE
            && env::var_os("SLURM_JOB_ID").is_none()
            && age().is_some_and(|age| age >= self.patience.quiet / 2)
            && locate::sockets(&self.directory).next().is_none()
    }

    /// It advises `drover up` only if that has something to start here.
    fn given_up(&self, cause: &str) -> Failure {
        let directory = &self.directory;
        let mut own = [directory.socket("controller"), directory.spare_socket()].into_iter();
        let is_all_up = match directory.authority().is_dir() {
            true => own.any(|socket| Connection::to(&socket, self.patience).is_ok()),
            false => Connection::open(directory, self.patience).is_ok(),
        };
        let remedy = format!(". `drover up --dir {}` starts what is not running", directory.root().display());
        Code::Unreachable.because(format!("{cause}{}", if is_all_up { "" } else { &remedy }))
    }

    fn attempt(&self, opening: &[u8], is_wait: bool, receiver: &mut dyn Receiver) -> Result<(), Setback> {
        let spare =
            self.is_direct.then(|| Connection::to(&self.directory.spare_socket(), self.patience).ok()).flatten();
        let mut connection = spare
            .map_or_else(|| Connection::open(&self.directory, self.patience), Ok)
            .map_err(|error| self.unopened(&error))?;
        // A daemon that refuses a request may hang up before the end of it, and its reason is still there to read.
        if let Err(error) = connection.send(opening)
            && error.kind() == ErrorKind::TimedOut
        {
            return Err(self.broken(error.into(), None));
        }
        let mut reader = BufReader::with_capacity(FIRST_READ_BYTES, connection);
        let hello: Hello = frame::read(&mut reader, Hello::MAX_BYTES).map_err(|error| self.broken(error, None))?;
        hello.shared_protocol()?;
        if is_wait {
            reader.get_ref().lift_deadline().map_err(|error| self.broken(error.into(), None))?;
        }
        let broken = |error| self.broken(error, Some(&hello));
        let first = frame::read_raw(&mut reader, frame::MAX_BYTES);
        let mut rest = LazyCell::new(|| BufReader::with_capacity(READ_BYTES, reader));
        let later = std::iter::repeat_with(|| frame::read_raw(&mut *rest, frame::MAX_BYTES));
        for encoded in std::iter::once(first).chain(later) {
            let encoded = Bytes::from(encoded.map_err(broken)?);
            if receiver.take_encoded(&encoded).map_err(|error| broken(error.into()))? {
                continue;
            }
            let mut reply = Reply::decode(&encoded[..]).map_err(|error| broken(error.into()))?;
            self.deputy.iter().for_each(|deputy| deputy.keep_remarks(&mut reply));
            let reply = checked(reply, &hello)?;
            let more = reply.more;
            receiver.take(reply).map_err(Setback::Final)?;
            if !more {
                break;
            }
        }
        Ok(())
    }

    pub(crate) fn unopened(&self, error: &io::Error) -> Setback {
        let (root, run) = (self.directory.root().display(), self.directory.run());
        let detail = match error.kind() {
            ErrorKind::PermissionDenied => {
                format!("cannot use the sockets in {}: {error}. Ask the cluster's owner for access", run.display())
            }
            ErrorKind::NotFound | ErrorKind::NotADirectory if !run.is_dir() => {
                format!("there is no cluster in {root}. Start one with `drover up --dir {root}`")
            }
            _ => return Setback::Away(format!("nothing answers in {}: {error}", run.display())),
        };
        Setback::Final(Code::Unreachable.because(detail))
    }

    fn broken(&self, error: FrameError, peer: Option<&Hello>) -> Setback {
        match error {
            FrameError::Io(error) if error.kind() == ErrorKind::TimedOut => {
                Setback::Final(Code::Unreachable.because(self.silence()))
            }
            FrameError::Closed | FrameError::Truncated | FrameError::Io(_) => Setback::Away(error.to_string()),
            FrameError::TooLarge { .. } | FrameError::Malformed(_) => unreadable(&error, peer),
        }
    }

    pub(crate) fn silence(&self) -> String {
        format!(
            "no answer came in {:?}, though the request may yet be carried out. The logs are beside {}",
            self.patience.silent,
            self.directory.log_file("controller").display()
        )
    }
}

/// Prints the warnings in `reply`, and turns a refusal into an error.
pub fn checked(mut reply: Reply, peer: &Hello) -> Result<Reply, Setback> {
    let label = if matches!(reply.body, Some(reply::Body::Failure(_))) { "error: " } else { "" };
    reply.notes.drain(..).for_each(|note| say(&format!("{label}{note}")));
    reply.warnings.drain(..).for_each(|warning| say(&format!("warning: {warning}")));
    match reply.body {
        // A node that refuses a stream knows only its own release.
        Some(reply::Body::Failure(failure))
            if failure.code() == Code::Protocol && !failure.detail.contains(RELEASE) =>
        {
            Err(Failure { detail: format!("{} (this command is Drover {RELEASE})", failure.detail), ..failure }.into())
        }
        Some(reply::Body::Failure(failure)) => Err(failure.into()),
        None => Err(unreadable(&"it is of a kind that is not known", Some(peer))),
        Some(_) => Ok(reply),
    }
}

/// Bytes that nobody else will choose or guess.
pub fn random_key() -> Result<Vec<u8>, Failure> {
    let mut key = vec![0; KEY_BYTES];
    getrandom(&mut key[..], GetRandomFlags::empty())
        .map_err(|error| Code::Other.because(format!("the kernel gives no random numbers: {error}")))?;
    Ok(key)
}

/// The hello and the request, for one write.
pub fn opening(body: request::Body) -> Result<Vec<u8>, Failure> {
    opening_as(None, body)
}

fn opening_as(bearer: Option<Bearer>, body: request::Body) -> Result<Vec<u8>, Failure> {
    let mut request = Request { key: random_key()?, needs: Vec::new(), bearer, body: Some(body) };
    // So that an older daemon refuses by name what it would drop or misread.
    request.needs = novelties::needs(Kind::Request, &request.encode_to_vec());
    let mut bytes = Vec::new();
    frame::append(&mut bytes, &Hello::ours())
        .and_then(|()| frame::append(&mut bytes, &request))
        .map_err(|error| Code::TooLarge.because(format!("{error}; make the script or the environment smaller")))?;
    Ok(bytes)
}

pub fn unreadable(cause: &dyn Display, peer: Option<&Hello>) -> Setback {
    let sender = peer.map_or("the daemon".to_owned(), |hello| format!("Drover {}", hello.release.escape_debug()));
    let detail = format!("Drover {RELEASE} cannot read an answer from {sender}: {cause}. Upgrade the older one");
    Setback::Final(Code::Protocol.because(detail))
}
