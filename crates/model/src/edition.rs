//! Editions: the rules for steps that releases of Slurm have had. The table here is their only definition.

use std::fmt;
use std::str::FromStr;

use crate::text::{Invalid, size};
use crate::{JobRequest, StepFate, StepLayout, StepResult};

/// Which CPUs a step gets unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefaultCpus {
    /// All that the job has on the step's nodes. No variable changes that.
    All,
    /// Those that it asks for. `SLURM_WHOLE` gives it all.
    Asked,
    /// All that the job has on the step's nodes. `SLURM_EXACT` gives it those that it asks for.
    AllUnlessExact,
}

/// The variable from which srun inherits `-c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CpusVariable {
    Slurm,
    Srun,
}

#[derive(Debug)]
pub struct Rules {
    /// The releases that had these rules. The last names the edition.
    pub releases: &'static [&'static str],
    pub default_cpus: DefaultCpus,
    /// Only a step with `--exclusive` keeps its CPUs from others.
    pub steps_share_cpus: bool,
    /// `--overlap` shares memory and GRES, and not only CPUs.
    pub overlap_shares_all: bool,
    pub cpus_variable: CpusVariable,
    pub cpus_per_task_implies_exact: bool,
    /// A step whose memory is in use waits. Otherwise it is refused, and only memory that was asked for is counted.
    pub waits_for_memory: bool,
}

/// Oldest first. Each row gives what changed.
const TABLE: [Rules; 6] = {
    const V20_02: Rules = Rules {
        releases: &["20.02"],
        default_cpus: DefaultCpus::All,
        steps_share_cpus: true,
        overlap_shares_all: false,
        cpus_variable: CpusVariable::Slurm,
        cpus_per_task_implies_exact: false,
        waits_for_memory: false,
    };
    const V20_11_0: Rules =
        Rules { releases: &["20.11.0"], default_cpus: DefaultCpus::Asked, steps_share_cpus: false, ..V20_02 };
    const V20_11_3: Rules = Rules { releases: &["20.11.3"], default_cpus: DefaultCpus::AllUnlessExact, ..V20_11_0 };
    const V21_08: Rules = Rules { releases: &["21.08"], waits_for_memory: true, ..V20_11_3 };
    const V23_02: Rules = Rules {
        releases: &["22.05", "23.02"],
        overlap_shares_all: true,
        cpus_variable: CpusVariable::Srun,
        cpus_per_task_implies_exact: true,
        ..V21_08
    };
    const V26_05: Rules = Rules {
        releases: &["23.11", "24.05", "24.11", "25.05", "25.11", "26.05"],
        cpus_variable: CpusVariable::Slurm,
        ..V23_02
    };
    [V20_02, V20_11_0, V20_11_3, V21_08, V23_02, V26_05]
};

/// The edition of a site that names none, and of a job that has none. It stays when rows are added.
const DEFAULT_ROW: u8 = 5;

/// A row of the table, under one of its names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edition {
    row: u8,
    release: u8,
}

impl Edition {
    /// One for each row, oldest first.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..TABLE.len() as u8).map(Self::of_row)
    }

    pub fn rules(self) -> &'static Rules {
        &TABLE[usize::from(self.row)]
    }

    pub fn name(self) -> &'static str {
        self.rules().releases[usize::from(self.release)]
    }

    /// The same for all the names of one row.
    pub fn canonical(self) -> Self {
        Self::of_row(self.row)
    }

    fn of_row(row: u8) -> Self {
        Self { row, release: TABLE[usize::from(row)].releases.len() as u8 - 1 }
    }
}

impl Default for Edition {
    fn default() -> Self {
        Self::of_row(DEFAULT_ROW)
    }
}

impl FromStr for Edition {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let named = |edition: Self| {
            let release = edition.rules().releases.iter().position(|name| *name == text)?;
            Some(Self { release: release as u8, ..edition })
        };
        Self::all().find_map(named).ok_or_else(|| {
            let names: Vec<&str> = TABLE.iter().flat_map(|rules| rules.releases).copied().collect();
            Invalid(format!("{text:?} is not an edition; use one of {}", names.join(", ")))
        })
    }
}

impl fmt::Display for Edition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl JobRequest {
    pub fn edition(&self) -> Edition {
        if self.edition.is_empty() { Edition::default() } else { self.edition.parse().unwrap_or_default() }
    }
}

impl StepLayout {
    pub fn result(&self) -> StepResult {
        StepResult {
            fate: StepFate::Starts.into(),
            nodes: self.nodes.len() as u32,
            tasks: self.tasks(),
            cpus: self.shares().map(|share| share.cpus.len() as u64).sum(),
            memory_mib: self.shares().map(|share| share.memory_mib).fold(0, u64::saturating_add),
            gres: self.shares().flat_map(|share| &share.gres).map(|gres| gres.count).fold(0, u64::saturating_add),
        }
    }
}

/// What a step gets: `8 CPUs and 800M for 1 task on 1 node`.
impl fmt::Display for StepResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let some = |count: u64, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let (tasks, nodes) = (some(self.tasks.into(), "task"), some(self.nodes.into(), "node"));
        let gres = if self.gres > 0 { format!(", {} GRES", self.gres) } else { String::new() };
        let (cpus, memory) = (some(self.cpus, "CPU"), size::format_mib(self.memory_mib));
        match self.fate() {
            StepFate::Starts => write!(f, "{cpus}{gres} and {memory} for {tasks} on {nodes}"),
            StepFate::Waits => f.write_str("a wait for other steps"),
            StepFate::Refused => f.write_str("a refusal"),
        }
    }
}
