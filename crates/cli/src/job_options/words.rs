//! Options whose values have a small language of their own.

use drover_model::text::nodes::NodeCount;
use drover_model::text::{Invalid, size};
use drover_model::{Memory, MemoryScope, Sharing};

use super::{BAD_USAGE, JobOptions, Source, Value, put};
use crate::common::{Error, Result};

const NICE_RANGE: i32 = i32::MAX - 2;
const TOP_PRIORITY: u32 = u32::MAX - 2;
/// In the order in which Slurm lists them. `ALL` is INVALID_DEPEND to STAGE_OUT.
const MAIL_TYPES: [&str; 11] = [
    "ARRAY_TASKS",
    "INVALID_DEPEND",
    "BEGIN",
    "END",
    "FAIL",
    "REQUEUE",
    "STAGE_OUT",
    "TIME_LIMIT_50",
    "TIME_LIMIT_80",
    "TIME_LIMIT_90",
    "TIME_LIMIT",
];
const HINTS: [(&str, Hint); 4] = [
    ("compute_bound", Hint::OneThreadPerCore),
    ("memory_bound", Hint::OneCorePerSocket),
    ("multithread", Hint::AllThreads),
    ("nomultithread", Hint::OneThreadPerCore),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    AllThreads,
    OneThreadPerCore,
    OneCorePerSocket,
}

/// The events that a word of `--mail-type`, in capitals, stands for.
pub fn mail_events(word: &str) -> Option<&'static [&'static str]> {
    match word {
        "ALL" => Some(&MAIL_TYPES[1..7]),
        "NONE" => Some(&[]),
        _ => MAIL_TYPES.chunks(1).find(|kind| kind[0] == word),
    }
}

pub fn set_open_mode(job: &mut JobOptions, value: &Value) -> Result {
    let appends = value.one_of(&[("append", true), ("truncate", false), ("a", true), ("t", false)])?;
    job.for_steps.insert("SLURM_OPEN_MODE", if appends { "a" } else { "t" }.to_owned());
    put(&mut job.request.append, appends)
}

impl JobOptions {
    pub(super) fn set_nodes(&mut self, value: &Value) -> Result {
        let text = value.text()?;
        let invalid = |why| Error::new(format_args!("\"{text}\" is not a valid node count"), why).code(BAD_USAGE);
        let bounds = text.split_once('-').and_then(|(min, max)| min.parse::<u32>().ok().zip(max.parse::<u32>().ok()));
        if let Some((min, max)) = bounds.filter(|(min, max)| max < min) {
            let phrase = format!("Maximum node count {max} is less than minimum node count {min}");
            return Err(Error::new(phrase, "put the smaller number first").code(BAD_USAGE));
        }
        let range = |item: &str| match item.split_once(':') {
            Some((range, step)) if size::parse_count(step).is_ok() => range.parse::<NodeCount>(),
            _ => item.parse(),
        };
        let ranges: Vec<_> = text.split(',').map(range).collect::<std::result::Result<_, _>>().map_err(invalid)?;
        let count = match ranges[..] {
            [count] if !text.contains(':') => count,
            _ => {
                let least = ranges.iter().map(|range| range.min).min().unwrap_or_default();
                self.warnings.push(format!("Drover cannot choose among the sizes {text}; the job gets {least} nodes"));
                NodeCount { min: least, max: least }
            }
        };
        if count.min == 0 && !(self.may_have_no_nodes && count.max == 0) {
            return Err(invalid(Invalid("a job needs at least one node".to_owned())));
        }
        self.resources.min_nodes = Some(count.min);
        put(&mut self.resources.max_nodes, count.max)
    }

    pub(super) fn set_node_layout(&mut self, value: &Value) -> Result {
        self.fills_layout = true;
        let Self { resources, .. } = self;
        let fields =
            [&mut resources.sockets_per_node, &mut resources.cores_per_socket, &mut resources.threads_per_core];
        fields
            .into_iter()
            .zip(value.text()?.splitn(3, ':'))
            .try_for_each(|(field, part)| put(field, value.least_in(part)?))
    }

    pub(super) fn set_memory(&mut self, value: &Value, scope: MemoryScope) -> Result {
        self.memory.retain(|(memory, source)| memory.scope() != scope && *source != Source::Default);
        self.memory.push((Memory { mib: value.mib()?, scope: scope.into() }, value.source));
        Ok(())
    }

    pub(super) fn set_gres(&mut self, value: &Value) -> Result {
        match value.text()? {
            "help" | "list" => {
                Err(Error::answer("Valid gres options are:\nNAME[[:type]:count], as sinfo -o '%N %G' lists them"))
            }
            list => put(&mut self.lists.gres, list),
        }
    }

    pub(super) fn set_hint(&mut self, value: &Value) -> Result {
        let text = value.text()?;
        let hint = value.one_of(&HINTS).map_err(|error| match text {
            "help" => {
                Error::answer(format_args!("Application hint options:\n    {}", HINTS.map(|(name, _)| name).join(", ")))
            }
            _ => {
                Error::new(format_args!("unrecognized --hint argument \"{text}\", see --hint=help"), error.explanation)
            }
        })?;
        self.hint = Some(hint);
        self.pass_to_steps("SLURM_HINT", value)
    }

    pub(super) fn set_exclusive(&mut self, value: &Value) -> Result {
        let (whole, user) = (Some(Sharing::Exclusive), Some(Sharing::ExclusiveUser));
        let shared = Some(Sharing::Oversubscribe);
        let words = [
            ("", whole),
            ("exclusive", whole),
            ("user", user),
            ("oversubscribe", shared),
            ("mcs", None),
            ("topo", None),
        ];
        let sharing = value.one_of(&words)?.unwrap_or_else(|| {
            self.warnings.push(format!("--exclusive={} is taken as plain --exclusive", value.label()));
            Sharing::Exclusive
        });
        put(&mut self.resources.sharing, sharing)
    }

    pub(super) fn set_distribution(&mut self, value: &Value) -> Result {
        let text = value.text()?;
        let is_one_of = |word: &str, known: &[&str]| known.iter().any(|name| name.eq_ignore_ascii_case(word));
        let is_valid = |part: &str| match part.split(':').collect::<Vec<_>>()[..] {
            [only] if is_one_of(only, &["pack", "nopack"]) => true,
            [plane] if plane.starts_with("plane=") => value.count_in(&plane["plane=".len()..]).is_ok(),
            [nodes, ref within @ ..] if within.len() <= 2 => {
                is_one_of(nodes, &["*", "block", "cyclic", "arbitrary"])
                    && within.iter().all(|level| is_one_of(level, &["*", "block", "cyclic", "fcyclic"]))
            }
            _ => false,
        };
        if !text.split(',').all(is_valid) {
            let forms = "block, cyclic:block, block:cyclic:fcyclic, arbitrary or plane=2";
            return Err(value.invalid(format_args!("{text:?} is not like {forms}")));
        }
        match text.split(',').find_map(|part| part.strip_prefix("plane=")) {
            Some(size) => self.for_steps.insert("SLURM_DIST_PLANESIZE", size.to_owned()),
            None => self.for_steps.remove("SLURM_DIST_PLANESIZE"),
        };
        put(&mut self.resources.distribution, text)
    }

    pub(super) fn set_nice(&mut self, value: &Value) -> Result {
        let text = if value.raw.is_some() { value.text()? } else { "100" };
        let nice =
            text.parse::<i32>().ok().filter(|nice| (-NICE_RANGE..=NICE_RANGE).contains(nice)).ok_or_else(|| {
                let phrase = format!("Invalid --nice value, out of range (+/- {NICE_RANGE})");
                Error::new(phrase, format_args!("{text:?} is not a whole number in that range")).code(BAD_USAGE)
            })?;
        put(&mut self.request.nice, nice)
    }

    pub(super) fn set_priority(&mut self, value: &Value) -> Result {
        let text = value.text()?;
        let priority = if text.eq_ignore_ascii_case("top") { Some(TOP_PRIORITY) } else { text.parse().ok() };
        let priority = priority.filter(|priority| *priority <= TOP_PRIORITY);
        let invalid = || value.invalid(format_args!("{text:?} is not TOP or a number from 0 to {TOP_PRIORITY}"));
        put(&mut self.request.priority, priority.ok_or_else(invalid)?)
    }

    /// Uses of `--mail-type` add up, as in Slurm.
    pub(super) fn add_mail_types(&mut self, value: &Value) -> Result {
        let text = value.text()?.to_ascii_uppercase();
        let is_known = |word: &&str| mail_events(word).is_some();
        let (known, unknown): (Vec<_>, Vec<_>) = text.split(',').map(str::trim).partition(is_known);
        let kinds = || format!("the kinds are NONE, ALL, {}", MAIL_TYPES.join(", "));
        if known.is_empty() {
            return Err(value.invalid(kinds()));
        }
        for word in unknown.iter().filter(|word| !word.is_empty()) {
            self.warnings.push(format!("--mail-type={word} has no effect: {}", kinds()));
        }
        let earlier = std::mem::take(&mut self.request.mail_types);
        let named: Vec<_> = known.iter().filter_map(|word| mail_events(word)).flatten().collect();
        let wanted = MAIL_TYPES.iter().filter(|kind| named.contains(kind) || earlier.iter().any(|had| had == *kind));
        if !known.contains(&"NONE") {
            self.request.mail_types = wanted.map(|kind| (*kind).to_owned()).collect();
        }
        Ok(())
    }

    pub(super) fn set_propagate(&mut self, value: &Value) -> Result {
        let mut chosen = Vec::new();
        for word in value.text()?.to_ascii_uppercase().split(',') {
            let word = word.strip_prefix("RLIMIT_").unwrap_or(word);
            let named = drover_sys::limits::names().filter(|name| ["", "ALL", name].contains(&word));
            let before = chosen.len();
            chosen.extend(named);
            if chosen.len() == before && word != "NONE" {
                let names = drover_sys::limits::names().collect::<Vec<_>>().join(", ");
                return Err(Error::new(
                    format_args!("Bad rlimit name: {word}"),
                    format_args!("write ALL, NONE or some of {names}"),
                ));
            }
        }
        put(&mut self.propagate, chosen)
    }

    pub(super) fn set_memory_binding(&mut self, value: &Value) -> Result {
        let text = value.text()?;
        let forms = "none, rank, local, map_mem:LIST or mask_mem:LIST, perhaps after verbose, or prefer,";
        if text == "help" {
            return Err(Error::answer(format_args!("Memory bind options:\n    {forms}")));
        }
        let plain = ["q", "quiet", "v", "verbose", "p", "prefer", "no", "none", "rank", "local", "sort", "nosort"];
        // The list of a map or a mask has commas of its own.
        let mut words =
            text.split(',').take_while(|word| !word.starts_with("map_mem") && !word.starts_with("mask_mem"));
        if let Some(word) = words.find(|word| !plain.contains(&word.to_ascii_lowercase().as_str())) {
            return Err(Error::new(
                format_args!("unrecognized --mem-bind argument \"{word}\""),
                format_args!("write {forms}"),
            )
            .code(BAD_USAGE));
        }
        self.pass_to_steps("SLURM_MEM_BIND", value)
    }

    pub(super) fn pass_to_steps(&mut self, variable: &'static str, value: &Value) -> Result {
        self.for_steps.insert(variable, value.text()?.to_owned());
        Ok(())
    }
}

/// `COUNT[@TIME]`, with the time in seconds.
pub fn read_switches(text: &str) -> Result<(u32, Option<u32>), drover_model::text::Invalid> {
    let invalid = || drover_model::text::Invalid("write 2 or 2@10:00".to_owned());
    let (count, wait) = text.split_once('@').map_or((text, None), |(count, wait)| (count, Some(wait)));
    let wait = wait.map(drover_model::text::time::parse_seconds).transpose().map_err(|_| invalid())?.flatten();
    Ok((count.parse().map_err(|_| invalid())?, wait.map(|seconds| seconds.try_into().unwrap_or(u32::MAX))))
}
