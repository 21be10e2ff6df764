//! Text for people: colour, sizes, and other people's words made safe to show.

use std::borrow::Cow;
use std::env;
use std::fmt::Display;
use std::io::{self, IsTerminal};

/// Colours text for a terminal, unless `NO_COLOR` is set, and otherwise leaves it as it is.
#[derive(Clone, Copy, Default)]
pub struct Paint(bool);

impl Paint {
    pub fn stdout() -> Self {
        let is_declined = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        Self(io::stdout().is_terminal() && !is_declined && env::var_os("TERM").is_none_or(|term| term != "dumb"))
    }

    pub fn is_on(self) -> bool {
        self.0
    }

    pub fn good(self, text: impl Display) -> String {
        self.with(32, text)
    }

    pub fn warn(self, text: impl Display) -> String {
        self.with(33, text)
    }

    pub fn bad(self, text: impl Display) -> String {
        self.with(31, text)
    }

    pub fn dim(self, text: impl Display) -> String {
        self.with(2, text)
    }

    pub fn bold(self, text: impl Display) -> String {
        self.with(1, text)
    }

    fn with(self, code: u8, text: impl Display) -> String {
        if self.0 { format!("\x1b[{code}m{text}\x1b[0m") } else { text.to_string() }
    }
}

/// Spells out the characters that a terminal would obey, or that would reorder the line.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_command = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_command) {
        return text.into();
    }
    text.chars().map(|c| if is_command(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// Such as `512`, `1.5K` or `300M`.
pub fn size_text(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() / 10) as usize;
    let value = bytes as f64 / 1024f64.powi(power as i32);
    let decimals = usize::from(power > 0 && value < 10.0);
    format!("{value:.decimals$}{}", ["", "K", "M", "G", "T", "P", "E"][power])
}
