//! How far one of a job's files has been shown, across requeues and truncations.

use std::io::{self, Write};
use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;
use drover_cli::common::Console;
use drover_wire::inspect::{MAX_CHUNK_BYTES, OutputChunk};
use serde_json::json;

use super::Source;

/// A job that has just started is given this long to empty a file that an earlier run has left.
const SETTLING: Duration = Duration::from_millis(500);

pub struct Cursor<'a> {
    pub source: Source<'a>,
    pub offset: u64,
    /// The attempt and the path to which `offset` belongs.
    place: Option<(u32, String)>,
    has_waited: bool,
    /// For JSON: the start of a character whose end has not come.
    partial: Vec<u8>,
}

impl<'a> Cursor<'a> {
    pub fn new(source: Source<'a>, offset: u64) -> Self {
        Self { source, offset, place: None, has_waited: false, partial: Vec::new() }
    }

    /// Shows what the file had when it was first looked at, and returns the last part without its data.
    pub fn catch_up(&mut self, as_json: bool, on_stderr: bool, console: &mut Console) -> Result<OutputChunk> {
        let mut goal = None;
        loop {
            let mut chunk = self.source.read(Some(self.offset), MAX_CHUNK_BYTES)?;
            if chunk.is_missing {
                self.has_waited = chunk.node.is_empty();
                return Ok(chunk);
            } else if std::mem::take(&mut self.has_waited) {
                sleep(SETTLING);
                continue;
            } else if self.starts_over(&chunk, console) {
                (self.offset, goal) = (0, None);
                continue;
            }
            let data = std::mem::take(&mut chunk.data);
            if as_json {
                self.put_json(&chunk, &data, console);
            } else if on_stderr {
                drop(io::stderr().write_all(&data));
            } else {
                console.put(&data);
            }
            console.flush();
            self.offset += data.len() as u64;
            if self.offset >= *goal.get_or_insert(chunk.size) || data.is_empty() || console.is_closed() {
                return Ok(OutputChunk {
                    is_final: chunk.is_final && (self.offset >= chunk.size || data.is_empty()),
                    ..chunk
                });
            }
        }
    }

    fn starts_over(&mut self, chunk: &OutputChunk, console: &mut Console) -> bool {
        match self.place.replace((chunk.attempt, chunk.path.clone())) {
            Some((attempt, path)) if attempt != chunk.attempt => {
                console.note(format_args!("job {} was requeued, and has started again", self.source.job));
                let goes_on = path == chunk.path && self.source.record().is_some_and(|job| job.request.append());
                sleep(SETTLING);
                !goes_on || chunk.size < self.offset
            }
            _ => chunk.size < self.offset,
        }
    }

    fn put_json(&mut self, chunk: &OutputChunk, data: &[u8], console: &mut Console) {
        let offset = chunk.offset.saturating_sub(self.partial.len() as u64);
        self.partial.extend_from_slice(data);
        let unfinished = self.partial.utf8_chunks().last().map_or(0, |last| last.invalid().len());
        let is_end = chunk.is_final && chunk.offset + data.len() as u64 >= chunk.size;
        let whole: Vec<u8> = self.partial.drain(..self.partial.len() - if is_end { 0 } else { unfinished }).collect();
        if !whole.is_empty() {
            let line = json!({
                "job": self.source.job.to_string(),
                "restarts": chunk.attempt,
                "stream": if self.source.errors { "stderr" } else { "stdout" },
                "node": chunk.node,
                "path": chunk.path,
                "offset": offset,
                "text": String::from_utf8_lossy(&whole),
            });
            writeln!(console, "{line}");
        }
    }
}
