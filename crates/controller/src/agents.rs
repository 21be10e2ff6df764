//! The agents that are connected, for `drover upgrade`: which release each runs, and the way to have one restart.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use drover_control::Session;
use drover_model::{Code, Failure, RELEASE, Timestamp};
use drover_wire::Hello;
use drover_wire::agent::order;
use drover_wire::command::AgentInfo;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use crate::owner::Outgoing;
use crate::shared::lock;

/// The agent may have to try several binaries, each for 10 s.
const ANSWER_TIME: Duration = Duration::from_secs(40);

struct Agent {
    session: Session,
    info: AgentInfo,
    can_restart: bool,
    /// Weak, since a session ends when the owner drops its outbox.
    outbox: mpsc::WeakSender<Outgoing>,
    /// Gets the agent's objection to a restart, or is dropped when it hangs up.
    objection: Option<oneshot::Sender<String>>,
}

#[derive(Default)]
pub struct Agents(Mutex<BTreeMap<String, Agent>>);

impl Agents {
    pub fn arrive(
        &self,
        node: &str,
        session: Session,
        hello: &Hello,
        started: Timestamp,
        outbox: &mpsc::Sender<Outgoing>,
    ) {
        let info = AgentInfo { node: node.to_owned(), release: hello.release.clone(), start_time: started };
        let agent =
            Agent { session, info, can_restart: hello.can("restart"), outbox: outbox.downgrade(), objection: None };
        lock(&self.0).insert(node.to_owned(), agent);
    }

    pub fn leave(&self, node: &str, session: Session) {
        let mut agents = lock(&self.0);
        if agents.get(node).is_some_and(|agent| agent.session == session) {
            agents.remove(node);
        }
    }

    pub fn object(&self, node: &str, why: String) {
        if let Some(asker) = lock(&self.0).get_mut(node).and_then(|agent| agent.objection.take()) {
            drop(asker.send(why));
        }
    }

    pub fn list(&self) -> Vec<AgentInfo> {
        lock(&self.0).values().map(|agent| agent.info.clone()).collect()
    }

    /// Returns once the agent has hung up in order to restart.
    pub async fn restart(&self, node: &str, release: String) -> Result<(), Failure> {
        let failed = |why: &str| Code::InvalidNodeState.because(format!("{}: {why}", node.escape_debug()));
        let (sender, objection) = oneshot::channel();
        {
            let mut agents = lock(&self.0);
            let agent = agents.get_mut(node).ok_or_else(|| failed("its agent is not connected"))?;
            if !agent.can_restart {
                let theirs = agent.info.release.escape_debug();
                return Err(Code::NotSupported.because(format!(
                    "{node} runs Drover {theirs}, which Drover {RELEASE} cannot restart from here; run `drover upgrade` there"
                )));
            }
            if agent.objection.as_ref().is_some_and(|asker| !asker.is_closed()) {
                return Err(failed("its agent has already been asked to restart"));
            }
            let order = Outgoing::Order(order::Body::Restart(release).into());
            let sent = agent.outbox.upgrade().and_then(|outbox| outbox.try_send(order).ok());
            sent.ok_or_else(|| failed("its agent takes no orders just now"))?;
            agent.objection = Some(sender);
        }
        match timeout(ANSWER_TIME, objection).await {
            Ok(Ok(why)) => Err(failed(&why.replace(char::is_control, " "))),
            Ok(Err(_)) => Ok(()),
            Err(_) => Err(failed("its agent has neither restarted nor said why; read its log")),
        }
    }
}
