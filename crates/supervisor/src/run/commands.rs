//! The commands that connect to a run: srun, sattach and sstat.

use std::time::Duration;

use drover_model::Code;
use drover_wire::stream::frame::Body;
use drover_wire::stream::open::Purpose;
use drover_wire::stream::{Finished, Resume, Started, StartedTask};

use super::{Phase, Run, measure};
use crate::protocol::{Join, Signal};
use crate::streams::{Role, Socket, refuse};

impl Run {
    pub fn join(&mut self, join: Join, socket: Socket) {
        let node = &self.start.node;
        if join.uid != 0 && join.uid != self.start.uid() {
            return refuse(socket.descriptor, Code::AccessDenied.because("the step belongs to another user"));
        }
        let refusal = match (join.open.and_then(|open| open.purpose), &self.start.step) {
            (Some(Purpose::Measure(_)), _) => {
                let usage = Body::Usage(measure::tasks(&self.tasks, &self.cell, join.gpus));
                return self.streams.admit(Role::Enquirer, socket, Some(usage), Vec::new());
            }
            (Some(Purpose::Attach(_)), Some(_)) => return self.attach(socket),
            (Some(Purpose::Resume(Resume { token })), Some(step)) if token == step.token => {
                return self.streams.resume(socket);
            }
            (None, _) => Code::Protocol.because(format!("the step's supervisor on {node} is too old for this request")),
            (Some(_), None) => Code::NotSupported.because("a batch script has no streams; read its output file"),
            (Some(_), Some(_)) => {
                Code::Disabled.because(format!("another command has already started the step on {node}"))
            }
        };
        refuse(socket.descriptor, refusal);
    }

    fn attach(&mut self, socket: Socket) {
        let greeting = (!self.tasks.is_empty()).then(|| self.started());
        let exits = self.tasks.iter().filter_map(|task| task.ending.clone()).map(Body::Exited);
        let last = matches!(self.phase, Phase::Parting | Phase::Done).then(|| self.finished());
        self.streams.admit(Role::Watcher, socket, greeting, exits.chain(last).collect());
    }

    pub fn on_peer_ready(&mut self, position: usize) {
        for asked in self.streams.on_peer_ready(position) {
            match asked {
                Body::Signal(signal) => self.signal(&Signal { signal, descendants: true }),
                Body::Terminate(order) => {
                    let step = self.start.step.as_ref().filter(|_| !order.immediately);
                    self.stop(Duration::from_secs(step.map_or(0, |step| step.grace_seconds.into())), "");
                }
                Body::Exchange(bytes) => self.mpi.iter_mut().for_each(|mpi| mpi.on_exchange(&bytes)),
                _ => {}
            }
        }
    }

    /// Says why nothing seems to happen.
    pub(super) fn explain_slow_start(&mut self) {
        let stuck = match &self.phase {
            Phase::Preparing(..) => Some("the step".to_owned()),
            _ => self.tasks.iter().find(|task| task.is_starting()).map(|task| format!("task {}", task.id)),
        };
        if let Some(stuck) = stuck {
            let (node, what) = (&self.start.node, "its files, working directory or program");
            self.note(&format!(
                "warning: on {node}, {stuck} is still opening {what}; check for a FIFO or a slow file server\n"
            ));
        }
    }

    pub(super) fn started(&self) -> Body {
        let tasks = self.tasks.iter().map(|task| StartedTask { id: task.id, pid: task.pid().unwrap_or(0) });
        Body::Started(Started { tasks: tasks.collect() })
    }

    pub(super) fn finished(&self) -> Body {
        Body::Finished(Finished { exit: self.outcome.exit, failure: self.outcome.failure.clone() })
    }
}
