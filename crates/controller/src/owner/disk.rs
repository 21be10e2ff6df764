//! The thread that writes to the store, so that `control` never waits for a sync.

use std::sync::mpsc::{self, Sender};
use std::{io, thread};

use drover_store::Store;
use tokio::sync::oneshot;

type Work = Box<dyn FnOnce(&mut Store) + Send>;

/// The owner waits for each piece of work before it sends the next, which bounds the channel.
pub struct Disk(Sender<Work>);

impl Disk {
    pub fn start(mut store: Store) -> io::Result<Self> {
        let (sender, receiver) = mpsc::channel::<Work>();
        thread::Builder::new()
            .name("commit".into())
            .spawn(move || receiver.iter().for_each(|work| work(&mut store)))?;
        Ok(Self(sender))
    }

    pub fn run<T: Send + 'static>(&self, work: impl FnOnce(&mut Store) -> T + Send + 'static) -> oneshot::Receiver<T> {
        let (done, result) = oneshot::channel();
        self.0.send(Box::new(|store| drop(done.send(work(store))))).expect("the thread runs until this is dropped");
        result
    }
}
