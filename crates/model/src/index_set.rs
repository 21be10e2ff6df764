//! Sets of array indexes. A million-task array is one run, so taking a task off costs nothing.

use std::fmt;
use std::str::FromStr;

use crate::{ArrayRequest, Code, Failure, IndexRun, IndexSet};

/// No site's MaxArraySize can be larger, which bounds the work of reading a list.
const INDEX_LIMIT: u32 = 4_000_001;

impl IndexRun {
    fn stride(self) -> u32 {
        self.step.max(1)
    }

    fn len(self) -> u32 {
        (self.last.saturating_sub(self.first) / self.stride()).saturating_add(1)
    }

    fn contains(self, index: u32) -> bool {
        (self.first..=self.last).contains(&index) && (index - self.first).is_multiple_of(self.stride())
    }
}

impl IndexSet {
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    pub fn len(&self) -> u32 {
        self.runs.iter().fold(0, |sum, run| sum.saturating_add(run.len()))
    }

    pub fn first(&self) -> Option<u32> {
        self.runs.first().map(|run| run.first)
    }

    pub fn last(&self) -> Option<u32> {
        self.runs.last().map(|run| run.last)
    }

    /// The distance between indexes if they form one run, and 1 otherwise.
    pub fn step(&self) -> u32 {
        match self.runs[..] {
            [run] if run.first < run.last => run.stride(),
            _ => 1,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        self.runs.iter().flat_map(|run| (run.first..=run.last).step_by(run.stride() as usize))
    }

    /// Whether the runs are in order and in range, which a set from another process need not be.
    pub fn is_well_formed(&self) -> bool {
        self.runs.iter().all(|run| run.last < INDEX_LIMIT && run.contains(run.last))
            && self.runs.windows(2).all(|pair| pair[0].last < pair[1].first)
    }

    pub fn contains(&self, index: u32) -> bool {
        self.position(index).is_some()
    }

    /// Takes `index` out, and says whether it was there.
    pub fn remove(&mut self, index: u32) -> bool {
        let Some(position) = self.position(index) else { return false };
        let run = self.runs[position];
        let before = (index > run.first).then(|| IndexRun { last: index - run.stride(), ..run });
        let after = (index < run.last).then(|| IndexRun { first: index + run.stride(), ..run });
        self.runs.splice(position..=position, before.into_iter().chain(after));
        true
    }

    /// The indexes that are also in `other`, and those that are not.
    pub fn split(&self, other: &Self) -> (Self, Self) {
        let (mut inside, mut outside) = (Self::default(), Self::default());
        for index in self.iter() {
            if other.contains(index) { inside.push(index) } else { outside.push(index) }
        }
        (inside, outside)
    }

    pub fn intersects(&self, other: &Self) -> bool {
        let (small, large) = if self.len() <= other.len() { (self, other) } else { (other, self) };
        small.iter().any(|index| large.contains(index))
    }

    fn position(&self, index: u32) -> Option<usize> {
        let position = self.runs.partition_point(|run| run.last < index);
        self.runs.get(position).filter(|run| run.contains(index)).map(|_| position)
    }

    /// Adds an index that is above all the others.
    fn push(&mut self, index: u32) {
        match self.runs.last_mut() {
            Some(run) if run.first == run.last => {
                *run = IndexRun { first: run.first, last: index, step: index - run.last }
            }
            Some(run) if index - run.last == run.step => run.last = index,
            _ => self.runs.push(IndexRun { first: index, last: index, step: 1 }),
        }
    }
}

impl FromIterator<u32> for IndexSet {
    fn from_iter<I: IntoIterator<Item = u32>>(indexes: I) -> Self {
        let mut sorted: Vec<u32> = indexes.into_iter().collect();
        sorted.sort_unstable();
        sorted.dedup();
        let mut set = Self::default();
        sorted.into_iter().for_each(|index| set.push(index));
        set
    }
}

/// As Slurm writes them: a step only where it covers a whole set of more than a few, and otherwise plain ranges.
impl fmt::Display for IndexSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let [run] = self.runs[..] {
            if run.stride() == 1 && run.first < run.last {
                return write!(f, "{}-{}", run.first, run.last);
            }
            if run.len() > 5 && run.last - run.first > 10 {
                return write!(f, "{}-{}:{}", run.first, run.last, run.step);
            }
        }
        let mut indexes = self.iter().peekable();
        let mut separator = "";
        while let Some(first) = indexes.next() {
            let mut last = first;
            while let Some(next) = indexes.next_if(|next| next - last == 1) {
                last = next;
            }
            if first == last {
                write!(f, "{separator}{first}")?
            } else {
                write!(f, "{separator}{first}-{last}")?
            }
            separator = ",";
        }
        Ok(())
    }
}

/// Reads `1-10:3,20`, with or without brackets around it.
impl FromStr for IndexSet {
    type Err = Failure;

    fn from_str(text: &str) -> Result<Self, Failure> {
        let list = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
        let runs = list.split(',').map(parse_run).collect::<Result<Vec<_>, _>>()?;
        if let [_] = runs[..] {
            return Ok(Self { runs });
        }
        let listed = Self { runs };
        if listed.len() > 2 * INDEX_LIMIT {
            return Err(Code::InvalidArray.because("the list names too many indexes; name each one once"));
        }
        Ok(listed.iter().collect())
    }
}

fn parse_run(text: &str) -> Result<IndexRun, Failure> {
    let invalid = |why: &str| Code::InvalidArray.because(format!("{text:?} {why}"));
    let number = |digits: &str| match digits.trim().parse::<u32>() {
        Ok(number) if number < INDEX_LIMIT => Ok(number),
        Ok(_) => Err(invalid(&format!("is too large; indexes end at {}", INDEX_LIMIT - 1))),
        Err(_) => Err(invalid("is not an index or a range; write N, FIRST-LAST or FIRST-LAST:STEP")),
    };
    let Some((first, rest)) = text.split_once('-') else {
        return number(text).map(|index| IndexRun { first: index, last: index, step: 1 });
    };
    let (last, step) = rest.split_once(':').unwrap_or((rest, "1"));
    let (first, last, step) = (number(first)?, number(last)?, number(step)?);
    if last < first {
        return Err(invalid("runs backwards; put the smaller index first"));
    }
    if step == 0 {
        return Err(invalid("has a step of 0; the least is 1"));
    }
    Ok(IndexRun { first, last: last - (last - first) % step, step })
}

/// Reads the value of `--array`: indexes, then perhaps `%THROTTLE`.
impl FromStr for ArrayRequest {
    type Err = Failure;

    fn from_str(text: &str) -> Result<Self, Failure> {
        let text = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
        let (indexes, throttle) = text.split_once('%').unwrap_or((text, "0"));
        let throttle = throttle.parse().map_err(|_| {
            Code::InvalidArray.because(format!("{throttle:?} after % is not a number of tasks to run at once"))
        })?;
        Ok(Self { indexes: Some(indexes.parse()?), throttle })
    }
}
