//! A run's use over time, in a file that its agent reads. A run that ends before its first sample leaves none.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use prost::Message;

use crate::protocol::{Mark, Trail};

/// With more, every two become one.
const MAX_MARKS: usize = 240;

impl Trail {
    pub(super) fn beginning(time: i64) -> Self {
        Self { marks: vec![Mark { time, ..Mark::default() }], spacing_seconds: 0 }
    }

    pub(super) fn has_samples(&self) -> bool {
        self.marks.len() > 1
    }

    pub(super) fn add(&mut self, mark: Mark) {
        let joined = |earlier: &Mark, later: &Mark| Mark {
            time: later.time.max(earlier.time),
            cpu_us: later.cpu_us.max(earlier.cpu_us),
            memory_kib: later.memory_kib.max(earlier.memory_kib),
        };
        match &mut self.marks[..] {
            [.., before, last] if last.time - before.time < self.spacing_seconds || mark.time <= last.time => {
                *last = joined(last, &mark);
            }
            _ => self.marks.push(mark),
        }
        if let [first, rest @ ..] = &self.marks[..]
            && rest.len() > MAX_MARKS
        {
            self.spacing_seconds = (mark.time - first.time) * 2 / MAX_MARKS as i64;
            let halved = rest.chunks(2).map(|pair| joined(&pair[0], &pair[pair.len() - 1]));
            self.marks = std::iter::once(*first).chain(halved).collect();
        }
    }

    pub(super) fn save(&self, path: &[u8]) -> io::Result<()> {
        let path = Path::new(OsStr::from_bytes(path));
        let Some(folder) = path.parent() else { return Ok(()) };
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let draft = path.with_extension("new");
        fs::write(&draft, self.encode_to_vec())?;
        fs::rename(draft, path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_trail_stays_short_and_even_and_keeps_its_peak() {
        let mut trail = Trail::beginning(0);
        for time in (1..=100_000).map(|count| count * 30) {
            trail.add(Mark { time, cpu_us: time as u64, memory_kib: if time == 4_530 { 9 } else { 1 } });
            assert!(trail.marks.len() <= MAX_MARKS + 1);
        }
        assert_eq!(trail.marks.last().map(|mark| (mark.time, mark.cpu_us)), Some((3_000_000, 3_000_000)));
        assert_eq!(trail.marks.iter().filter(|mark| mark.memory_kib == 9).count(), 1);
        assert!(trail.marks.windows(2).all(|pair| pair[1].time - pair[0].time < 3_000_000 / 100));
    }
}
