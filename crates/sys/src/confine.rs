//! What holds a child in: cgroups, CPUs and memory nodes.

use std::ffi::{c_long, c_ulong};
use std::fmt;
use std::os::fd::OwnedFd;
use std::rc::Rc;

use rustix::fs::{Mode, OFlags, open};
use rustix::io::{Errno, write};

use crate::spawn::Stage;

const WORD_BITS: usize = c_ulong::BITS as usize;
const MPOL_PREFERRED: c_long = 1;
const MPOL_BIND: c_long = 2;

/// A set of CPUs or of NUMA nodes, as the kernel takes it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mask(Vec<c_ulong>);

impl FromIterator<u32> for Mask {
    fn from_iter<I: IntoIterator<Item = u32>>(numbers: I) -> Self {
        let mut words = Vec::new();
        for number in numbers.into_iter().map(|number| number as usize) {
            words.resize(words.len().max(number / WORD_BITS + 1), 0);
            words[number / WORD_BITS] |= 1 << (number % WORD_BITS);
        }
        Self(words)
    }
}

impl fmt::Display for Mask {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (highest, rest) = self.0.split_last().unwrap_or((&0, &[]));
        write!(f, "{highest:#x}")?;
        rest.iter().rev().try_for_each(|word| write!(f, "{word:0digits$x}", digits = WORD_BITS / 4))
    }
}

/// An empty part leaves the child as its parent is.
#[derive(Clone, Debug, Default)]
pub struct Confinement {
    /// Files to which a process writes `0` to join their cgroups.
    pub cgroups: Vec<Rc<OwnedFd>>,
    pub cpus: Mask,
    pub memory_nodes: Mask,
    /// Memory may come from elsewhere once the first of those nodes is full.
    pub memory_is_preference: bool,
    /// Lowers the weight of its session, on a kernel that shares CPU time by session (`autogroup` in sched(7)).
    pub session_nice: u32,
}

impl Confinement {
    /// Confines the calling process, which has one thread. It does not allocate.
    pub(crate) fn enter(&self) -> Result<(), (Stage, Errno)> {
        // First, since joining a cpuset resets the rest.
        for cgroup in &self.cgroups {
            write(cgroup, b"0").map_err(|errno| (Stage::Cgroup, errno))?;
        }
        let (cpus, nodes) = (&self.cpus.0[..], &self.memory_nodes.0[..]);
        if !cpus.is_empty() {
            // SAFETY: the kernel reads that many bytes of the mask.
            let result = unsafe { libc::syscall(libc::SYS_sched_setaffinity, 0, size_of_val(cpus), cpus.as_ptr()) };
            checked(result).map_err(|errno| (Stage::Cpus, errno))?;
        }
        if !nodes.is_empty() {
            let mode = if self.memory_is_preference { MPOL_PREFERRED } else { MPOL_BIND };
            // SAFETY: the kernel reads one bit fewer than it is told.
            let result =
                unsafe { libc::syscall(libc::SYS_set_mempolicy, mode, nodes.as_ptr(), nodes.len() * WORD_BITS + 1) };
            checked(result).map_err(|errno| (Stage::MemoryNodes, errno))?;
        }
        if self.session_nice > 0 {
            let digits = [self.session_nice / 10 % 10, self.session_nice % 10].map(|digit| b'0' + digit as u8);
            // Not every kernel has it, and without root it takes only ten writes a second.
            let file = open(c"/proc/self/autogroup", OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty());
            let _ = file.and_then(|file| write(&file, digits.strip_prefix(b"0").unwrap_or(&digits)));
        }
        Ok(())
    }
}

pub(crate) fn checked(result: c_long) -> Result<c_long, Errno> {
    if result < 0 { Err(Errno::from_raw_os_error(nix::errno::Errno::last_raw().clamp(1, 4095))) } else { Ok(result) }
}
