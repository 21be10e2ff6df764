//! Nodes that slurm.conf does not declare: made by `scontrol create`, or by their own agents.

use drover_model::{Code, DeclaredState, Failure, Hardware, NodeRecord, NodeSpec};

use crate::{Caller, Control};

const MAX_LINE_BYTES: usize = 64 << 10;
/// A description with any of these says all that there is to say of the CPUs.
const CPU_KEYS: [&str; 7] =
    ["cpus", "procs", "boards", "sockets", "socketsperboard", "corespersocket", "threadspercore"];

impl Control {
    pub(crate) fn create_nodes(&mut self, caller: &Caller, line: &str) -> Result<(), Failure> {
        let specs = self.read_description(line)?;
        if specs.iter().any(|spec| !matches!(spec.declared_state(), DeclaredState::Cloud | DeclaredState::Future)) {
            return Err(Code::InvalidNodeState.because("give State=CLOUD or State=FUTURE"));
        }
        if let Some(spec) = specs.iter().find(|spec| self.site.inventory.index(&spec.name).is_some()) {
            let failure = Code::InvalidNodeName.because(format!("there is a node {} already", spec.name));
            return Err(Failure { phrase: "Node name already exists in the table".to_owned(), ..failure });
        }
        let names = drover_hostlist::fold(specs.iter().map(|spec| spec.name.as_str()));
        self.add_nodes(specs)?;
        self.log(format!("uid {} created nodes {names}", caller.identity.uid));
        Ok(())
    }

    /// A node that an administrator has declared or created, or that has jobs, stays as it is.
    pub(super) fn register_dynamic_node(&mut self, name: &str, conf: &str, found: &Hardware) -> Result<(), Failure> {
        let known = self.site.inventory.index(name);
        let is_own =
            |node| self.site.is_dynamic(node) && self.site.nodes[node].declared_state() == DeclaredState::Unknown;
        if known.is_some_and(|node| !is_own(node) || !self.index.jobs_by_node[node].is_empty()) {
            return Ok(());
        }
        let mut keys =
            conf.split_whitespace().filter_map(|word| word.split_once('=')).map(|(key, _)| key.to_lowercase());
        let Hardware { sockets, cores_per_socket, threads_per_core, memory_mib, .. } = found;
        let cpus = match keys.any(|key| CPU_KEYS.contains(&key.as_str())) {
            true => String::new(),
            false => format!("Sockets={sockets} CoresPerSocket={cores_per_socket} ThreadsPerCore={threads_per_core}"),
        };
        let specs = self.read_description(&format!("NodeName={name} {cpus} RealMemory={memory_mib} {conf}"))?;
        if !matches!(&specs[..], [only] if only.name == name) {
            return Err(Code::InvalidNodeName.because("--conf cannot name a node; the agent's own name is used"));
        }
        if self.node_records.get(name).and_then(|record| record.created.as_ref()) != specs.first() {
            self.add_nodes(specs)?;
            self.log(format!("node {name} has registered as a dynamic node"));
            self.site.inventory.index(name).into_iter().for_each(|node| self.apply_declared_state(node));
        }
        Ok(())
    }

    fn read_description(&self, line: &str) -> Result<Vec<NodeSpec>, Failure> {
        if line.len() > MAX_LINE_BYTES {
            return Err(Code::TooLarge.because(format!("a node's description may have {MAX_LINE_BYTES} bytes")));
        }
        self.site.config.describe_nodes(line).map_err(|fault| Code::InvalidConfiguration.because(fault))
    }

    fn add_nodes(&mut self, specs: Vec<NodeSpec>) -> Result<(), Failure> {
        let config = self.site.config.clone();
        if let Some(spec) = specs.iter().find(|spec| config.node_sets.contains_key(&spec.name)) {
            return Err(Code::InvalidNodeName.because(format!("{} is the name of a NodeSet", spec.name)));
        }
        let added = specs.iter().filter(|spec| self.site.inventory.index(&spec.name).is_none()).count();
        let (total, most) =
            (self.site.nodes.len() + added, config.nodes.len().max(config.power.max_node_count as usize));
        if added > 0 && total > most {
            let why = format!("that makes {total} nodes, and MaxNodeCount is {most}; raise it in slurm.conf");
            return Err(Failure { phrase: "Node table is full".to_owned(), ..Code::InvalidNodeCount.because(why) });
        }
        for spec in specs {
            let earlier = self.node_records.get(&spec.name).filter(|record| record.created.is_some());
            let earlier = earlier.cloned().unwrap_or_default();
            self.put_node_record(NodeRecord { name: spec.name.clone(), created: Some(spec), ..earlier });
        }
        self.adopt_node_list();
        Ok(())
    }

    pub(crate) fn delete_nodes(&mut self, caller: &Caller, list: &str) -> Result<(), Failure> {
        let (nodes, site) = (self.named_nodes(list)?, self.site.clone());
        for &node in &nodes {
            let name = &site.nodes[node].name;
            if !site.is_dynamic(node) {
                return Err(Code::InvalidNodeState.because(format!("{name} is not dynamic; take it out of slurm.conf")));
            } else if let Some(job) = self.index.jobs_by_node[node].first() {
                return Err(Code::NodesBusy.because(format!("job {job} is on {name}; drain the node first")));
            } else if let Some(it) = self.calendar.iter().find(|it| it.shares.iter().any(|share| share.node == *name)) {
                return Err(Code::NodesBusy.because(format!("{name} is in the reservation {}", it.name)));
            }
        }
        for &node in &nodes {
            self.put_node_record(NodeRecord { name: site.nodes[node].name.clone(), ..NodeRecord::default() });
        }
        self.log(format!("uid {} deleted nodes {}", caller.identity.uid, site.hostlist(nodes)));
        self.adopt_node_list();
        Ok(())
    }

    fn put_node_record(&mut self, record: NodeRecord) {
        self.node_records.insert(record.name.clone(), record.clone());
        self.out.changes.nodes.push(record);
    }

    fn adopt_node_list(&mut self) {
        self.adopt(self.site.config.clone());
        self.note_cluster_event(None);
    }
}
