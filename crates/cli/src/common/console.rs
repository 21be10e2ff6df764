//! A command's standard output and standard error.

use std::fmt::{self, Display};
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use super::{Error, Result};

const BUFFER_BYTES: usize = 64 << 10;

/// Buffers standard output. `write!` and `writeln!` on it cannot fail: [`run`] reports the first failure at the end.
pub struct Console {
    command: &'static str,
    buffer: Vec<u8>,
    failure: Option<io::Error>,
    /// Warnings, if the user is not at standard error.
    kept: Option<Vec<String>>,
    is_muted: bool,
}

/// Runs a command's body, prints its error if it has one, and gives the exit code.
pub fn run(command: &'static str, body: impl FnOnce(&mut Console) -> Result) -> ExitCode {
    let mut console = Console::new(command);
    let result = body(&mut console);
    console.flush();
    // A reader that has seen enough, such as `head`, is no failure.
    let lost = console.failure.take().filter(|failure| failure.kind() != ErrorKind::BrokenPipe);
    let lost = lost.map(|failure| Error::new("cannot write to standard output", failure));
    let errors: Vec<Error> = result.err().into_iter().chain(lost).collect();
    errors.iter().for_each(|error| console.report(error));
    errors.iter().map(|error| error.code).find(|code| *code != 0).map_or(ExitCode::SUCCESS, ExitCode::from)
}

impl Console {
    pub fn new(command: &'static str) -> Self {
        Self { command, buffer: Vec::new(), failure: None, kept: None, is_muted: false }
    }

    /// One whose warnings are kept for [`Self::take_warnings`].
    pub fn keeping(command: &'static str) -> Self {
        Self { kept: Some(Vec::new()), ..Self::new(command) }
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        self.kept.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// While it is muted, what is written for standard output is dropped.
    pub fn mute(&mut self, is_muted: bool) {
        self.flush();
        self.is_muted = is_muted;
    }

    pub fn command(&self) -> &'static str {
        self.command
    }

    pub fn put(&mut self, bytes: impl AsRef<[u8]>) {
        self.buffer.extend_from_slice(bytes.as_ref());
        self.flush_if_full();
    }

    pub fn write_fmt(&mut self, text: fmt::Arguments<'_>) {
        // Writing to a vector cannot fail.
        let _ = self.buffer.write_fmt(text);
        self.flush_if_full();
    }

    pub fn flush(&mut self) {
        if !self.buffer.is_empty() && self.failure.is_none() && !self.is_muted {
            super::progress::wipe();
            let mut stdout = io::stdout().lock();
            self.failure = stdout.write_all(&self.buffer).and_then(|()| stdout.flush()).err();
        }
        self.buffer.clear();
    }

    /// Nothing more can be written, so a command that repeats should stop.
    pub fn is_closed(&self) -> bool {
        self.failure.is_some()
    }

    /// Writes `NAME: TEXT` on standard error.
    pub fn note(&mut self, text: impl Display) {
        self.put_on_stderr(&format!("{}: {text}\n", self.command));
    }

    /// Writes `NAME: warning: TEXT` on standard error.
    pub fn warn(&mut self, text: impl Display) {
        match &mut self.kept {
            Some(kept) => kept.push(text.to_string()),
            None => self.note(format_args!("warning: {text}")),
        }
    }

    /// Prints an error that does not stop the command.
    pub fn report(&mut self, error: &Error) {
        let text = error.to_text(self.command);
        if error.is_answer() {
            self.put(text);
            self.flush();
        } else {
            self.put_on_stderr(&text);
        }
    }

    pub fn put_on_stderr(&mut self, text: &str) {
        self.flush();
        super::progress::wipe();
        // There is nowhere to report that standard error is closed.
        let _ = io::stderr().write_all(text.as_bytes());
    }

    /// What has been written and not yet flushed.
    #[cfg(test)]
    pub fn into_text(self) -> String {
        String::from_utf8_lossy(&self.buffer).into_owned()
    }

    fn flush_if_full(&mut self) {
        if self.buffer.len() >= BUFFER_BYTES {
            self.flush();
        }
    }
}
