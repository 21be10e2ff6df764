//! `drover top`: the cluster and its queue in a terminal, live.

mod feed;
mod overview;
mod screen;
mod state;

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use drover_cli::common::{Console, Paint};
use drover_client::Client;
use drover_wire::inspect::BrowseJobs;
use nix::sys::signal::{SigSet, Signal};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event};
use serde_json::Value;

use self::feed::{Feed, News};
use self::overview::{Overview, Queue};
use self::state::State;

#[derive(Args)]
pub struct Watching {
    /// Only the jobs whose id, name, user, account, partition or state has each of these words
    #[arg(value_name = "WORD")]
    search: Vec<String>,
    /// Only your own jobs
    #[arg(long)]
    me: bool,
    /// Between two looks; a large cluster is asked less often
    #[arg(short = 'd', long, value_name = "SECONDS", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    interval: u16,
}

/// With no terminal to draw on, it prints one look.
pub fn watch(client: &Client, asked: &Watching, as_json: bool, console: &mut Console) -> Result<Value> {
    let query = BrowseJobs { search: asked.search.join(" "), count: state::BATCH, own: asked.me, finished: false };
    let (overview, queue) = (Overview::take(client)?, Queue::take(client, query)?);
    if as_json {
        return Ok(overview.document(&queue));
    }
    let mut state = State::new(overview, queue);
    if !io::stdout().is_terminal()
        || !io::stdin().is_terminal()
        || std::env::var_os("TERM").is_some_and(|it| it == "dumb")
    {
        screen::as_text(&mut state).iter().for_each(|line| writeln!(console, "{line}"));
        return Ok(Value::Null);
    }
    let (sender, news) = mpsc::channel();
    hear_signals(sender.clone())?;
    let feed = Feed::start(client, Duration::from_secs(asked.interval.into()), state.wishes(), &sender);
    let mut terminal = ratatui::try_init().context("cannot take the terminal over")?;
    thread::spawn(move || while event::read().is_ok_and(|event| sender.send(News::Terminal(event)).is_ok()) {});
    let result = converse(&mut terminal, &mut state, &feed, &news);
    // A terminal that has hung up cannot be restored, or told so.
    if terminal.show_cursor().and_then(|()| ratatui::try_restore()).is_err() {
        std::mem::forget(terminal);
    }
    result.map(|()| Value::Null)
}

fn converse(terminal: &mut DefaultTerminal, state: &mut State, feed: &Feed, news: &mpsc::Receiver<News>) -> Result<()> {
    let has_colour = Paint::stdout().is_on();
    loop {
        terminal.draw(|frame| screen::draw(frame.buffer_mut(), state, has_colour))?;
        let before = state.wishes();
        for item in news.recv().into_iter().chain(news.try_iter()) {
            match item {
                News::Stop => return Ok(()),
                News::Terminal(Event::Key(key)) if state.press(key).is_break() => return Ok(()),
                news => state.learn(news),
            }
        }
        if state.wishes() != before {
            feed.ask(state.wishes());
        }
    }
}

/// Call it before any other thread starts, so that the terminal is restored however this ends.
fn hear_signals(sender: Sender<News>) -> Result<()> {
    let signals = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP]);
    signals.thread_block()?;
    thread::spawn(move || signals.wait().map(|_| drop(sender.send(News::Stop))));
    Ok(())
}
