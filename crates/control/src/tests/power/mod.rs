//! Nodes that boot and power down. The tests play the agents and the site's programs.

mod dynamic;
mod modes;
mod reboots;
mod saving;

use drover_config::Config;
use drover_model::{Code, NodeInfo};
use drover_wire::agent::{ModesRead, Reboot, Register, order, report};
use drover_wire::command::{PowerChange, UpdateNodes};

use super::cluster::{Cluster, NODES, SITE};
use crate::{Command, Event, ProgramResult};

const SAVING: &str = "SuspendProgram=/suspend ResumeProgram=/resume ResumeFailProgram=/failed SuspendTimeout=10 \
                      ResumeTimeout=200\n";
const REBOOTS: &str = "RebootProgram=/reboot ResumeTimeout=200\n";
const HELPERS: &str = "Feature=fast,safe Helper=/mode\nMutuallyExclusive=fast,safe\n";

impl Cluster {
    /// Both nodes are in the mode "safe".
    fn with_modes(settings: &str, helpers: &str) -> Self {
        let config = Config::parse_with_helpers(&format!("{SITE}{settings}"), helpers).unwrap();
        let mut c = Self::with_config(config, Vec::new());
        NODES.iter().for_each(|name| c.report_modes(name, "safe"));
        c
    }

    fn report_modes(&mut self, name: &str, modes: &str) {
        let asked = self.boot_orders.extract_if(.., |it| it.0 == name && matches!(it.1, order::Body::ReadModes(_)));
        assert!(asked.count() > 0, "{name} was not asked for its modes");
        let active = modes.split(',').map(str::to_owned).collect();
        self.tell(name, report::Body::Modes(ModesRead { active, failure: String::new() }));
        self.commit();
    }

    /// The node comes back with a new boot id.
    fn boot(&mut self, name: &str) {
        self.reboot(name);
        self.connect(name);
        self.commit();
    }

    fn start_agent(&mut self, name: &str, instance: u64, booted: bool) {
        self.connect_as(name, Register { instance, booted, ..Register::default() });
        self.commit();
    }

    fn reboot_orders(&mut self) -> Vec<(String, Reboot)> {
        let orders = self.boot_orders.extract_if(.., |it| matches!(it.1, order::Body::Reboot(_)));
        orders.filter_map(|(name, it)| if let order::Body::Reboot(it) = it { Some((name, it)) } else { None }).collect()
    }

    /// Lets each program that was asked for succeed, and returns their command lines.
    fn programs(&mut self) -> Vec<String> {
        let mut lines = Vec::new();
        for (errand, program) in std::mem::take(&mut self.node_programs) {
            lines.push(format!("{} {}", program.path, program.arguments.join(" ")));
            self.handle(Event::ProgramEnded { errand, result: ProgramResult::default() });
        }
        self.commit();
        lines
    }

    fn node(&self, name: &str) -> NodeInfo {
        self.view.nodes(self.now).find(|info| info.spec.as_ref().unwrap().name == name).unwrap()
    }

    /// As in "down: ResumeTimeout reached"; empty for a node in service.
    fn trouble(&self, name: &str) -> String {
        let record = self.node(name).record.unwrap();
        let states = [(record.down, "down: "), (record.drain, "drain: ")];
        states.iter().filter(|it| it.0).map(|it| it.1).chain([record.reason.as_str()]).collect()
    }

    fn update_nodes(&mut self, nodes: &str, update: UpdateNodes) -> Result<(), Code> {
        self.ask(0, &[], Command::UpdateNodes(UpdateNodes { nodes: nodes.to_owned(), ..update })).map(drop)
    }

    fn power(&mut self, nodes: &str, change: PowerChange) {
        self.update_nodes(nodes, UpdateNodes { power: change.into(), ..UpdateNodes::default() }).unwrap();
    }

    fn job(&self, id: u32) -> drover_model::Job {
        self.unfinished().into_iter().find(|job| job.id() == id).unwrap()
    }
}
