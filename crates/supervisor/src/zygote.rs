//! The small process from which supervisors are forked.
//!
//! It stays for as long as any of them does. If one is killed, the zygote inherits that run's processes and ends them.

use std::collections::BTreeSet;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use drover_sys::children::{self, Reaper};
use drover_sys::processes;
use rustix::net::{AddressFamily, Shutdown, SocketFlags, SocketType, shutdown, socketpair, sockopt};

use crate::marker::Marker;
use crate::passing::{receive_with, send_with};
use crate::poll::wait;
use crate::serve::serve;

/// How long the agent waits for a zygote that has fallen behind.
const SEND_DEADLINE: Duration = Duration::from_secs(10);

/// The agent's end.
pub struct Zygote(OwnedFd);

impl Zygote {
    /// Call this before any thread exists.
    pub fn start() -> io::Result<Self> {
        let (ours, theirs) = socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
        sockopt::set_socket_timeout(&ours, sockopt::Timeout::Send, Some(SEND_DEADLINE))?;
        children::fork(&[theirs.as_fd()], || breed(theirs.as_fd()))?;
        Ok(Self(ours))
    }

    /// Asks for a supervisor that listens on `listener`. If none can be forked, connections to it are reset.
    pub fn request(&self, listener: BorrowedFd, marker: &Marker) -> io::Result<()> {
        send_with(&self.0, &[0], &[listener, marker.as_fd()])?;
        Ok(())
    }

    pub fn has_gone(&self) -> bool {
        matches!(wait([self.0.as_fd()], Some(Duration::ZERO)), Ok([true]))
    }

    /// Tells the zygote to go with its last supervisor, and waits up to `patience` for that.
    pub fn retire(&self, patience: Duration) {
        let _ = shutdown(&self.0, Shutdown::Write);
        let _ = wait([self.0.as_fd()], Some(patience));
    }
}

fn breed(agent: BorrowedFd) -> io::Result<()> {
    children::detach()?;
    let reaper = Reaper::new()?;
    let mut supervisors = BTreeSet::new();
    loop {
        let [child_ended, asked] = wait([reaper.as_fd(), agent], None)?;
        if child_ended {
            reap(&reaper, &mut supervisors);
        }
        if asked {
            let Some(descriptors) = receive(agent) else { break };
            supervisors.extend(fork_supervisor(descriptors));
        }
    }
    while reap(&reaper, &mut supervisors) {
        wait([reaper.as_fd()], None)?;
    }
    Ok(())
}

/// The descriptors of the next request, or `None` once the agent has gone.
fn receive(agent: BorrowedFd) -> Option<Vec<OwnedFd>> {
    receive_with(agent, &mut [0]).ok().and_then(|(bytes, descriptors)| (bytes > 0).then_some(descriptors))
}

fn fork_supervisor(descriptors: Vec<OwnedFd>) -> Option<u32> {
    let [listener, marker] = <[OwnedFd; 2]>::try_from(descriptors).ok()?;
    let keep = [listener.as_fd(), marker.as_fd()];
    children::fork(&keep, || serve(listener.try_clone()?, marker.try_clone()?.into())).ok()
}

/// Says whether any child is left.
fn reap(reaper: &Reaper, supervisors: &mut BTreeSet<u32>) -> bool {
    let mut may_have_orphans = false;
    let any_left = reaper.reap(|child| may_have_orphans |= !(supervisors.remove(&child.pid) && child.status.success()));
    if may_have_orphans {
        // Each death brings us back here, which catches whatever was forked meanwhile.
        let own = std::process::id();
        let is_orphan = |process: &processes::Process| process.parent == own && !supervisors.contains(&process.pid);
        processes::families(&processes::all(), is_orphan).iter().for_each(|orphan| orphan.signal(libc::SIGKILL));
    }
    any_left
}
