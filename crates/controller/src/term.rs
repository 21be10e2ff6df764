//! One spell of being in control, from opening the store to the last commit.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use drover_control::Control;
use drover_model::RELEASE;
use drover_net::Gate;
use drover_store::Term;
use tokio::sync::mpsc;
use tracing::{info, warn};

use crate::daemon::Post;
use crate::listeners::{local, remote};
use crate::owner::{self, Input, Owner};
use crate::requests;
use crate::shared::{Shared, lock, now};

/// For the replies to the last commit to reach their sockets.
const PARTING_TIME: Duration = Duration::from_millis(20);

pub enum End {
    Stopped,
    /// To the controller with this name.
    HandedOver(String),
    /// With the reason.
    Deposed(String),
}

pub async fn serve(post: Arc<Post>, term: Option<Term>) -> anyhow::Result<End> {
    let (dir, config) = (&post.dir, post.roster.config());
    let (authority, mut store) = crate::authority::open_with_store(dir, &post.location, term)?;
    let authority = Arc::new(authority);
    let gate = Gate::new(authority.clone())?;

    let stored = store.load(now(), config.min_job_age)?;
    info!("Drover {RELEASE} controls {} on {}, with {} jobs", config.cluster_name, post.port, stored.jobs.len());
    let mut control = Control::restore(config, stored, now());
    let first = control.take_batch(now()).expect("a restored control has a first batch");
    store.commit(&first.changes)?;

    let (inputs, queue) = mpsc::channel(owner::QUEUE_LENGTH);
    let shared = Arc::new(Shared::new(&post, authority, inputs, first.view, store.reader()?)?);
    crate::filters::adopt(&shared);
    crate::membership::adopt(&shared);
    let mut owner = tokio::spawn(Owner::new(shared.clone(), store, queue)?.run(control, first.effects));
    let listeners = [
        tokio::spawn(local::listen(post.socket.listen()?, shared.clone())),
        tokio::spawn(crate::archive::keep_tidy(shared.clone())),
        tokio::spawn(remote::listen(post.port.listen()?, gate, shared.clone())),
    ];

    loop {
        tokio::select! {
            () = post.stop.notified() => break,
            () = shared.handover.notified() => break,
            () = post.hangup.notified() => drop(tokio::spawn(reconfigure(shared.clone()))),
            result = &mut owner => {
                let ended = result.context("the controller has failed")?;
                return Ok(ended.map_or_else(|why| End::Deposed(why.detail), |()| End::Stopped));
            }
        }
    }
    let successor = lock(&shared.successor).take();
    if successor.is_none() {
        info!("stopping; running jobs go on");
    }
    listeners.iter().for_each(tokio::task::JoinHandle::abort);
    shared.tell(Input::Stop).await;
    drop(owner.await?);
    tokio::time::sleep(PARTING_TIME).await;
    Ok(successor.map_or(End::Stopped, End::HandedOver))
}

async fn reconfigure(shared: Arc<Shared>) {
    if let Err(failure) = requests::reconfigure_unasked(&shared).await {
        warn!("SIGHUP changed nothing: {failure}");
    }
}
