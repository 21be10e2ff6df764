//! The vocabulary of the tests: clusters, requests written like sbatch's options, and outcomes as text.

use drover_model::{
    Allocation, Failure, GresDevice, GresRequest, GresScope, GresSpec, Memory, MemoryScope, NodeShare, NodeSpec,
    Partition, Resources, Selection, Sharing,
};
use drover_sched::{Demand, Inventory, NodeSet};

pub const USER: u32 = 1000;

#[derive(Clone, Debug)]
pub struct Site {
    pub nodes: Vec<NodeSpec>,
    pub selection: Selection,
    pub partition: Partition,
}

pub fn memory(mib: u64, scope: MemoryScope) -> Option<Memory> {
    Some(Memory { mib, scope: scope.into() })
}

/// One device for each list of close cores.
pub fn gpus(kind: &str, cores: &[&[u32]]) -> GresSpec {
    let devices = cores.iter().map(|cores| GresDevice { cores: cores.to_vec(), ..GresDevice::default() }).collect();
    GresSpec { name: "gpu".into(), kind: kind.into(), count: cores.len() as u64, devices, ..GresSpec::default() }
}

/// n1 to n4, each with two sockets of four cores and 16000 MiB. n1 and n2 are intel; n3 and n4 are amd, with two GPUs.
pub fn lab() -> Site {
    let node = |number: u32| NodeSpec {
        name: format!("n{number}"),
        cpus: 8,
        sockets: 2,
        cores_per_socket: 4,
        threads_per_core: 1,
        memory_mib: 16000,
        features: vec![if number < 3 { "intel" } else { "amd" }.into(), "ib".into()],
        gres: if number < 3 { Vec::new() } else { vec![gpus("a100", &[&[], &[]])] },
        ..NodeSpec::default()
    };
    let nodes: Vec<NodeSpec> = (1..=4).map(node).collect();
    Site {
        partition: Partition {
            nodes: nodes.iter().map(|node| node.name.clone()).collect(),
            ..Partition::named("main")
        },
        selection: Selection {
            memory_is_consumable: true,
            default_memory: memory(100, MemoryScope::Cpu),
            ..Selection::default()
        },
        nodes,
    }
}

impl Site {
    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub fn with_nodes(mut self, change: impl FnMut(&mut NodeSpec)) -> Self {
        self.nodes.iter_mut().for_each(change);
        self
    }

    pub fn up(&self) -> Cluster {
        let mut inventory = Inventory::new(&self.nodes, &self.selection, &["gpu".into(), "mps".into()]);
        (0..self.nodes.len()).for_each(|node| inventory.set_available(node, true));
        Cluster { inventory, partition: self.partition.clone() }
    }

    /// Each row is why, the jobs (separated by `;`) in the order they come, and what the last of them gets.
    #[track_caller]
    pub fn check(&self, show: fn(&NodeShare) -> String, rows: &[(&str, &str, &str)]) {
        let mut wrong = Vec::new();
        for (why, jobs, expected) in rows {
            let mut cluster = self.up();
            let outcome = jobs.split(';').map(|job| cluster.outcome(job, show)).collect::<Vec<_>>().pop();
            if outcome.as_deref() != Some(expected) {
                wrong.push(format!("{why}: `{jobs}` gave {outcome:?}, not {expected:?}"));
            }
        }
        assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
    }
}

pub struct Cluster {
    pub inventory: Inventory,
    pub partition: Partition,
}

impl Cluster {
    pub fn demand(&self, options: &str) -> Result<Demand, Failure> {
        let (resources, uid) = request(options);
        self.inventory.demand(&resources, &self.inventory.pool(&self.partition), uid)
    }

    pub fn start(&mut self, options: &str) -> Option<Allocation> {
        let allocation = self.inventory.place(&self.demand(options).ok()?, &NodeSet::default())?;
        self.inventory.claim(&allocation, request(options).1);
        Some(allocation)
    }

    pub fn outcome(&mut self, options: &str, show: fn(&NodeShare) -> String) -> String {
        match (self.demand(options).map(|demand| demand.over_limit().map(Failure::code)), self.start(options)) {
            (_, Some(allocation)) => {
                let shares = allocation.shares.iter().map(|share| format!("{}:{}", share.node, show(share)));
                shares.collect::<Vec<_>>().join(" ")
            }
            (Err(failure), _) => format!("refused {:?}", failure.code()),
            (Ok(Some(code)), _) => format!("over {code:?}"),
            (Ok(None), _) => "waits".to_owned(),
        }
    }
}

pub fn cpus(share: &NodeShare) -> String {
    share.cpus.len().to_string()
}

pub fn cpus_and_tasks(share: &NodeShare) -> String {
    format!("{}/{}", share.cpus.len(), share.tasks)
}

pub fn cpus_and_memory(share: &NodeShare) -> String {
    format!("{}/{}M", share.cpus.len(), share.memory_mib)
}

pub fn cpu_ids(share: &NodeShare) -> String {
    list(&share.cpus)
}

pub fn list(numbers: &[u32]) -> String {
    numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(",")
}

/// Reads words of the forms `-n4` and `--name=value`. `--uid` says whose job it is.
pub fn request(options: &str) -> (Resources, u32) {
    let (mut shape, mut uid) = (Resources::default(), USER);
    for word in options.split_whitespace() {
        let long = word.strip_prefix("--").map(|rest| rest.split_once('=').unwrap_or((rest, "")));
        let (name, value) = long.unwrap_or_else(|| word[1..].split_at(1));
        let (number, large) = (value.parse::<u32>().ok(), value.parse::<u64>().unwrap_or(0));
        match name {
            "N" => {
                let (least, most) = value.split_once('-').unwrap_or((value, value));
                (shape.min_nodes, shape.max_nodes) = (least.parse().ok(), most.parse().ok());
            }
            "n" => shape.tasks = number,
            "c" => shape.cpus_per_task = number,
            "ntasks-per-node" => shape.tasks_per_node = number,
            "ntasks-per-socket" => shape.tasks_per_socket = number,
            "ntasks-per-core" => shape.tasks_per_core = number,
            "ntasks-per-gpu" => shape.tasks_per_gpu = number,
            "cpus-per-gpu" => shape.cpus_per_gpu = number,
            "mincpus" => shape.min_cpus_per_node = number,
            "total-cpus" => shape.min_cpus = number,
            "sockets-per-node" => shape.sockets_per_node = number,
            "cores-per-socket" => shape.cores_per_socket = number,
            "threads-per-core" => shape.threads_per_core = number,
            "mem" => shape.memory = memory(large, MemoryScope::Node),
            "mem-per-cpu" => shape.memory = memory(large, MemoryScope::Cpu),
            "mem-per-gpu" => shape.memory = memory(large, MemoryScope::Gpu),
            "tmp" => shape.tmp_disk_mib = large,
            "gres" => shape.gres.push(gres(value, GresScope::Node)),
            "G" => shape.gres.push(gres(&format!("gpu:{value}"), GresScope::Job)),
            "gpus-per-task" => shape.gres.push(gres(&format!("gpu:{value}"), GresScope::Task)),
            "gpus-per-socket" => shape.gres.push(gres(&format!("gpu:{value}"), GresScope::Socket)),
            "C" => shape.constraint = value.into(),
            "prefer" => shape.prefer = value.into(),
            "batch" => shape.batch_constraint = value.into(),
            "w" => shape.required_nodes = value.into(),
            "x" => shape.excluded_nodes = value.into(),
            "m" => shape.distribution = value.into(),
            "exclusive" => shape.set_sharing(if value == "user" { Sharing::ExclusiveUser } else { Sharing::Exclusive }),
            "O" => shape.overcommit = true,
            "contiguous" => shape.contiguous = true,
            "spread-job" => shape.spread = true,
            "use-min-nodes" => shape.use_min_nodes = true,
            "uid" => uid = large as u32,
            _ => panic!("the tests know no option {word}"),
        }
    }
    (shape, uid)
}

fn gres(text: &str, scope: GresScope) -> GresRequest {
    let (label, count) = text.rsplit_once(':').expect("a count");
    let (name, kind) = label.split_once(':').unwrap_or((label, ""));
    GresRequest { name: name.into(), kind: kind.into(), count: count.parse().expect("a number"), scope: scope.into() }
}
