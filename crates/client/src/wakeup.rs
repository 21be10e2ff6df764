//! Waiting for whichever of several things happens first.

use std::os::fd::BorrowedFd;
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// When something needs attention: once its descriptor is ready, or at a time. The default is never.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wakeup<'a> {
    descriptor: Option<(BorrowedFd<'a>, PollFlags)>,
    time: Option<Instant>,
}

impl<'a> Wakeup<'a> {
    pub fn on(descriptor: BorrowedFd<'a>, readable: bool, writable: bool) -> Self {
        let mut flags = PollFlags::empty();
        flags.set(PollFlags::IN, readable);
        flags.set(PollFlags::OUT, writable);
        Self { descriptor: (readable || writable).then_some((descriptor, flags)), time: None }
    }

    pub fn readable(descriptor: BorrowedFd<'a>) -> Self {
        Self::on(descriptor, true, false)
    }

    pub fn at(time: Option<Instant>) -> Self {
        Self { descriptor: None, time }
    }

    pub fn or_at(self, time: Option<Instant>) -> Self {
        Self { time: self.time.into_iter().chain(time).min(), ..self }
    }
}

/// Blocks until one of `wakeups` is due, and says of each whether it is. It may return early, with none due.
pub fn wait(wakeups: &[Wakeup]) -> Vec<bool> {
    let descriptors = wakeups.iter().filter_map(|wakeup| wakeup.descriptor);
    let mut polled: Vec<_> =
        descriptors.map(|(descriptor, flags)| PollFd::from_borrowed_fd(descriptor, flags)).collect();
    let first = wakeups.iter().filter_map(|wakeup| wakeup.time).min();
    let timeout = first.and_then(|time| Timespec::try_from(time.saturating_duration_since(Instant::now())).ok());
    // It fails only when it is interrupted or short of memory, and then nothing is ready.
    let _ = poll(&mut polled, timeout.as_ref());
    let (now, mut polled) = (Instant::now(), polled.iter());
    let is_due = |wakeup: &Wakeup| {
        let is_ready = wakeup.descriptor.and_then(|_| polled.next()).is_some_and(|it| !it.revents().is_empty());
        is_ready || wakeup.time.is_some_and(|time| time <= now)
    };
    wakeups.iter().map(is_due).collect()
}
