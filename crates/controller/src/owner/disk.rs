//! The thread that writes to the store, so that `control` never waits for a sync.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{io, thread};

use drover_model::Changes;
use drover_store::{Store, StoreError};
use tokio::sync::oneshot;

use crate::shared::lock;

/// A commit of steps alone is on disk within this time.
const SYNC_WITHIN: Duration = Duration::from_secs(1);

type Work = Box<dyn FnOnce(&Mutex<Store>) + Send>;
/// The changes come back, since memory is cheapest to free on the thread that allocated it.
pub type Committed = (Result<(), StoreError>, Changes);

pub struct Disk {
    store: Arc<Mutex<Store>>,
    /// The owner waits for each piece of work before it sends the next, which bounds the channel.
    work: Sender<Work>,
}

impl Disk {
    pub fn start(store: Store) -> io::Result<Self> {
        let (store, (work, queue)) = (Arc::new(Mutex::new(store)), mpsc::channel::<Work>());
        let shared = store.clone();
        thread::Builder::new().name("commit".into()).spawn(move || serve(&shared, &queue))?;
        Ok(Self { store, work })
    }

    pub fn run<T: Send + 'static>(&self, work: impl FnOnce(&mut Store) -> T + Send + 'static) -> oneshot::Receiver<T> {
        let (done, result) = oneshot::channel();
        let work = move |store: &Mutex<Store>| {
            let result = work(&mut lock(store));
            drop(done.send(result));
        };
        self.work.send(Box::new(work)).expect("the thread runs until this is dropped");
        result
    }

    /// A quick one is made here and now, as the trip to the thread and back would take longer.
    pub fn commit(&self, changes: Changes) -> oneshot::Receiver<Committed> {
        let Some(mut store) = self.store.try_lock().ok().filter(|store| store.is_quick(&changes)) else {
            return self.run(move |store| (store.commit(&changes), changes));
        };
        let (done, result) = oneshot::channel();
        drop(done.send((store.commit(&changes), changes)));
        result
    }
}

fn serve(store: &Mutex<Store>, queue: &Receiver<Work>) {
    while let Ok(work) = queue.recv() {
        work(store);
        let mut deadline = Instant::now() + SYNC_WITHIN;
        while !lock(store).is_synced() {
            let left = deadline.checked_duration_since(Instant::now()).ok_or(RecvTimeoutError::Timeout);
            match left.and_then(|left| queue.recv_timeout(left)) {
                Ok(work) => work(store),
                Err(cause) => {
                    lock(store).sync().unwrap_or_else(|error| tracing::error!("{error}"));
                    if cause == RecvTimeoutError::Disconnected {
                        return;
                    }
                    deadline = Instant::now() + SYNC_WITHIN;
                }
            }
        }
    }
}
