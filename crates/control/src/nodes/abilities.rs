//! What a node cannot do, and keeping work that needs it away.

use std::collections::BTreeMap;
use std::sync::Arc;

use drover_model::{
    Ability, Code, Failure, Inability, JobKind, JobRequest, LaunchFailure, Resources, SelfTest, StepRequest,
};
use drover_sched::{Demand, Pool};
use drover_wire::Hello;
use drover_wire::agent::Register;

use super::Link;
use crate::Control;
use crate::state::Site;

/// An agent's report is cut to this many findings.
const MAX_INABILITIES: usize = 16;

/// The nodes that lack an ability which some work needs.
pub(crate) type UnableNodes = BTreeMap<String, Arc<[Inability]>>;

/// Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Needs {
    Launch,
    Steps,
    Terminal,
}

impl Needs {
    pub fn of_step(request: &StepRequest) -> Self {
        if request.needs_terminal { Self::Terminal } else { Self::Steps }
    }

    pub fn of_job(request: &JobRequest) -> Self {
        match &request.first_step {
            Some(step) => Self::of_step(step),
            None if request.needs_terminal => Self::Terminal,
            None if request.kind() != JobKind::Batch || request.mentions_steps => Self::Steps,
            None => Self::Launch,
        }
    }

    fn lacks(self, inability: &Inability) -> bool {
        match inability.ability() {
            Ability::Other | Ability::Containment => false,
            Ability::Launch => true,
            Ability::Steps => self >= Self::Steps,
            Ability::Terminal => self >= Self::Terminal,
        }
    }

    /// The node's own words, if it cannot do the work.
    pub fn refusal(self, inabilities: &[Inability]) -> Option<Failure> {
        let failure = inabilities.iter().find(|inability| self.lacks(inability))?.failure.clone();
        Some(Code::NodeUnable.because(failure.unwrap_or_default().to_string()))
    }
}

/// `shape`, with more nodes ruled out.
pub(crate) fn excluding<'a>(shape: &Resources, nodes: impl Iterator<Item = &'a str>) -> Resources {
    let lists = [shape.excluded_nodes.clone(), drover_hostlist::fold(nodes)];
    let lists: Vec<_> = lists.into_iter().filter(|list| !list.is_empty()).collect();
    Resources { excluded_nodes: lists.join(","), ..shape.clone() }
}

/// A release without steps is one more thing that a node may have wrong with it.
pub(super) fn inabilities(node: &str, hello: &Hello, self_test: Option<SelfTest>) -> Arc<[Inability]> {
    let too_old = (!hello.can("steps")).then(|| Inability {
        ability: Ability::Steps.into(),
        failure: Some(LaunchFailure {
            node: node.to_owned(),
            stage: "run steps".to_owned(),
            errno: 0,
            cause: format!("it runs Drover {}, which has none", hello.release.escape_debug()),
            remedy: "It takes no job until it is upgraded".to_owned(),
        }),
    });
    too_old.into_iter().chain(findings(self_test.unwrap_or_default())).collect()
}

fn findings(self_test: SelfTest) -> impl Iterator<Item = Inability> {
    self_test.inabilities.into_iter().take(MAX_INABILITIES)
}

fn keeps_work_away(link: &Link) -> bool {
    Needs::Terminal.refusal(&link.inabilities).is_some()
}

impl Control {
    pub(super) fn on_self_test(&mut self, name: &str, self_test: SelfTest) {
        self.links
            .get_mut(name)
            .map(Arc::make_mut)
            .into_iter()
            .for_each(|link| link.inabilities = findings(self_test.clone()).collect());
        self.note_abilities(name);
    }

    /// The site is worked out again at most once a batch, however many nodes have changed.
    pub(super) fn note_abilities(&mut self, name: &str) {
        let found = self.links.get(name).filter(|link| keeps_work_away(link)).map(|link| link.inabilities.clone());
        if found.as_ref() != self.site.unable_nodes.get(name) {
            let said = found.and_then(|found| Needs::Terminal.refusal(&found));
            self.log(said.map_or(format!("node {name} passes its self-test"), |it| format!("{:?}", it.detail)));
            self.index.abilities_changed = true;
        }
    }

    pub(crate) fn adopt_abilities(&mut self) {
        if self.index.abilities_changed {
            self.adopt(self.site.config.clone());
        }
    }

    pub(crate) fn unable_nodes(&self) -> UnableNodes {
        let unable = self.links.iter().filter(|(_, link)| keeps_work_away(link));
        unable.map(|(name, link)| (name.clone(), link.inabilities.clone())).collect()
    }

    /// Where other daemons open streams to a node.
    pub(super) fn stream_address(&self, name: &str, register: &Register) -> String {
        let declared = self.site.inventory.index(name).map(|node| self.site.nodes[node].address.as_str());
        host_and_port(
            Some(register.stream_host.as_str()).filter(|host| !host.is_empty()).or(declared).unwrap_or(name),
            register.stream_port,
        )
    }
}

pub(super) fn host_and_port(host: &str, port: u32) -> String {
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}

impl Site {
    /// What a request needs of a pool, on the nodes that can do its work.
    pub(crate) fn demand(&self, request: &JobRequest, pool: &Pool) -> Result<Demand, Failure> {
        if request.shape().reboot && self.config.power.reboot_program.is_empty() {
            return Err(Code::NotSupported.because("slurm.conf has no RebootProgram; leave --reboot out"));
        }
        let (demand, users) = (self.demand_on_able_nodes(request, pool)?, &self.config.helpers.allowed_users);
        Ok(if users.is_empty() || users.contains(&request.user_name) { demand } else { demand.in_present_modes() })
    }

    fn demand_on_able_nodes(&self, request: &JobRequest, pool: &Pool) -> Result<Demand, Failure> {
        let (shape, needs) = (request.shape(), Needs::of_job(request));
        let anywhere = self.inventory.demand(shape, pool, request.uid())?;
        let is_candidate = |name: &str| self.inventory.index(name).is_some_and(|it| anywhere.candidates().contains(it));
        let unable = self.unable_nodes.iter().filter(|(name, _)| is_candidate(name));
        let refusals: Vec<_> = unable.filter_map(|(name, it)| Some((name.as_str(), needs.refusal(it)?))).collect();
        let Some(first) = refusals.first() else { return Ok(anywhere) };
        match self.inventory.demand(&excluding(shape, refusals.iter().map(|it| it.0)), pool, request.uid()) {
            Ok(demand) => Ok(demand),
            // A script may never get as far as what the node cannot do.
            Err(_) if request.kind() == JobKind::Batch => Ok(anywhere),
            Err(_) => {
                let required = drover_hostlist::expand(&shape.required_nodes).unwrap_or_default();
                Err(refusals.iter().find(|(name, _)| required.iter().any(|it| it == name)).unwrap_or(first).1.clone())
            }
        }
    }
}
