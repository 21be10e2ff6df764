//! `--mpi`, and the hub through which the nodes' ranks find each other.

use std::time::Instant;

use drover_model::StepKind;
use drover_model::text::mpi::MpiKind;
use drover_pmi::{Hub, HubEffect, Verdict, World};
use drover_sys::pmix::Library;
use drover_wire::channel::CHUNK_BYTES;
use drover_wire::command::Granted;
use drover_wire::stream::frame::Body;

use super::invocation::Invocation;
use crate::common::{Console, Error, Result};
use crate::running_step::Place;
use crate::task_io::TaskIo;
use crate::tasks::Choices;

/// Refuses a kind before anything is queued, or lists the kinds and exits.
pub fn check(name: Option<&str>, console: &mut Console) -> Result {
    if name != Some("list") {
        return parse(name.unwrap_or_default()).map(drop);
    }
    writeln!(console, "MPI plugin types are...\n\tnone\n\tpmi2");
    // Tools choose by this list, so it names PMIx only if this machine has it.
    match Library::load() {
        Ok(library) => {
            writeln!(console, "\tpmix\nspecific pmix plugin versions available: pmix_v{}", library.version())
        }
        Err(error) => console.note(format_args!("pmix works only on nodes that have libpmix, and here: {error}")),
    }
    Err(Error::exit(0))
}

fn parse(name: &str) -> Result<MpiKind> {
    name.parse()
        .map_err(|why| Error::new(format_args!("Invalid MPI type '{name}', --mpi=list for acceptable types"), why))
}

pub struct Ranks {
    hub: Hub,
    began: Instant,
}

impl Ranks {
    /// `None` if the step is offered nothing. The streams must be opened in the order of `places`.
    pub fn new(invocation: &Invocation, first: &Choices, granted: &Granted, places: &[Place]) -> Result<Option<Self>> {
        let named = invocation.parts.iter().find_map(|part| part.settings.mpi.as_deref());
        let default = granted
            .settings
            .as_ref()
            .filter(|_| !first.request.external_launcher && first.request.kind() != StepKind::Interactive);
        let kind = match named.or(default.map(|site| site.mpi_default.as_str())) {
            Some(name) => parse(name)?,
            // These tasks are not ranks: they are the daemons of an `mpirun`, or a job's shell.
            None => MpiKind::None,
        };
        let job = granted.parts.first().and_then(|part| part.status.as_ref());
        let (id, attempt) = job.map_or((0, 0), |job| (job.id, job.attempt));
        let name = format!("drover.{id}.{attempt}.{}", granted.step.unwrap_or_default());
        let places = places.iter().map(|place| drover_pmi::Place {
            node: place.name(),
            machine: place.host(),
            ranks: place.tasks.clone(),
        });
        let tolerates_deaths = invocation.settings().kill_on_bad_exit == Some(false);
        let world = World::new(kind, name, places);
        Ok(world.map(|world| Self { hub: Hub::new(world, tolerates_deaths), began: Instant::now() }))
    }

    pub fn setup_for(&self, position: usize) -> Vec<u8> {
        self.hub.world().encode_for(position)
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.hub.deadline().map(|time| self.began + time)
    }

    pub fn on_bytes(&mut self, position: usize, bytes: &[u8]) {
        self.hub.on_bytes(position, bytes, self.began.elapsed());
    }

    pub fn on_task_ended(&mut self, task: u32, code: u8) {
        self.hub.on_task_ended(task, code, self.began.elapsed());
    }

    /// Call on every turn. Says so if the step cannot go on.
    pub fn tend(&mut self, io: &mut TaskIo) -> Option<Verdict> {
        self.hub.on_time(self.began.elapsed());
        let mut verdict = None;
        for effect in self.hub.take_effects() {
            match effect {
                HubEffect::Send(positions, bytes) => {
                    for position in positions {
                        let stream = &mut io.nodes[position as usize].stream;
                        bytes.chunks(CHUNK_BYTES).for_each(|chunk| stream.send(Body::Exchange(chunk.to_vec())));
                    }
                }
                HubEffect::Warn(text) => io.outlet.warn(text),
                HubEffect::EndStep(reached) => verdict = Some(reached),
            }
        }
        verdict
    }
}
