//! Requests for generic resources, merged into one need for each resource.

use drover_model::{Code, Failure, GresScope, MemoryScope, Resources};

use super::Shape;
use crate::GPU;
use crate::inventory::{Site, Stock};

/// Bounds the work of weighing one node.
const MOST_NEEDS: usize = 64;

#[derive(Clone, Debug, Default)]
pub(crate) struct GresNeed {
    pub name: String,
    /// Empty takes any.
    pub kind: String,
    pub per_node: u64,
    pub per_slot: u64,
    /// To be found wherever it can be, with at least one on each node. 0 if either of the above is set.
    pub total: u64,
    /// The most to take from one socket while there is a choice; 0 is any number.
    pub per_socket: u64,
}

impl GresNeed {
    pub fn accepts(&self, stock: &Stock) -> bool {
        self.name == stock.name && (self.kind.is_empty() || self.kind == stock.kind)
    }

    pub fn is_gpu(&self) -> bool {
        self.name == GPU
    }

    pub fn label(&self) -> String {
        if self.kind.is_empty() { self.name.clone() } else { format!("{}:{}", self.name, self.kind) }
    }
}

pub(super) fn needs(site: &Site, resources: &Resources) -> Result<Vec<GresNeed>, Failure> {
    if resources.gres.len() > MOST_NEEDS {
        return Err(Code::InvalidGres.because(format!("a job may ask for at most {MOST_NEEDS} generic resources")));
    }
    let mut needs = Vec::<GresNeed>::new();
    for request in &resources.gres {
        let (name, kind) = (&request.name, &request.kind);
        if !site.gres_names.contains(name) {
            let why = format!("this cluster has no resource called {name:?}; `sinfo -o '%N %G'` lists what it has");
            return Err(Code::InvalidGres.because(why));
        }
        if request.count == 0 {
            continue;
        }
        if needs.iter().any(|need| need.name == *name && need.kind.is_empty() != kind.is_empty()) {
            let why = format!("{name} is asked for both with and without a type; name the type everywhere or nowhere");
            let phrase = "Invalid GRES specification (with and without type identification)".to_owned();
            return Err(Failure { phrase, ..Code::InvalidGres.because(why) });
        }
        let position = needs.iter().position(|need| need.name == *name && need.kind == *kind).unwrap_or_else(|| {
            needs.push(GresNeed { name: name.clone(), kind: kind.clone(), ..GresNeed::default() });
            needs.len() - 1
        });
        let need = &mut needs[position];
        match request.scope() {
            GresScope::Node => need.per_node = request.count,
            GresScope::Job => need.total = request.count,
            GresScope::Task => need.per_slot = request.count,
            GresScope::Socket => need.per_socket = request.count,
        }
    }
    for need in needs.iter_mut().filter(|need| need.per_socket > 0) {
        let why = || format!("{} per socket needs --sockets-per-node as well", need.label());
        let sockets = resources.sockets_per_node.ok_or_else(|| Code::InvalidGres.because(why()))?;
        need.per_node = need.per_node.max(need.per_socket.saturating_mul(sockets.max(1).into()));
    }
    Ok(needs)
}

impl Shape {
    /// Works out the counts of nodes and tasks that follow from asking for one resource in two ways.
    pub(super) fn reconcile_gres(&mut self) -> Result<(), Failure> {
        for need in &mut self.gres {
            let label = need.label();
            let conflict = |other: &str| {
                Code::InvalidGres
                    .because(format!("the counts of {label} and of {other} do not agree; drop one of them"))
            };
            if need.total > 0 && need.per_node > 0 {
                let nodes = exact_quotient(need.total, need.per_node).and_then(|nodes| usize::try_from(nodes).ok());
                let nodes = nodes.filter(|nodes| (self.min_nodes..=self.max_nodes).contains(nodes));
                self.min_nodes = nodes.ok_or_else(|| conflict("nodes"))?;
                self.max_nodes = self.min_nodes;
            }
            if need.total > 0 && need.per_slot > 0 {
                let tasks = exact_quotient(need.total, need.per_slot);
                let tasks = tasks.filter(|tasks| self.tasks.is_none_or(|given| given == *tasks));
                self.tasks = Some(tasks.ok_or_else(|| conflict("tasks"))?);
            }
            if need.per_node > 0 && need.per_slot > need.per_node {
                return Err(conflict("those per task"));
            }
            if need.per_node > 0 || need.per_slot > 0 {
                need.total = 0;
            }
        }
        Ok(())
    }

    pub(super) fn check_gpu_options(&self, resources: &Resources) -> Result<(), Failure> {
        let option = match (resources.cpus_per_gpu, resources.memory) {
            _ if self.has_gpus() => return Ok(()),
            (Some(1..), _) => "--cpus-per-gpu",
            (_, Some(memory)) if memory.scope() == MemoryScope::Gpu => "--mem-per-gpu",
            _ => return Ok(()),
        };
        Err(Code::InvalidGres
            .because(format!("{option} is given, but the job asks for no GPU; add --gpus, or drop it")))
    }

    pub(super) fn has_gpus(&self) -> bool {
        self.gres.iter().any(GresNeed::is_gpu)
    }

    /// `--ntasks-per-gpu`: a slot becomes one GPU with its tasks.
    pub(super) fn tie_tasks_to_gpus(&mut self, tasks_per_gpu: u64) -> Result<(), Failure> {
        let invalid = |why: &str| Code::InvalidGres.because(format!("--ntasks-per-gpu {why}"));
        let gpus = |count: fn(&GresNeed) -> u64| {
            self.gres.iter().filter(|need| need.is_gpu()).map(count).fold(0, u64::saturating_add)
        };
        let (total, per_node) = (gpus(|need| need.total), gpus(|need| need.per_node));
        if gpus(|need| need.per_slot) > 0 {
            return Err(invalid("cannot go with --gpus-per-task; drop one of them"));
        }
        if per_node > 0 {
            self.tasks_per_node = Some(per_node.saturating_mul(tasks_per_gpu));
            return Ok(());
        }
        let tasks = match (self.tasks, total) {
            (None, 0) => return Err(invalid("needs a number of GPUs or of tasks; add --gpus or --ntasks")),
            (None, _) => total.saturating_mul(tasks_per_gpu),
            (Some(tasks), _) if tasks.is_multiple_of(tasks_per_gpu) && tasks / tasks_per_gpu >= total => tasks,
            (Some(_), _) => return Err(invalid("times the number of GPUs must be the number of tasks")),
        };
        self.tasks = Some(tasks);
        match &mut self.gres.iter_mut().filter(|need| need.is_gpu()).collect::<Vec<_>>()[..] {
            [] => self.gres.push(GresNeed { name: GPU.to_owned(), per_slot: 1, ..GresNeed::default() }),
            [need] => (need.total, need.per_slot) = (0, 1),
            _ => return Err(invalid("works with one type of GPU; ask for one, or give --ntasks instead")),
        }
        self.tasks_per_slot = tasks_per_gpu;
        Ok(())
    }
}

fn exact_quotient(total: u64, each: u64) -> Option<u64> {
    total.is_multiple_of(each).then(|| total / each)
}
