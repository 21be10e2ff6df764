//! Following a job or a step from a poll loop, across restarts of the controller.

use std::collections::VecDeque;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Instant;

use drover_model::{Code, Failure};
use drover_wire::command::{Progress, Watch, progress, reply, request};

use crate::call::{self, Call};
use crate::exchange::{Setback, opening};
use crate::outage::Outage;
use crate::{Client, LONGEST_OUTAGE, Wakeup, locate, say, unexpected_reply};

pub struct Watcher {
    client: Client,
    /// The request that makes the job or step, and once that exists, one that watches it.
    opening: Vec<u8>,
    attends: bool,
    stage: Stage,
    link: Link,
    /// Since when nothing has been heard, while something is expected.
    outage: Option<Outage>,
    /// Since when the request has been unanswered on this connection.
    silence: Outage,
    news: VecDeque<Result<progress::Body, Failure>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Asked,
    Created,
    Granted,
}

enum Link {
    Up(Call),
    RetryAt(Instant),
    Done,
}

impl Client {
    /// Sends an `Allocate` or a `CreateStep`, and follows what it makes.
    pub fn create(&self, body: request::Body) -> Result<Watcher, Failure> {
        let attends = !matches!(&body, request::Body::Allocate(allocate) if allocate.unattended);
        // A job goes on while the controller is away, so its steps wait for as long, unless they are `--immediate`.
        let is_patient = matches!(&body, request::Body::CreateStep(step) if step.immediate_seconds.is_none());
        let mut watcher = Watcher {
            client: if is_patient { self.clone().through_outages() } else { self.clone() },
            opening: opening(body)?,
            attends,
            stage: Stage::Asked,
            link: Link::RetryAt(Instant::now()),
            outage: Some(Outage::begin()),
            silence: Outage::begin(),
            news: VecDeque::new(),
        };
        watcher.advance();
        Ok(watcher)
    }

    /// How a job or a step stands now.
    pub fn look_at(&self, job: u32, step: Option<u32>) -> Result<progress::Body, Failure> {
        match self.call(request::Body::Watch(Watch { job, step, attend: false, once: true }))?.body {
            Some(reply::Body::Progress(Progress { body: Some(body) })) => Ok(body),
            _ => Err(unexpected_reply()),
        }
    }
}

impl Watcher {
    /// When to call [`Self::advance`].
    pub fn wakeup(&self) -> Wakeup<'_> {
        let patience = self.client.patience;
        let mark = (self.stage == Stage::Asked).then_some(self.silence);
        match &self.link {
            Link::Up(call) => call.wakeup().or_at(mark.map(|it| it.next_mark(patience.quiet, patience.silent))),
            Link::RetryAt(time) => Wakeup::at(Some(*time)),
            Link::Done => Wakeup::default(),
        }
    }

    pub fn advance(&mut self) {
        let failure = match self.try_to_advance() {
            Ok(()) => return,
            Err(Setback::Final(failure)) => failure,
            Err(Setback::Away(cause) | Setback::Unready(cause)) => {
                let mut client = self.client.clone();
                if self.stage != Stage::Asked {
                    client.patience.away = LONGEST_OUTAGE;
                }
                // Running tasks do not need the controller, so their user need not hear of it.
                if self.stage == Stage::Granted {
                    client.patience.quiet = LONGEST_OUTAGE;
                }
                match client.bear(self.outage.get_or_insert_with(Outage::begin), &cause) {
                    Ok(pause) => return self.link = Link::RetryAt(Instant::now() + pause),
                    Err(failure) => failure,
                }
            }
        };
        self.news.push_back(Err(failure));
        self.link = Link::Done;
    }

    /// The next thing that the controller has said. Nothing follows a failure.
    pub fn take(&mut self) -> Option<Result<progress::Body, Failure>> {
        self.news.pop_front()
    }

    /// Its connection, while it has one.
    pub fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        if let Link::Up(call) = &self.link { Some(call.socket().as_fd()) } else { None }
    }

    fn try_to_advance(&mut self) -> Result<(), Setback> {
        match &mut self.link {
            Link::Up(call) => call.transfer(),
            Link::RetryAt(time) if *time <= Instant::now() => {
                self.silence = self.silence.renewed();
                let socket = locate::any_daemon(&self.client.directory, call::connect);
                self.link = Link::Up(Call::new(socket.map_err(|error| self.client.unopened(&error))?, &self.opening));
            }
            Link::RetryAt(_) | Link::Done => {}
        }
        while let Link::Up(call) = &mut self.link {
            let Some(reply) = call.take()? else { return Ok(self.mind_silence()?) };
            let Some(reply::Body::Progress(progress)) = reply.body else { return Err(unexpected_reply().into()) };
            (self.outage, self.silence) = (None, Outage::begin());
            if !reply.more {
                self.link = Link::Done;
            }
            match &progress.body {
                Some(progress::Body::Created(created)) => {
                    let watch = Watch { job: created.job, step: created.step, attend: self.attends, once: false };
                    (self.opening, self.stage) = (opening(request::Body::Watch(watch))?, Stage::Created);
                }
                Some(progress::Body::Granted(_)) => self.stage = Stage::Granted,
                _ => {}
            }
            self.news.extend(progress.body.map(Ok));
        }
        Ok(())
    }

    fn mind_silence(&mut self) -> Result<(), Failure> {
        if self.stage != Stage::Asked {
            return Ok(());
        }
        let silent = self.client.patience.silent;
        if self.silence.since.elapsed() >= silent {
            return Err(Code::Other.because(self.client.silence()));
        }
        if self.silence.is_news(self.client.patience.quiet) {
            say(&format!("the controller is slow to answer; waiting up to {silent:?}"));
        }
        Ok(())
    }
}
