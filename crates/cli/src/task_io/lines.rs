//! Putting the tasks' output together in whole lines, with their labels.

use std::collections::BTreeMap;

use drover_wire::stream::Output;

use super::{Outlet, Sink};
use crate::tasks::label;

/// The unfinished lines of all tasks together take about this much, and a line that outgrows its part is broken.
const HELD_BYTES: usize = 64 << 20;
const LINE_BYTES: std::ops::RangeInclusive<usize> = 4 << 10..=4 << 20;

pub struct Lines {
    task_count: u32,
    is_labelled: bool,
    longest: usize,
    /// Only this task's output is wanted, and only this one's errors.
    pub filters: [Option<u32>; 2],
    /// By stream and task.
    held: BTreeMap<(bool, u32), Vec<u8>>,
    /// For each stream, the task whose line has been begun and not ended.
    mid_line: [Option<u32>; 2],
}

impl Lines {
    /// Nothing is held back if it is to be `unbuffered`, or if there is no other task to cut in.
    pub fn new(task_count: u32, is_labelled: bool, unbuffered: bool) -> Self {
        let share = HELD_BYTES / 2 / task_count.max(1) as usize;
        let longest =
            if unbuffered || task_count == 1 { 0 } else { share.clamp(*LINE_BYTES.start(), *LINE_BYTES.end()) };
        Self { task_count, is_labelled, longest, filters: [None; 2], held: BTreeMap::new(), mid_line: [None; 2] }
    }

    pub(super) fn add(&mut self, output: &Output, outlet: &mut Outlet) {
        let source = (output.is_stderr, output.task);
        if self.filters[usize::from(output.is_stderr)].is_some_and(|wanted| wanted != output.task) {
            return;
        }
        let whole = output.data.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1);
        let (lines, rest) = output.data.split_at(whole);
        let mut held = self.held.remove(&source).unwrap_or_default();
        if !lines.is_empty() {
            self.emit(source, &std::mem::take(&mut held), outlet);
            self.emit(source, lines, outlet);
        }
        held.extend_from_slice(rest);
        if output.end || held.len() > self.longest {
            self.emit(source, &held, outlet);
        } else if !held.is_empty() {
            self.held.insert(source, held);
        }
        if output.end && self.mid_line[usize::from(output.is_stderr)] == Some(output.task) {
            self.end_line(output.is_stderr, outlet);
        }
    }

    /// Passes on what is still held, since no more will come.
    pub(super) fn finish(&mut self, outlet: &mut Outlet) {
        std::mem::take(&mut self.held).into_iter().for_each(|(source, held)| self.emit(source, &held, outlet));
        [false, true].into_iter().for_each(|is_stderr| self.end_line(is_stderr, outlet));
    }

    fn emit(&mut self, (is_stderr, task): (bool, u32), bytes: &[u8], outlet: &mut Outlet) {
        if !self.is_labelled || bytes.is_empty() {
            return outlet.put(sink(is_stderr), bytes);
        }
        let (label, stream) = (label(task, self.task_count), usize::from(is_stderr));
        if self.mid_line[stream] != Some(task) {
            self.end_line(is_stderr, outlet);
        }
        for line in bytes.split_inclusive(|byte| *byte == b'\n') {
            if self.mid_line[stream].is_none() {
                outlet.put(sink(is_stderr), label.as_bytes());
            }
            outlet.put(sink(is_stderr), line);
            self.mid_line[stream] = (!line.ends_with(b"\n")).then_some(task);
        }
    }

    fn end_line(&mut self, is_stderr: bool, outlet: &mut Outlet) {
        if self.mid_line[usize::from(is_stderr)].take().is_some() {
            outlet.put(sink(is_stderr), b"\n");
        }
    }
}

fn sink(is_stderr: bool) -> Sink {
    if is_stderr { Sink::Error } else { Sink::Output }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::task_io::Port;

    /// Each piece is a task's number and its bytes; a `$` after them ends that task's output.
    fn assembled(mut lines: Lines, pieces: &[(u32, &str)]) -> String {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut outlet = Outlet::new("srun", [Some(Port::new(file.reopen().unwrap())), None, None]);
        for (task, text) in pieces {
            let data = text.trim_end_matches('$').into();
            lines.add(&Output { task: *task, is_stderr: false, data, end: text.ends_with('$') }, &mut outlet);
        }
        lines.finish(&mut outlet);
        outlet.write();
        std::fs::read_to_string(file.path()).unwrap()
    }

    #[test]
    fn lines_stay_whole() {
        let cut: &[_] = &[(0, "a"), (1, "x\ny"), (0, "b\nc\n"), (1, "z\n")];
        for (why, labelled, unbuffered, pieces, expected) in [
            ("cut anywhere", false, false, cut, "x\nab\nc\nyz\n"),
            ("with labels", true, false, cut, "1: x\n0: ab\n0: c\n1: yz\n"),
            ("unbuffered bytes keep their order", false, true, cut, "ax\nyb\nc\nz\n"),
            ("a line that is cut into gets a new label", true, true, cut, "0: a\n1: x\n1: y\n0: b\n0: c\n1: z\n"),
            ("nothing is added without labels", false, false, &[(0, "a$"), (1, "b$")], "ab"),
            ("a label always begins a line", true, false, &[(0, "a$"), (1, "b")], "0: a\n1: b\n"),
            ("empty lines have labels", true, false, &[(1, "\n\n")], "1: \n1: \n"),
        ] {
            assert_eq!(assembled(Lines::new(2, labelled, unbuffered), pieces), expected, "{why}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn each_task_can_be_read_back(pieces in prop::collection::vec((0..3u32, "[ab\n]{0,6}"), 0..30)) {
            let pieces: Vec<_> = pieces.iter().map(|(task, text)| (*task, text.as_str())).collect();
            let text = assembled(Lines::new(3, true, false), &pieces);
            for task in 0..3 {
                let written: String = pieces.iter().filter(|piece| piece.0 == task).map(|piece| piece.1).collect();
                let shown: Vec<_> = text.lines().filter_map(|line| line.strip_prefix(&label(task, 3))).collect();
                prop_assert_eq!(shown, written.lines().collect::<Vec<_>>());
            }
        }
    }

    #[test]
    fn an_endless_line_is_not_held_for_ever() {
        let long = "a".repeat(*LINE_BYTES.start() + 1);
        let text = assembled(Lines::new(1 << 20, false, false), &[(0, &long), (1, "x\n"), (0, "b\n")]);
        assert_eq!(text, format!("{long}x\nb\n"));
    }
}
