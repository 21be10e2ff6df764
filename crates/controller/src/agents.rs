//! The agents that are connected, and what is asked of them apart from `control`: to restart, and to look at a job.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use drover_control::Session;
use drover_model::{Code, Failure, RELEASE, Timestamp};
use drover_wire::Hello;
use drover_wire::agent::order;
use drover_wire::command::AgentInfo;
use drover_wire::inspect::{Answer, Question, answer, question};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use crate::owner::Outgoing;
use crate::shared::lock;

/// The agent may have to try several binaries, each for 10 s.
const ANSWER_TIME: Duration = Duration::from_secs(40);
/// More than the agent gives a file server.
const QUESTION_TIME: Duration = Duration::from_secs(15);
/// That one agent has yet to answer.
const MAX_QUESTIONS: usize = 128;
const MAX_QUESTIONS_OF_A_USER: usize = 16;

static NEXT_SERIAL: AtomicU64 = AtomicU64::new(1);

struct Agent {
    session: Session,
    info: AgentInfo,
    can_restart: bool,
    can_inspect: bool,
    /// By serial: who asks, and where the answer goes.
    questions: BTreeMap<u64, (u32, oneshot::Sender<Answer>)>,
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
        let agent = Agent {
            session,
            info,
            can_restart: hello.can("restart"),
            can_inspect: hello.can("inspect"),
            questions: BTreeMap::new(),
            outbox: outbox.downgrade(),
            objection: None,
        };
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

    pub fn hear(&self, node: &str, answer: Answer) {
        if let Some((_, asker)) = lock(&self.0).get_mut(node).and_then(|agent| agent.questions.remove(&answer.serial)) {
            drop(asker.send(answer));
        }
    }

    /// It fails with `InvalidNodeState` if the node cannot be asked.
    pub async fn ask(&self, node: &str, uid: u32, body: question::Body) -> Result<answer::Body, Failure> {
        let away = |why: &str| Code::InvalidNodeState.because(why);
        let (serial, (sender, answer)) = (NEXT_SERIAL.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        {
            let mut agents = lock(&self.0);
            let agent = agents.get_mut(node).ok_or_else(|| away("its agent is not connected"))?;
            if !agent.can_inspect {
                return Err(away(&format!("it runs Drover {}; upgrade it", agent.info.release.escape_debug())));
            }
            agent.questions.retain(|_, (_, asker)| !asker.is_closed());
            let own = agent.questions.values().filter(|(asker, _)| *asker == uid).count();
            if agent.questions.len() >= MAX_QUESTIONS || own >= MAX_QUESTIONS_OF_A_USER {
                return Err(away("it has too many such requests to answer; try again shortly"));
            }
            let order = Outgoing::Order(order::Body::Inspect(Question { serial, body: Some(body) }).into());
            let sent = agent.outbox.upgrade().and_then(|outbox| outbox.try_send(order).ok());
            sent.ok_or_else(|| away("its agent takes no orders just now"))?;
            agent.questions.insert(serial, (uid, sender));
        }
        match timeout(QUESTION_TIME, answer).await.ok().and_then(|answer| answer.ok()?.body) {
            Some(answer::Body::Failure(why)) => Err(Code::Other.because(why.replace(char::is_control, " "))),
            Some(body) => Ok(body),
            None => Err(away("its agent has not answered")),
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
