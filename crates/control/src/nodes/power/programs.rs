//! The site's programs that the controller runs for nodes.

use std::collections::{BTreeMap, BTreeSet};

use drover_model::{Job, NodeProgram, Sharing};
use drover_sched::NodeIndex;
use serde_json::{Value, json};

use crate::{Control, Errand, Program, ProgramResult};

/// Nothing waits for these programs, so they get this long beyond their nodes' timeouts.
const EXTRA_SECONDS: i64 = 3600;

impl Control {
    pub(super) fn run_owed_programs(&mut self, nodes: &BTreeSet<NodeIndex>) {
        // A reboot's modes are an argument, so only nodes that have the same go together.
        let mut runs: BTreeMap<(NodeProgram, String), Vec<NodeIndex>> = BTreeMap::new();
        for &node in nodes {
            let cycle = self.cycle(node);
            if cycle.owed() != NodeProgram::None && !self.power.asked.contains_key(&self.site.nodes[node].name) {
                let boot = cycle.boot.as_ref().filter(|_| cycle.owed() == NodeProgram::Reboot);
                runs.entry((cycle.owed(), boot.map(|it| it.modes.join(",")).unwrap_or_default()))
                    .or_default()
                    .push(node);
            }
        }
        runs.into_iter().for_each(|((which, modes), nodes)| self.run_for_nodes(which, modes, &nodes));
    }

    fn run_for_nodes(&mut self, which: NodeProgram, modes: String, nodes: &[NodeIndex]) {
        let site = self.site.clone();
        let (path, list) = (site.config.power.program(which), site.hostlist(nodes.iter().copied()));
        if path.is_empty() {
            return nodes.iter().for_each(|&node| self.owe(node, NodeProgram::None));
        }
        self.power.runs += 1;
        let serial = self.power.runs;
        self.power.asked.extend(nodes.iter().map(|&node| (site.nodes[node].name.clone(), serial)));
        let longest = nodes.iter().map(|&node| site.resume_timeout(node).max(site.suspend_timeout(node))).max();
        // Only RebootProgram may have arguments of its own.
        let mut words =
            path.split(|c| c == ' ' && which == NodeProgram::Reboot).filter(|it| !it.is_empty()).map(str::to_owned);
        let program = Program {
            path: words.next().unwrap_or_default(),
            arguments: words.chain([list.clone()]).chain(Some(modes).filter(|it| !it.is_empty())).collect(),
            seconds: (longest.unwrap_or_default() + EXTRA_SECONDS).try_into().unwrap_or(u32::MAX),
            file: (which == NodeProgram::Resume).then(|| ("SLURM_RESUME_FILE".to_owned(), self.resume_file(nodes))),
            ..Program::default()
        };
        self.log(format!("{} is run for {list}", which.key()));
        self.run_program(Errand::Nodes { program: which, nodes: list, serial }, program);
    }

    /// Which jobs the nodes are powered up for.
    fn resume_file(&self, nodes: &[NodeIndex]) -> String {
        let mut by_job = BTreeMap::<_, Vec<NodeIndex>>::new();
        for &node in nodes {
            self.index.jobs_by_node[node].iter().for_each(|id| by_job.entry(*id).or_default().push(node));
        }
        let entry = |(id, nodes): (_, Vec<NodeIndex>)| Some(describe(self.jobs.get(id)?, self.site.hostlist(nodes)));
        let jobs: Vec<Value> = by_job.into_iter().filter_map(entry).collect();
        json!({"all_nodes_resume": self.site.hostlist(nodes.iter().copied()), "jobs": jobs}).to_string()
    }

    /// A program that fails may have done its work all the same, so the node keeps its time.
    pub(crate) fn on_node_program_ended(
        &mut self,
        which: NodeProgram,
        list: &str,
        serial: u64,
        result: &ProgramResult,
    ) {
        let said = result.stderr.lines().map(str::trim).rfind(|line| !line.is_empty());
        let said = said.map(|line| format!(", saying {line:?}")).unwrap_or_default();
        let complaint =
            result.failure.as_ref().map(|it| super::modes::one_line(&format!("{} {it}{said}", which.key())));
        if let Some(complaint) = &complaint {
            self.log(format!("nodes {list}: {complaint}"));
        }
        let names: Vec<_> = self.power.asked.extract_if(.., |_, run| *run == serial).map(|(name, _)| name).collect();
        for node in names.iter().filter_map(|name| self.site.inventory.index(name)).collect::<Vec<_>>() {
            self.edit_cycle(node, |cycle| {
                cycle.set_owed(NodeProgram::None);
                if let Some((boot, complaint)) =
                    cycle.boot.as_mut().filter(|it| it.deadline.is_some()).zip(complaint.as_ref())
                {
                    boot.complaint.clone_from(complaint);
                }
            });
        }
    }
}

fn describe(job: &Job, resumed: String) -> Value {
    let (request, shape) = (&job.request, job.request.shape());
    let unless_empty = |text: &String| (!text.is_empty()).then(|| text.clone());
    let is_whole = job.shares().iter().any(|share| share.exclusive);
    let exclusive = match shape.sharing() {
        _ if is_whole => "NODE",
        Sharing::ExclusiveUser => "USER",
        _ => "NO",
    };
    json!({
        "exclusive": exclusive,
        "extra": unless_empty(&request.extra),
        "features": unless_empty(&shape.constraint),
        "job_id": job.id(),
        "nodes_alloc": job.node_list(),
        "nodes_resume": resumed,
        "oversubscribe": if is_whole { "NO" } else { "OK" },
        "partition": job.status.partition,
        "reservation": unless_empty(&request.reservation),
    })
}
