//! How far long work has come, on a terminal's last line. Anywhere else it shows nothing.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use drover_model::text::time::format_short_duration;

use super::{printable, size_text};

/// Work that ends within this time shows nothing.
const REDRAW: Duration = Duration::from_millis(100);
const BAR_WIDTH: usize = 24;
const WIPE: &str = "\r\x1b[K";

static IS_DRAWN: AtomicBool = AtomicBool::new(false);

/// The line goes when this is dropped, and makes way for whatever a `Console` writes.
pub struct Progress {
    label: String,
    done: u64,
    total: Option<u64>,
    counts_bytes: bool,
    began: Instant,
    /// Absent if standard error is no terminal.
    next_draw: Option<Instant>,
}

impl Progress {
    pub fn new(label: impl Into<String>, total: Option<u64>) -> Self {
        let is_shown = io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        let began = Instant::now();
        let next_draw = is_shown.then(|| began + REDRAW);
        Self { label: label.into(), done: 0, total, counts_bytes: false, began, next_draw }
    }

    pub fn bytes(label: impl Into<String>, total: Option<u64>) -> Self {
        let mut progress = Self::new(label, total);
        progress.counts_bytes = true;
        progress
    }

    pub fn add(&mut self, more: u64) {
        self.set(self.done.saturating_add(more));
    }

    pub fn set(&mut self, done: u64) {
        self.done = done;
        if self.next_draw.is_some_and(|due| due <= Instant::now()) {
            self.draw();
        }
    }

    /// Shows at once, since what follows may take long without a word.
    pub fn relabel(&mut self, label: impl Into<String>) {
        self.label = label.into();
        if self.next_draw.is_some() {
            self.draw();
        }
    }

    /// Does `work`, which cannot say how far it is, while another thread keeps asking `measure`.
    pub fn during<T>(mut self, measure: impl Fn() -> u64 + Send, work: impl FnOnce() -> T) -> T {
        if self.next_draw.is_none() {
            return work();
        }
        std::thread::scope(|scope| {
            let (_working, ended) = std::sync::mpsc::channel::<()>();
            scope.spawn(move || {
                while ended.recv_timeout(REDRAW) == Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
                    self.set(measure());
                }
            });
            work()
        })
    }

    fn draw(&mut self) {
        let columns = rustix::termios::tcgetwinsize(io::stderr()).map_or(0, |size| usize::from(size.ws_col));
        let line = self.line(self.began.elapsed());
        // A line that wraps could not be wiped.
        let line: String = line.chars().take(if columns == 0 { 79 } else { columns - 1 }).collect();
        let _ = io::stderr().write_all(format!("{WIPE}{line}").as_bytes());
        IS_DRAWN.store(true, Ordering::Relaxed);
        self.next_draw = Some(Instant::now() + REDRAW);
    }

    fn line(&self, spent: Duration) -> String {
        let amount = |count: u64| if self.counts_bytes { size_text(count) } else { count.to_string() };
        let label = printable(&self.label);
        let Some(total) = self.total.filter(|total| *total > 0) else {
            let done = if self.done == 0 { String::new() } else { format!("  {}", amount(self.done)) };
            return format!("{label}{done}  {}", format_short_duration(spent.as_secs() as i64));
        };
        let part = (self.done as f64 / total as f64).min(1.0);
        let bar = "#".repeat((part * BAR_WIDTH as f64) as usize);
        let left = (part > 0.0 && spent.as_secs() >= 1).then(|| spent.as_secs_f64() * (1.0 - part) / part);
        let left = left.map(|left| format!(", {} left", format_short_duration(left.ceil() as i64))).unwrap_or_default();
        let (percent, done, total) = ((part * 100.0) as u32, amount(self.done), amount(total));
        format!("{label}  [{bar:-<BAR_WIDTH$}] {percent:3}%  {done} of {total}{left}")
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        wipe();
    }
}

pub(super) fn wipe() {
    if IS_DRAWN.swap(false, Ordering::Relaxed) {
        let _ = io::stderr().write_all(WIPE.as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_says_how_far_and_how_long() {
        for (mut progress, done, seconds, expected) in [
            (Progress::new("jobs", Some(8)), 2, 10, "jobs  [######------------------]  25%  2 of 8, 0:30 left"),
            (Progress::new("jobs", Some(8)), 9, 0, "jobs  [########################] 100%  9 of 8"),
            (Progress::bytes("a\x1bb", None), 3 << 20, 61, "a\\u{1b}b  3.0M  1:01"),
            (Progress::new("waiting", Some(0)), 0, 2, "waiting  0:02"),
        ] {
            progress.done = done;
            assert_eq!(progress.line(Duration::from_secs(seconds)), expected);
        }
    }
}
