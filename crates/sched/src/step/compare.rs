//! What a step would have got under the other editions, and the options that would keep it as it was.

use std::collections::BTreeMap;

use drover_model::{Edition, Memory, StepFate, StepLayout, StepRequest, StepResult};

use super::choice::attempt;
use super::terms::Terms;
use super::wish::Wish;
use super::{Within, blame};

/// How many nodes the search for options may weigh, so that a huge step does not stall its caller.
const SEARCH_NODES: usize = 20_000;
const LEAST_TRIALS: usize = 4;

/// What a job's running steps would hold under other editions, where that is not what they do hold.
#[derive(Debug, Default)]
pub struct Shadows {
    /// By step and edition. `None` is a step that would not be running.
    layouts: BTreeMap<(u32, Edition), Option<StepLayout>>,
}

/// A step at the moment when it starts, or first fails to.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub within: &'a Within<'a>,
    pub id: u32,
    pub request: &'a StepRequest,
    pub edition: Edition,
    pub got: StepResult,
}

/// What the step gets now. It is cheaper than `lay_out`, since it explains nothing.
pub fn result(within: &Within, request: &StepRequest, edition: Edition) -> StepResult {
    result_of(&outcome(within, request, edition))
}

fn outcome(within: &Within, request: &StepRequest, edition: Edition) -> Result<StepLayout, StepFate> {
    let wish = Wish::new(within, request, Terms::new(within, request, edition)).map_err(|_| StepFate::Refused)?;
    attempt(within, &wish).map_err(|_| blame::fate(within, &wish))
}

fn result_of(outcome: &Result<StepLayout, StepFate>) -> StepResult {
    outcome
        .as_ref()
        .map_or_else(|fate| StepResult { fate: (*fate).into(), ..StepResult::default() }, StepLayout::result)
}

impl Shadows {
    /// The editions under which the step would get something else, each with what. If it starts, it is remembered.
    pub fn compare(&mut self, trial: &Trial) -> Vec<(Edition, StepResult)> {
        let Trial { within, id, request, edition, got } = *trial;
        self.layouts.retain(|(step, _), _| within.running.binary_search_by_key(step, |(id, _)| *id).is_ok());
        let (own, starts) = (Terms::new(within, request, edition), got.fate() == StepFate::Starts);
        let mut differences = Vec::new();
        for other in Edition::all().filter(|other| *other != edition.canonical()) {
            let is_alike = starts && own.lays_out_like(Terms::new(within, request, other));
            if is_alike && self.layouts.keys().all(|(_, of)| *of != other) {
                continue;
            }
            let fit = self.lay_out(within, request, other);
            differences.extend(Some((other, result_of(&fit))).filter(|(_, result)| *result != got));
            if starts {
                self.layouts.insert((id, other), fit.ok());
            }
        }
        differences
    }

    /// The fewest of srun's options with which the step gets what it got under both editions. They have been tried.
    pub fn reconcile(&self, trial: &Trial, other: Edition) -> Option<String> {
        let Trial { within, got, .. } = *trial;
        if got.fate() == StepFate::Refused {
            return None;
        }
        let mut candidates = candidates(trial);
        candidates.truncate((SEARCH_NODES / within.nodes.len().max(1)).max(LEAST_TRIALS));
        let works = |options: &&Vec<Change>| {
            let mut request = trial.request.clone();
            options.iter().for_each(|option| option.apply(&mut request));
            result_of(&self.lay_out(within, &request, other)) == got && result(within, &request, trial.edition) == got
        };
        let found = candidates.iter().find(works)?;
        Some(found.iter().map(|option| option.text()).collect::<Vec<_>>().join(" "))
    }

    fn lay_out(&self, within: &Within, request: &StepRequest, edition: Edition) -> Result<StepLayout, StepFate> {
        let shadow =
            |&(id, real): &(u32, _)| Some((id, self.layouts.get(&(id, edition)).map_or(Some(real), Option::as_ref)?));
        let running: Vec<_> = within.running.iter().filter_map(shadow).collect();
        outcome(&Within { running: &running, ..*within }, request, edition)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Change {
    Tasks(u32),
    CpusPerTask(u32),
    Whole,
    Exact,
    Exclusive,
    Overlap,
    AllMemory,
}

impl Change {
    fn apply(self, request: &mut StepRequest) {
        let shape = request.resources.get_or_insert_default();
        match self {
            Self::Tasks(tasks) => (shape.tasks, request.tasks_inherited) = (Some(tasks), false),
            Self::CpusPerTask(cpus) => shape.cpus_per_task = Some(cpus),
            Self::Whole => request.whole = true,
            Self::Exact => request.exact = true,
            Self::Exclusive => request.exclusive = true,
            Self::Overlap => request.overlap = true,
            Self::AllMemory => (shape.memory, request.memory_inherited) = (Some(Memory::default()), false),
        }
    }

    fn text(self) -> String {
        match self {
            Self::Tasks(tasks) => format!("--ntasks={tasks}"),
            Self::CpusPerTask(cpus) => format!("--cpus-per-task={cpus}"),
            Self::Whole => "--whole".to_owned(),
            Self::Exact => "--exact".to_owned(),
            Self::Exclusive => "--exclusive".to_owned(),
            Self::Overlap => "--overlap".to_owned(),
            Self::AllMemory => "--mem=0".to_owned(),
        }
    }
}

/// Shortest first.
fn candidates(trial: &Trial) -> Vec<Vec<Change>> {
    use Change::{AllMemory, CpusPerTask, Exact, Exclusive, Overlap, Tasks, Whole};
    let (got, request) = (trial.got, trial.request);
    let in_force = Terms::new(trial.within, request, trial.edition).cpus_per_task;
    let even = got.cpus.checked_div(got.tasks.into()).and_then(|cpus| u32::try_from(cpus).ok());
    let mut widths = vec![vec![]];
    widths.extend(in_force.map(|cpus| vec![CpusPerTask(cpus)]));
    // srun refuses --whole beside these.
    widths.extend((!request.exact && !request.exclusive).then(|| vec![Whole]));
    widths.extend((!request.whole).then(|| vec![Exact]));
    for cpus in [in_force, even].into_iter().flatten() {
        widths.extend([vec![CpusPerTask(cpus)], vec![CpusPerTask(cpus), Exact]]);
    }
    let mut sharings = vec![vec![], vec![AllMemory]];
    sharings.extend((!request.exclusive).then(|| [vec![Overlap], vec![Overlap, AllMemory]]).into_iter().flatten());
    sharings.extend((!request.overlap && !request.whole).then(|| vec![Exclusive]));
    let counts = [Some(vec![]), (got.tasks > 0).then(|| vec![Tasks(got.tasks)])];
    let mut all = Vec::new();
    for (count, sharing) in counts.iter().flatten().flat_map(|count| sharings.iter().map(move |it| (count, it))) {
        all.extend(widths.iter().map(|width| [&count[..], width, sharing].concat()));
    }
    all.retain(|options| !(options.is_empty() || options.contains(&Whole) && options.contains(&Exclusive)));
    all.sort_by_key(Vec::len);
    all
}
