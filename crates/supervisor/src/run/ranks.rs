//! A step's part in MPI: when its ports open and close, and the wait for a PMIx server that was asked for by name.

use std::io;
use std::time::Duration;

use drover_model::{Exit, LaunchFailure};
use drover_pmi::World;
use drover_pmi::protocol::{Failure, Offer};
use drover_sys::children;
use drover_wire::agent::Outcome;

use super::{Context, Phase, Run, Timer};
use crate::mpi::{Mpi, OTHER_KINDS, Socket};
use crate::outcome_of;
use crate::poll::Waits;
use crate::serve::Source;

const LOAD_PATIENCE: Duration = Duration::from_secs(30);
/// How long the PMIx server has to remove the ranks' files.
const EXIT_PATIENCE: Duration = Duration::from_secs(2);

impl Run {
    pub(super) fn offer_mpi(&mut self) -> Result<(), Box<Outcome>> {
        let Some(setup) = self.start.step.as_ref().map(|step| &step.mpi).filter(|setup| !setup.is_empty()) else {
            return Ok(());
        };
        let world = World::decode(setup)
            .map_err(|error| self.start.failed("read the step's ranks", io::Error::other(error), "Use --mpi=none"))?;
        let is_named = world.setup().offer() != Offer::Any;
        match Mpi::offer(world, &mut self.start, self.cell.confinement()) {
            Ok(mpi) => self.mpi = Some(mpi),
            Err(error) => {
                let remedy = "Use --mpi=pmi2 or --mpi=none, or ask an administrator to check the node's loopback ports";
                let failed = self.start.failed("open a port for MPI", error, remedy);
                if is_named {
                    return Err(failed.into());
                }
                // Most steps have no use for it.
                failed.failure.iter().for_each(|failure| self.note(&format!("warning: {failure}\n")));
            }
        }
        Ok(())
    }

    /// Says whether the tasks must wait.
    pub(super) fn wait_for_pmix(&mut self) -> Result<bool, Box<Outcome>> {
        let Some(mpi) = self.mpi.as_mut().filter(|mpi| mpi.holds_tasks()) else { return Ok(false) };
        mpi.start_pmix(&self.start);
        if let Some(refusal) = mpi.take_refusal() {
            return Err(self.without_pmix(refusal).into());
        }
        (self.phase, self.has_children) = (Phase::AwaitingPmix, true);
        self.set(Timer::PmixTooSlow, LOAD_PATIENCE);
        Ok(true)
    }

    pub(super) fn end_wait_for_pmix(&mut self, context: &Context) {
        let (Phase::AwaitingPmix, Some(mpi)) = (&self.phase, &mut self.mpi) else { return };
        if let Some(refusal) = mpi.take_refusal() {
            self.abort(self.without_pmix(refusal));
        } else if !mpi.holds_tasks() {
            self.timers.remove(&Timer::PmixTooSlow);
            if let Err(outcome) = self.launch(context) {
                self.abort(*outcome);
            }
        }
    }

    /// The run was ended while its tasks waited.
    pub(super) fn forgo_tasks(&mut self) {
        self.abort(Outcome {
            exit: Some(Exit { code: 0, signal: libc::SIGKILL.unsigned_abs() }),
            ..Outcome::default()
        });
    }

    pub(super) fn give_up_on_pmix(&mut self) {
        if let Some(server) = self.mpi.as_ref().and_then(Mpi::child) {
            children::signal_group(server, libc::SIGKILL);
        }
        if let Phase::AwaitingPmix = self.phase {
            let cause = format!("libpmix has not loaded in {} s", LOAD_PATIENCE.as_secs());
            self.abort(self.without_pmix(Failure::new(cause, format!("Check its file server, {OTHER_KINDS}"))));
        }
    }

    fn without_pmix(&self, Failure { cause, remedy }: Failure) -> Outcome {
        let (node, stage) = (self.start.node.clone(), "start a PMIx server".to_owned());
        outcome_of(self.start.key.unwrap_or_default(), LaunchFailure { node, stage, errno: 0, cause, remedy }, false)
    }

    pub fn watch_mpi<'a>(&'a self, waits: &mut Waits<'a, Source>) {
        self.mpi.iter().filter(|_| self.streams.takes_exchange()).for_each(|mpi| mpi.watch(waits));
    }

    pub fn on_mpi_ready(&mut self, socket: Socket, context: &Context) {
        let Some(mpi) = &mut self.mpi else { return };
        mpi.on_ready(socket, &self.start);
        self.has_children |= mpi.child().is_some();
        self.end_wait_for_pmix(context);
    }

    pub(super) fn send_mpi_mail(&mut self) {
        if let Some(mpi) = &mut self.mpi {
            self.streams.exchange(&mpi.take_mail());
        }
    }

    pub(super) fn close_mpi(&mut self) {
        let Some(mpi) = &mut self.mpi else { return };
        mpi.close();
        if mpi.child().is_some() {
            self.set(Timer::PmixTooSlow, EXIT_PATIENCE);
        }
    }
}
