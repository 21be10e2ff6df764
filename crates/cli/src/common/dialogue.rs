//! Commands that are read from standard input, a line each.

use std::io::{self, BufRead, IsTerminal, Read};

use super::{Console, Error, Result};

const MAX_LINE_BYTES: u64 = 1 << 20;

/// The next line of standard input, or `None` at its end.
pub fn read_line() -> Result<Option<String>> {
    let mut line = Vec::new();
    let read = io::stdin().lock().take(MAX_LINE_BYTES).read_until(b'\n', &mut line);
    match read.map_err(|cause| Error::new("cannot read standard input", cause))? as u64 {
        0 => Ok(None),
        MAX_LINE_BYTES => Err(Error::new("input line too long", "give one command a line, under 1 MiB")),
        _ => Ok(Some(String::from_utf8_lossy(&line).into_owned())),
    }
}

/// Replaces `command` with the next one, unless that is `!!`. Returns false when there is none.
pub fn next_command(command: &mut Vec<String>, prompt: &str, console: &mut Console) -> Result<bool> {
    while !console.is_closed() {
        console.put(if io::stdin().is_terminal() { prompt } else { "" });
        console.flush();
        let Some(line) = read_line()? else { break };
        match split_words(&line) {
            typed if typed.is_empty() => continue,
            typed if typed == ["!!"] => {}
            typed => *command = typed,
        }
        return Ok(true);
    }
    Ok(false)
}

/// Splits a line at spaces that are outside quotes, and drops the quotes.
pub fn split_words(line: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for letter in line.trim().chars() {
        match (letter, quote) {
            (_, Some(open)) if letter == open => quote = None,
            ('"' | '\'', None) => {
                quote = Some(letter);
                word.get_or_insert_default();
            }
            (_, None) if letter.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.extend(word);
    words
}
