//! The time between a failed commit and a disk that works again.
//!
//! There is no `Control` meanwhile, so no timer fires and no node is lost. Reads use the last view. Agents stay
//! connected and keep their outcomes, which they report again when they register with the restored `Control`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use drover_control::Control;
use drover_model::Failure;
use tokio::time::{MissedTickBehavior, interval};
use tracing::{error, info};

use super::{Input, Owner};
use crate::shared::{lock, now};

const RETRY_EVERY: Duration = Duration::from_secs(1);
/// Reloading makes every agent register, so a fault that the probe cannot see must not cause it in a tight loop.
const LEAST_BETWEEN_RELOADS: Duration = Duration::from_secs(1);
const PROBE_BYTES: usize = 512 << 10;

impl Owner {
    /// Refuses changes until the store can be written. Returns `Control` as the disk has it, unless told to stop.
    pub(super) async fn sit_out(&mut self, failure: Failure) -> ControlFlow<(), Control> {
        error!("changes are refused, and running jobs go on: {}", failure.detail);
        *lock(&self.shared.outage) = Some((now(), failure.clone()));
        let mut retry = interval(RETRY_EVERY);
        retry.set_missed_tick_behavior(MissedTickBehavior::Delay);
        self.links.admit_all();
        loop {
            self.answers.drain().for_each(|(_, answer)| drop(answer.send(failure.clone().into())));
            let input = tokio::select! {
                input = self.queue.recv() => Some(input.unwrap_or(Input::Stop)),
                _ = retry.tick() => None,
            };
            // A command looks for itself, so the first one after space has been freed succeeds.
            if matches!(input, None | Some(Input::Command { .. }))
                && let Some(mut control) = self.reload().await
            {
                if let Some(event) = input.and_then(|command| self.admit(command)) {
                    control.handle(event, now());
                }
                return ControlFlow::Continue(control);
            }
            match input {
                None => {}
                Some(Input::Stop) => return ControlFlow::Break(()),
                Some(Input::Connected { node, session, outbox, .. }) => {
                    self.links.open(&node, session, outbox);
                    self.links.admit(session);
                }
                Some(input) => drop(self.admit(input)),
            }
        }
    }

    async fn reload(&mut self) -> Option<Control> {
        if self.last_reload.is_some_and(|last| last.elapsed() < LEAST_BETWEEN_RELOADS) {
            return None;
        }
        let (config, probe_path) = (self.shared.view().config().clone(), self.shared.dir.state().join("probe"));
        let min_job_age = config.min_job_age;
        let loading = self.disk.run(move |store| {
            (store.location().is_shared() || probe(&probe_path).is_ok()).then(|| store.load(now(), min_job_age))
        });
        let loaded = loading.await.ok()??;
        self.last_reload = Some(Instant::now());
        let stored = loaded.inspect_err(|error| error!("{error}")).ok()?;

        info!("the disk takes writes again; going on from the last commit");
        *lock(&self.shared.outage) = None;
        self.links.close_all();
        self.may_have_missed_ends = true;
        Some(Control::restore(config, stored, now()))
    }
}

fn probe(path: &Path) -> io::Result<()> {
    // Random, so that a file system that compresses must find the room too.
    let mut bytes = vec![0; PROBE_BYTES];
    rustix::rand::getrandom(&mut bytes[..], rustix::rand::GetRandomFlags::empty())?;
    let result = File::create(path).and_then(|mut file| file.write_all(&bytes).and_then(|()| file.sync_all()));
    drop(fs::remove_file(path));
    result
}
