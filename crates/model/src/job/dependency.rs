//! The text of `--dependency`.

use std::fmt;
use std::str::FromStr;

use crate::{Code, Condition, Dependency, DependencyKind, Failure, JobRef};

const KINDS: [(&str, DependencyKind); 7] = [
    ("afterany", DependencyKind::AfterAny),
    ("after", DependencyKind::After),
    ("afterok", DependencyKind::AfterOk),
    ("afternotok", DependencyKind::AfterNotOk),
    ("aftercorr", DependencyKind::AfterCorr),
    ("afterburstbuffer", DependencyKind::AfterBurstBuffer),
    ("singleton", DependencyKind::Singleton),
];
const MAX_CONDITIONS: usize = 100_000;

impl DependencyKind {
    pub fn name(self) -> &'static str {
        KINDS[self as usize].0
    }
}

impl FromStr for Dependency {
    type Err = Failure;

    fn from_str(text: &str) -> Result<Self, Failure> {
        let mut dependency = Self { conditions: Vec::new(), any: text.contains('?') };
        if matches!(text.trim(), "" | "0" | "(null)") {
            return Ok(dependency);
        }
        if dependency.any && text.contains(',') {
            return Err(Code::Dependency.because("join conditions with \",\" (all) or with \"?\" (any), not both"));
        }
        let mut kind = DependencyKind::AfterAny;
        for group in text.split([',', '?']).map(str::trim).filter(|group| !group.is_empty()) {
            let mut words = group.split(':').peekable();
            // Bare ids go on with the kind before them.
            if let Some(word) = words.next_if(|word| !word.starts_with(|letter: char| letter.is_ascii_digit())) {
                kind = parse_kind(without_state(word))?;
            }
            if kind == DependencyKind::Singleton && words.peek().is_none() {
                dependency.conditions.push(Condition { kind: kind.into(), ..Condition::default() });
                kind = DependencyKind::AfterAny;
            } else if kind == DependencyKind::Singleton || words.peek().is_none() {
                return Err(Code::Dependency.because(format!("{group:?} is not like afterok:7 or singleton")));
            }
            for word in words {
                add_conditions(&mut dependency.conditions, kind, without_state(word))?;
            }
        }
        Ok(dependency)
    }
}

/// Drops the "(unfulfilled)" of text that was copied from squeue.
fn without_state(word: &str) -> &str {
    word.strip_suffix("(unfulfilled)").or_else(|| word.strip_suffix("(failed)")).unwrap_or(word)
}

fn parse_kind(word: &str) -> Result<DependencyKind, Failure> {
    KINDS.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|(_, kind)| *kind).ok_or_else(|| {
        let names = KINDS.map(|(name, _)| name).join(", ");
        Code::Dependency.because(format!("{word:?} is not a kind of dependency; the kinds are {names}"))
    })
}

fn add_conditions(conditions: &mut Vec<Condition>, kind: DependencyKind, word: &str) -> Result<(), Failure> {
    let invalid = || Code::Dependency.because(format!("{word:?} is not a job id; was the variable that holds it set?"));
    let (target, delay) = word.split_once('+').unwrap_or((word, "0"));
    let target = target.parse::<JobRef>().ok().filter(|target| target.step.is_none()).ok_or_else(invalid)?;
    let delay_minutes = delay.parse().map_err(|_| invalid())?;
    let condition = Condition { kind: kind.into(), job: target.id, delay_minutes, ..Condition::default() };
    match target.tasks {
        None => conditions.push(condition),
        Some(tasks) => {
            let each = tasks.iter().take(MAX_CONDITIONS + 1).map(|task| Condition { task: Some(task), ..condition });
            conditions.extend(each);
        }
    }
    if conditions.len() > MAX_CONDITIONS {
        return Err(
            Code::Dependency.because(format!("it names over {MAX_CONDITIONS} jobs; depend on an array instead"))
        );
    }
    Ok(())
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind().name())?;
        match self.task {
            _ if self.kind() == DependencyKind::Singleton => {}
            Some(task) => write!(f, ":{}_{task}", self.job)?,
            None if self.whole_array => write!(f, ":{}_*", self.job)?,
            None => write!(f, ":{}", self.job)?,
        }
        if self.delay_minutes > 0 {
            write!(f, "+{}", self.delay_minutes)?;
        }
        f.write_str(if self.failed { "(failed)" } else { "(unfulfilled)" })
    }
}

impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let conditions: Vec<String> = self.conditions.iter().map(ToString::to_string).collect();
        f.write_str(&conditions.join(if self.any { "?" } else { "," }))
    }
}

impl Dependency {
    /// Whether what is left of it can never be met.
    pub fn is_hopeless(&self) -> bool {
        let mut failures = self.conditions.iter().map(|condition| condition.failed);
        if self.any { failures.all(|failed| failed) } else { failures.any(|failed| failed) }
    }
}
