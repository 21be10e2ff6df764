//! The thread that writes to the store, so that `control` never waits for a sync.

use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};
use std::{io, thread};

use drover_store::Store;
use tokio::sync::oneshot;

/// A commit of steps alone is on disk within this time.
const SYNC_WITHIN: Duration = Duration::from_secs(1);

type Work = Box<dyn FnOnce(&mut Store) + Send>;

/// The owner waits for each piece of work before it sends the next, which bounds the channel.
pub struct Disk(Sender<Work>);

impl Disk {
    pub fn start(store: Store) -> io::Result<Self> {
        let (sender, receiver) = mpsc::channel::<Work>();
        thread::Builder::new().name("commit".into()).spawn(move || serve(store, &receiver))?;
        Ok(Self(sender))
    }

    pub fn run<T: Send + 'static>(&self, work: impl FnOnce(&mut Store) -> T + Send + 'static) -> oneshot::Receiver<T> {
        let (done, result) = oneshot::channel();
        self.0.send(Box::new(|store| drop(done.send(work(store))))).expect("the thread runs until this is dropped");
        result
    }
}

fn serve(mut store: Store, queue: &Receiver<Work>) {
    while let Ok(work) = queue.recv() {
        work(&mut store);
        let deadline = Instant::now() + SYNC_WITHIN;
        while !store.is_synced() {
            match deadline.checked_duration_since(Instant::now()).and_then(|left| queue.recv_timeout(left).ok()) {
                Some(work) => work(&mut store),
                None => store.sync().unwrap_or_else(|error| tracing::error!("{error}")),
            }
        }
    }
}
