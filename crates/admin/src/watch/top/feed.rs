//! The threads that ask the controller, so that keys never wait for it.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use drover_client::{Client, Patience};
use drover_model::{Failure, JobRef};
use drover_wire::inspect::BrowseJobs;
use ratatui::crossterm::event::Event;

use super::overview::{Overview, Queue};
use crate::watch::logs::Source;
use crate::watch::why::Explanation;

/// The pause is this many times as long as the quicker of the last two answers took, so that watching never becomes the
/// controller's main work.
const RESTRAINT: u32 = 10;
const LONGEST_PAUSE: Duration = Duration::from_secs(20);
const OUTPUT_LINES: usize = 200;

#[derive(Clone, PartialEq)]
pub enum Topic {
    Why(JobRef),
    Output(JobRef),
    Findings,
}

#[derive(Clone, PartialEq)]
pub struct Wishes {
    pub query: BrowseJobs,
    pub topic: Option<Topic>,
}

pub enum News {
    Overview(Result<Overview, Failure>),
    Queue(Result<Queue, Failure>),
    Page(Topic, Vec<String>),
    Terminal(Event),
    Stop,
}

/// Its threads end when it is dropped.
pub struct Feed {
    /// No wish changes what is asked about the nodes.
    _overview: Sender<Wishes>,
    others: [Sender<Wishes>; 2],
}

impl Feed {
    pub fn start(client: &Client, interval: Duration, wishes: Wishes, news: &Sender<News>) -> Self {
        // It must not write of its waiting over the screen.
        let silent = Patience::default().silent / 3;
        let client = client.clone().with_patience(Patience { away: Duration::ZERO, silent, quiet: silent });
        let start = |look: fn(&Client, &Wishes) -> Option<News>| {
            let (client, wishes, news, (sender, changes)) =
                (client.clone(), wishes.clone(), news.clone(), mpsc::channel());
            thread::spawn(move || repeat(interval, wishes, &changes, &news, |wishes| look(&client, wishes)));
            sender
        };
        Self {
            _overview: start(|client, _| Some(News::Overview(Overview::take(client)))),
            others: [start(|client, wishes| Some(News::Queue(Queue::take(client, wishes.query.clone())))), start(page)],
        }
    }

    pub fn ask(&self, wishes: Wishes) {
        self.others.iter().for_each(|thread| drop(thread.send(wishes.clone())));
    }
}

fn repeat(
    interval: Duration,
    mut wishes: Wishes,
    changes: &Receiver<Wishes>,
    news: &Sender<News>,
    look: impl Fn(&Wishes) -> Option<News>,
) {
    let (mut pause, mut last_cost) = (interval, Duration::ZERO);
    loop {
        match changes.recv_timeout(pause) {
            Ok(changed) => wishes = changes.try_iter().last().unwrap_or(changed),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        let began = Instant::now();
        if look(&wishes).is_some_and(|item| news.send(item).is_err()) {
            return;
        }
        let cost = began.elapsed();
        pause = (cost.min(std::mem::replace(&mut last_cost, cost)) * RESTRAINT).min(LONGEST_PAUSE).max(interval);
    }
}

fn page(client: &Client, wishes: &Wishes) -> Option<News> {
    let topic = wishes.topic.clone()?;
    let lines = match topic.clone() {
        Topic::Why(job) => Explanation::of(client, &job).map(|mut it| {
            it.add_errors(client, &job);
            it.all_lines()
        }),
        Topic::Output(job) => Source { client, job, errors: false, attempt: None }.excerpt(OUTPUT_LINES),
        Topic::Findings => return None,
    };
    Some(News::Page(topic, lines.unwrap_or_else(|failure| vec![failure.to_string()])))
}
