//! What is known and what is chosen, and how keys change that.

use std::ops::ControlFlow;

use drover_model::{Job, JobRef};
use drover_wire::inspect::BrowseJobs;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::widgets::TableState;

use super::feed::{News, Topic, Wishes};
use super::overview::{Overview, Queue};

/// Jobs are asked for this many at a time, as the cursor nears the last.
pub const BATCH: u32 = 200;
const MAX_JOBS: u32 = 10_000;

/// A text that is open beneath the queue.
pub struct Page {
    pub topic: Topic,
    /// Absent until the first answer.
    pub lines: Option<Vec<String>>,
    /// From its start, or for output from its end.
    pub scroll: usize,
}

pub struct State {
    pub overview: Overview,
    pub queue: Queue,
    pub query: BrowseJobs,
    pub table: TableState,
    pub page: Option<Page>,
    pub is_typing: bool,
    /// Why what is shown is old.
    pub trouble: Option<String>,
    /// How many jobs the screen last had room for.
    pub rows: usize,
}

impl State {
    pub fn new(overview: Overview, queue: Queue) -> Self {
        let (query, table) = (queue.query.clone(), TableState::default());
        Self { overview, queue, query, table, page: None, is_typing: false, trouble: None, rows: 1 }
    }

    pub fn wishes(&self) -> Wishes {
        Wishes { query: self.query.clone(), topic: self.page.as_ref().map(|page| page.topic.clone()) }
    }

    pub fn position(&self) -> usize {
        self.table.selected().unwrap_or(0).min(self.queue.jobs.len().saturating_sub(1))
    }

    fn chosen(&self) -> Option<&Job> {
        self.queue.jobs.get(self.position())
    }

    pub fn learn(&mut self, news: News) {
        match news {
            News::Overview(Ok(overview)) => self.overview = overview,
            News::Queue(Ok(queue)) => self.show(queue),
            News::Overview(Err(failure)) | News::Queue(Err(failure)) => self.trouble = Some(failure.to_string()),
            News::Page(topic, lines) => {
                if let Some(page) = self.page.as_mut().filter(|page| page.topic == topic) {
                    page.lines = Some(lines);
                }
            }
            News::Terminal(_) | News::Stop => {}
        }
    }

    /// The cursor stays on its job, wherever that has moved.
    fn show(&mut self, queue: Queue) {
        let is_same_list = BrowseJobs { count: queue.query.count, ..self.queue.query.clone() } == queue.query;
        let moved = self.chosen().and_then(|chosen| queue.jobs.iter().position(|job| job.id() == chosen.id()));
        match (is_same_list, self.table.selected()) {
            (false, _) => self.table = TableState::default(),
            (true, Some(1..)) => self.table.select(moved.or(self.table.selected())),
            (true, _) => {}
        }
        (self.queue, self.trouble) = (queue, None);
    }

    pub fn press(&mut self, key: KeyEvent) -> ControlFlow<()> {
        let rows = self.rows as isize;
        match key.code {
            KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => return ControlFlow::Break(()),
            KeyCode::Char(_) if key.modifiers.contains(KeyModifiers::CONTROL) => {}
            KeyCode::Char(letter) if self.is_typing => self.query.search.push(letter),
            KeyCode::Backspace if self.is_typing => drop(self.query.search.pop()),
            KeyCode::Enter if self.is_typing => self.is_typing = false,
            KeyCode::Esc if self.page.is_some() => self.page = None,
            KeyCode::Esc => (self.query.search, self.is_typing) = (String::new(), false),
            KeyCode::Char('q') => return ControlFlow::Break(()),
            KeyCode::Char('/') => (self.is_typing, self.page) = (true, None),
            KeyCode::Char('m') => self.query.own ^= true,
            KeyCode::Char('f') => self.query.finished ^= true,
            KeyCode::Enter | KeyCode::Char('w') => self.open(self.chosen().map(JobRef::exactly).map(Topic::Why)),
            KeyCode::Char('l') => self.open(self.chosen().map(JobRef::exactly).map(Topic::Output)),
            KeyCode::Char('d') => self.open(Some(Topic::Findings)),
            KeyCode::Up | KeyCode::Char('k') => self.step(-1),
            KeyCode::Down | KeyCode::Char('j') => self.step(1),
            KeyCode::PageUp => self.turn(-rows),
            KeyCode::PageDown | KeyCode::Char(' ') => self.turn(rows),
            KeyCode::Home | KeyCode::Char('g') => self.step(isize::MIN),
            KeyCode::End | KeyCode::Char('G') => self.step(isize::MAX),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    /// The key that opened a page closes it.
    fn open(&mut self, topic: Option<Topic>) {
        let open = self.page.take().map(|page| page.topic);
        self.page =
            topic.filter(|topic| open.as_ref() != Some(topic)).map(|topic| Page { topic, lines: None, scroll: 0 });
    }

    /// An open page follows the cursor.
    fn step(&mut self, rows: isize) {
        let last = self.queue.jobs.len().saturating_sub(1);
        let position = self.position().saturating_add_signed(rows).min(last);
        self.table.select(Some(position));
        if self.queue.is_partial() && position + self.rows >= last {
            self.query.count = (self.queue.query.count + BATCH).min(MAX_JOBS);
        }
        let topic = match (self.page.as_ref().map(|page| &page.topic), self.chosen().map(JobRef::exactly)) {
            (Some(Topic::Why(open)), Some(job)) if *open != job => Topic::Why(job),
            (Some(Topic::Output(open)), Some(job)) if *open != job => Topic::Output(job),
            _ => return,
        };
        self.open(Some(topic));
    }

    fn turn(&mut self, rows: isize) {
        match &mut self.page {
            Some(page) => {
                let rows = if matches!(page.topic, Topic::Output(_)) { -rows } else { rows };
                page.scroll = page.scroll.saturating_add_signed(rows);
            }
            None => self.step(rows),
        }
    }
}
