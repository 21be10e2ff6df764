//! A command's end of the stream to one node of a step.

use std::collections::VecDeque;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use drover_model::{Code, Failure};
use drover_wire::channel::{Channel, RESUME_SECONDS};
use drover_wire::command::request;
use drover_wire::frame::FrameError;
use drover_wire::stream::frame::Body;
use drover_wire::stream::open::Purpose;
use drover_wire::stream::{Open, Resume};

use crate::call::{self, Call};
use crate::exchange::{Setback, opening, unreadable};
use crate::outage::Outage;
use crate::{Client, LONGEST_OUTAGE, Wakeup, locate};

/// How long a node may take to accept a stream, unless the user says otherwise.
pub const NODE_PATIENCE: Duration = Duration::from_secs(10);

pub enum Heard {
    Frame(Body),
    /// The node has been silent for a while, and will be given up after this long in all.
    Silence(Duration),
    /// The node is alive, and has waited a while for the controller, for this reason.
    Unready(String),
    /// The stream is over before its last frame. The node was silent if the code is `Unreachable`.
    Lost(Failure),
}

pub struct NodeStream {
    client: Client,
    node: String,
    opening: Vec<u8>,
    /// What takes up a launch again, until it has become `opening`.
    resume: Option<Open>,
    can_resume: bool,
    link: Link,
    channel: Channel,
    /// These three matter while it is not open.
    outage: Outage,
    patience: Duration,
    cause: String,
    /// Since when the node has said that it waits for the controller.
    unready: Option<Outage>,
    heard: VecDeque<Heard>,
}

enum Link {
    RetryAt(Instant),
    Opening(Call),
    Open(UnixStream),
    Closed,
}

impl Client {
    /// Begins to open a stream. Frames may be sent at once, and go out when the node has accepted it.
    pub fn open_stream(&self, open: Open, patience: Duration) -> Result<NodeStream, Failure> {
        let resume = match &open.purpose {
            Some(Purpose::Launch(launch)) => Some(Open {
                node: open.node.clone(),
                address: open.address.clone(),
                purpose: Some(Purpose::Resume(Resume { token: launch.token.clone() })),
                ..open
            }),
            _ => None,
        };
        let mut stream = NodeStream {
            client: self.clone(),
            node: open.node.clone(),
            opening: opening(request::Body::Stream(open))?,
            can_resume: resume.is_some(),
            resume,
            link: Link::RetryAt(Instant::now()),
            channel: Channel::default(),
            outage: Outage::begin(),
            patience,
            cause: "it has said nothing".to_owned(),
            unready: None,
            heard: VecDeque::new(),
        };
        stream.advance();
        Ok(stream)
    }
}

impl NodeStream {
    pub fn node(&self) -> &str {
        &self.node
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.link, Link::Closed) && self.heard.is_empty()
    }

    pub fn close(&mut self) {
        self.link = Link::Closed;
    }

    /// Queues a frame. Input must fit in [`Self::room`].
    pub fn send(&mut self, body: Body) {
        if !matches!(self.link, Link::Closed)
            && let Err(error) = self.channel.send(body)
        {
            self.lose(Code::TooLarge.because(error.to_string()));
        }
    }

    pub fn room(&self) -> usize {
        self.channel.room()
    }

    /// Lets the node send this much more output.
    pub fn consume(&mut self, bytes: usize) {
        self.channel.consume(bytes);
    }

    /// When to call [`Self::advance`]. Unless it `listens`, an open stream is only written to.
    pub fn wakeup(&self, listens: bool) -> Wakeup<'_> {
        let mark = Some(self.outage.next_mark(self.client.patience.quiet, self.patience));
        match &self.link {
            _ if !self.heard.is_empty() => Wakeup::at(Some(Instant::now())),
            Link::RetryAt(time) => Wakeup::at(Some(*time)).or_at(mark),
            Link::Opening(call) => call.wakeup().or_at(mark),
            Link::Open(socket) => Wakeup::on(socket.as_fd(), listens, self.channel.wants_to_write()),
            Link::Closed => Wakeup::default(),
        }
    }

    pub fn advance(&mut self) {
        match self.try_to_advance() {
            Ok(()) => {}
            Err(Setback::Final(failure)) => self.lose(failure),
            Err(Setback::Unready(cause)) if self.resume.is_some() => self.await_controller(cause),
            Err(Setback::Away(cause) | Setback::Unready(cause)) => self.retry(cause),
        }
        if matches!(self.link, Link::RetryAt(_) | Link::Opening(_)) {
            if self.outage.since.elapsed() >= self.patience {
                self.lose(unreachable(format!("no answer in {:?} ({})", self.patience, self.cause)));
            } else if self.outage.is_news(self.client.patience.quiet) {
                self.heard.push_back(Heard::Silence(self.patience));
            }
        }
    }

    pub fn take(&mut self) -> Option<Heard> {
        self.heard.pop_front()
    }

    fn try_to_advance(&mut self) -> Result<(), Setback> {
        match &mut self.link {
            Link::RetryAt(time) if *time <= Instant::now() => {
                let directory = &self.client.directory;
                let direct = call::connect(&directory.socket(&self.node));
                let socket = direct.or_else(|_| locate::any_daemon(directory, call::connect));
                self.link = Link::Opening(Call::new(socket.map_err(|it| self.client.unopened(&it))?, &self.opening));
                Ok(())
            }
            Link::Opening(call) => {
                call.transfer();
                if call.take()?.is_some()
                    && let Link::Opening(call) = std::mem::replace(&mut self.link, Link::Closed)
                {
                    let (socket, rest) = call.into_parts();
                    self.channel.feed(&rest);
                    self.link = Link::Open(socket);
                    return self.exchange(Ok(()));
                }
                Ok(())
            }
            Link::Open(socket) => {
                let read = self.channel.fill(&*socket);
                self.exchange(read)
            }
            Link::RetryAt(_) | Link::Closed => Ok(()),
        }
    }

    /// Takes the frames that have been `read`, and writes those that wait.
    fn exchange(&mut self, read: Result<(), FrameError>) -> Result<(), Setback> {
        let mut is_over = false;
        while let Some(body) = self.channel.take().map_err(|error| unreadable(&error, None))? {
            is_over |= matches!(body, Body::Finished(_) | Body::Usage(_));
            self.heard.push_back(Heard::Frame(body));
        }
        if let Link::Open(socket) = &self.link {
            // A node that has hung up may have left frames behind, so only reading decides that the stream is broken.
            let _ = self.channel.flush(socket);
        }
        if is_over {
            self.close();
            return Ok(());
        }
        read.map_err(|error| Setback::Away(error.to_string()))
    }

    /// A launch waits for as long as its node answers. If the controller gives that node up, it ends the step.
    fn await_controller(&mut self, cause: String) {
        let unready = self.unready.get_or_insert_with(Outage::begin);
        if unready.since.elapsed() >= LONGEST_OUTAGE {
            return self.lose(unreachable(cause));
        }
        if unready.is_news(self.client.patience.quiet) {
            self.heard.push_back(Heard::Unready(cause.clone()));
        }
        self.link = Link::RetryAt(Instant::now() + unready.pause());
        (self.outage, self.cause) = (self.outage.renewed(), cause);
    }

    fn retry(&mut self, cause: String) {
        if matches!(self.link, Link::Open(_)) {
            if !self.can_resume {
                return self.lose(unreachable(cause));
            }
            match self.resume.take().map(|open| opening(request::Body::Stream(open))) {
                Some(Ok(opening)) => self.opening = opening,
                Some(Err(failure)) => return self.lose(failure),
                None => {}
            }
            self.channel.reconnect();
            (self.outage, self.patience) = (Outage::begin(), Duration::from_secs(RESUME_SECONDS));
        }
        self.cause = cause;
        self.link = Link::RetryAt(Instant::now() + self.outage.pause());
    }

    fn lose(&mut self, failure: Failure) {
        self.heard.push_back(Heard::Lost(failure));
        self.close();
    }
}

fn unreachable(cause: String) -> Failure {
    Failure { phrase: "Unable to contact the node".to_owned(), ..Code::Unreachable.because(cause) }
}
