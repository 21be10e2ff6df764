//! Waiting for whichever descriptor is ready first.

use std::io;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

/// Descriptors, each with a name by which its owner knows it.
pub struct Waits<'a, Name> {
    polled: Vec<PollFd<'a>>,
    names: Vec<Name>,
}

impl<'a, Name> Waits<'a, Name> {
    pub fn new() -> Self {
        Self { polled: Vec::new(), names: Vec::new() }
    }

    pub fn add(&mut self, name: Name, descriptor: BorrowedFd<'a>, events: PollFlags) {
        self.polled.push(PollFd::from_borrowed_fd(descriptor, events));
        self.names.push(name);
    }

    /// Those that became ready within `patience`, in the order in which they were added.
    pub fn wait(mut self, patience: Option<Duration>) -> io::Result<Vec<Name>> {
        wait_for_any(&mut self.polled, patience)?;
        let named = self.names.into_iter().zip(self.polled);
        Ok(named.filter(|(_, polled)| !polled.revents().is_empty()).map(|(name, _)| name).collect())
    }
}

/// Says which of `descriptors` became readable within `patience`.
pub fn wait<const N: usize>(descriptors: [BorrowedFd; N], patience: Option<Duration>) -> io::Result<[bool; N]> {
    let mut polled = descriptors.map(|descriptor| PollFd::from_borrowed_fd(descriptor, PollFlags::IN));
    wait_for_any(&mut polled, patience)?;
    Ok(polled.map(|descriptor| !descriptor.revents().is_empty()))
}

fn wait_for_any(polled: &mut [PollFd], patience: Option<Duration>) -> io::Result<()> {
    let timeout = patience.and_then(|patience| Timespec::try_from(patience).ok());
    match poll(polled, timeout.as_ref()) {
        Ok(_) | Err(Errno::INTR) => Ok(()),
        Err(errno) => Err(errno.into()),
    }
}
