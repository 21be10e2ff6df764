//! The Standard Workload Format of the Parallel Workloads Archive: a header of comments, then a job to a line.

use std::io::{self, BufRead, BufReader, Read};

use drover_model::{Identity, JobRequest, Resources};
use flate2::bufread::MultiGzDecoder;

use crate::Arrival;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const MAX_LINE_BYTES: u64 = 1 << 16;
/// The last field that is used: the user.
const FIELDS: usize = 12;
/// Beyond any real time, and far from overflow.
const MAX_VALUE: f64 = 1e12;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("line {line}: {fault}; a job's line has 18 numbers, and a comment begins with \";\"")]
    Line { line: usize, fault: String },
    #[error("the header has no \"; MaxProcs: N\" line; add one, or give --procs")]
    NoSize,
}

#[derive(Debug)]
pub struct Trace {
    pub processors: u32,
    /// In order of submit time, then job number.
    pub jobs: Vec<Arrival>,
    /// Those without a width, a run time or a limit, or wider than the machine.
    pub dropped: usize,
}

/// Reads a plain or gzipped trace. `processors` replaces the header's size.
pub fn read(source: impl Read, processors: Option<u32>) -> Result<Trace, Error> {
    let mut source = BufReader::new(source);
    if source.fill_buf()?.starts_with(&GZIP_MAGIC) {
        read_plain(BufReader::new(MultiGzDecoder::new(source)), processors)
    } else {
        read_plain(source, processors)
    }
}

fn read_plain(mut source: impl BufRead, given: Option<u32>) -> Result<Trace, Error> {
    let (mut max_procs, mut max_nodes, mut rows, mut bytes) = (None, None, Vec::new(), Vec::new());
    for line in 1.. {
        bytes.clear();
        if source.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? == 0 {
            break;
        }
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim_start_matches('\u{feff}').trim();
        if let Some(comment) = text.strip_prefix([';', '#']) {
            max_procs = max_procs.or(header_number(comment, "MaxProcs"));
            max_nodes = max_nodes.or(header_number(comment, "MaxNodes"));
        } else if !text.is_empty() {
            rows.push(row(text).map_err(|fault| Error::Line { line, fault })?);
        }
    }
    let processors = given.or(max_procs).or(max_nodes).ok_or(Error::NoSize)?;
    rows.sort_by_key(|row| (row[1], row[0]));
    let jobs: Vec<_> = rows.iter().filter_map(|row| arrival(row, processors)).collect();
    Ok(Trace { processors, dropped: rows.len() - jobs.len(), jobs })
}

fn header_number(comment: &str, key: &str) -> Option<u32> {
    let (name, value) = comment.split_once(':')?;
    value.split_whitespace().next()?.parse().ok().filter(|count| *count > 0 && name.trim().eq_ignore_ascii_case(key))
}

fn row(text: &str) -> Result<[i64; FIELDS], String> {
    let (mut row, mut words) = ([0; FIELDS], text.split_whitespace());
    for (position, field) in row.iter_mut().enumerate() {
        let word = words.next().ok_or_else(|| format!("it has only {position} fields"))?;
        let number = word.parse::<f64>().ok().filter(|number| number.abs() < MAX_VALUE);
        *field = number.ok_or_else(|| format!("field {} is {word:.20?}", position + 1))? as i64;
    }
    Ok(row)
}

fn arrival(
    &[_, submit, _, run, allocated, _, _, requested, limit, _, _, user]: &[i64; FIELDS],
    size: u32,
) -> Option<Arrival> {
    let width = if requested > 0 { requested } else { allocated };
    if width <= 0 || run <= 0 || limit <= 0 || allocated.max(requested) > size.into() {
        return None;
    }
    // Away from 0, which is root, and with room for the -1 of an unknown user.
    let uid = u32::try_from(user + 1000).unwrap_or(u32::MAX - 1);
    let request = JobRequest {
        owner: Some(Identity { uid, gid: uid, groups: Vec::new() }),
        user_name: format!("user{user}"),
        time_limit: u32::try_from((limit + 59) / 60).ok(),
        resources: Some(Resources { tasks: u32::try_from(width).ok(), ..Resources::default() }),
        ..JobRequest::default()
    };
    Some(Arrival { time: submit.max(0), run_seconds: run.min(limit), request })
}
