//! Starts a program as a user, at the cost of `vfork` and without its wait.
//!
//! The child shares this process's memory until it calls `execve`, so no page table is copied. Unlike `vfork`, the
//! parent goes on at once: a child that blocks on a FIFO or a dead file server can still be watched and killed.

mod child;
mod forked;

use std::cell::{Cell, UnsafeCell};
use std::ffi::{CStr, CString, c_char};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::RawFd;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicI32, Ordering};

use rustix::io::Errno;
use rustix::process::{Gid, Resource, Rlimit, Uid};
use rustix::thread::{set_thread_groups, set_thread_res_gid, set_thread_res_uid};

use self::forked::Mailbox;
pub use self::forked::Then;
use crate::confine::Confinement;

const STACK_BYTES: usize = 64 << 10;
/// Room for a process id and a NUL.
const PID_BYTES: usize = 11;
const DEFAULT_PATH: &[u8] = b"/usr/local/bin:/usr/bin:/bin";

#[derive(Clone, Debug)]
pub struct Credentials {
    uid: Uid,
    gid: Gid,
    groups: Vec<Gid>,
    is_own_user: bool,
}

impl Credentials {
    /// Refuses the id -1, which the kernel would take to mean "stay as you are".
    pub fn new(uid: u32, gid: u32, groups: &[u32]) -> Result<Self, Errno> {
        if [uid, gid].iter().chain(groups).any(|&id| id == u32::MAX) {
            return Err(Errno::INVAL);
        }
        let groups = groups.iter().copied().map(Gid::from_raw).collect();
        Ok(Self {
            uid: Uid::from_raw(uid),
            gid: Gid::from_raw(gid),
            groups,
            is_own_user: uid == crate::users::own_uid(),
        })
    }

    /// Makes the calling thread this user, for good.
    pub fn assume(&self) -> Result<(), Errno> {
        match set_thread_groups(&self.groups).and_then(|()| set_thread_res_gid(self.gid, self.gid, self.gid)) {
            // Without privileges, a user's own work keeps the groups that this process has.
            Err(Errno::PERM | Errno::INVAL) if self.is_own_user => Ok(()),
            result => result.and_then(|()| set_thread_res_uid(self.uid, self.uid, self.uid)),
        }
    }
}

/// Where one of the standard streams leads. Paths are opened by the child, as its user.
#[derive(Debug)]
pub enum Stream {
    Inherited,
    Read(CString),
    /// Missing directories are made.
    Write {
        path: CString,
        truncate: bool,
    },
    /// One of this process's, which it may close as soon as the child has been spawned.
    Descriptor(RawFd),
    /// For standard error: the same open file as standard output.
    Stdout,
}

/// C strings, end to end in one buffer.
#[derive(Debug, Default)]
pub struct Strings {
    bytes: Vec<u8>,
    starts: Vec<usize>,
}

impl Strings {
    /// Refuses a string with a NUL in it.
    pub fn new<'a>(strings: impl IntoIterator<Item = &'a [u8]>) -> Result<Self, Errno> {
        let mut all = Self::default();
        for string in strings {
            if string.contains(&0) {
                return Err(Errno::INVAL);
            }
            all.starts.push(all.bytes.len());
            all.bytes.extend_from_slice(string);
            all.bytes.push(0);
        }
        Ok(all)
    }

    fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.bytes.split(|&byte| byte == 0).take(self.starts.len())
    }

    /// In an environment, the value of `PATH`.
    fn path(&self) -> &[u8] {
        self.iter().find_map(|entry| entry.strip_prefix(b"PATH=")).unwrap_or(DEFAULT_PATH)
    }

    /// In an environment, the place and the value of `TMPDIR`.
    fn temporary_folder(&self) -> Option<(usize, &CStr)> {
        self.starts.iter().enumerate().find_map(|(position, &start)| {
            Some((position, CStr::from_bytes_until_nul(self.bytes[start..].strip_prefix(b"TMPDIR=")?).ok()?))
        })
    }

    fn pointers(&self) -> impl Iterator<Item = *const c_char> {
        self.starts.iter().map(|&start| self.bytes[start..].as_ptr().cast())
    }
}

/// Everything that the child does, worked out beforehand because it may not allocate.
#[derive(Debug)]
pub struct Plan {
    pub credentials: Credentials,
    pub umask: u32,
    pub limits: Vec<(Resource, Rlimit)>,
    pub confinement: Confinement,
    /// Becomes its controlling terminal. It is lent like a [`Stream::Descriptor`].
    pub terminal: Option<RawFd>,
    pub stdin: Stream,
    pub stdout: Stream,
    pub stderr: Stream,
    /// One more that is lent, and the number under which the program finds it.
    pub further_descriptor: Option<(RawFd, RawFd)>,
    /// Written to standard error before the program starts.
    pub warnings: String,
    /// If this cannot be entered, the child says so on standard error and runs in /tmp.
    pub work_dir: CString,
    /// A name without a slash is searched for in the environment's `PATH`, and then in the working directory.
    pub program: CString,
    /// With the program's own name.
    pub arguments: Strings,
    /// Its `TMPDIR` is made if it is missing, and replaced with /tmp if it cannot be used.
    pub environment: Strings,
    /// A further variable, which is set to the child's process id.
    pub pid_variable: Option<&'static str>,
}

impl Plan {
    /// A child that inherits all else, and has no program yet.
    pub fn as_user(credentials: Credentials) -> Self {
        Self {
            credentials,
            umask: 0o022,
            limits: Vec::new(),
            confinement: Confinement::default(),
            terminal: None,
            stdin: Stream::Inherited,
            stdout: Stream::Inherited,
            stderr: Stream::Inherited,
            further_descriptor: None,
            warnings: String::new(),
            work_dir: c"/".into(),
            program: CString::default(),
            arguments: Strings::default(),
            environment: Strings::default(),
            pid_variable: None,
        }
    }
}

/// Why a child's program never started.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    At(Stage, Errno),
    /// What the caller's own code returned: see [`Child::fork`].
    Reported(Vec<u8>),
}

/// What a child was doing when it failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Session,
    Terminal,
    Cgroup,
    Cpus,
    MemoryNodes,
    Credentials,
    Stdout,
    Stderr,
    Stdin,
    Limits,
    WorkDir,
    Execute,
}

/// What the child reads and writes. The parent leaves it alone for as long as `in_use` is set.
struct Shared {
    plan: Plan,
    arguments: Vec<*const c_char>,
    environment: Vec<Cell<*const c_char>>,
    /// `NAME=` and room for the id, and a pointer to that room.
    _pid_entry: Vec<u8>,
    pid_digits: *mut [u8; PID_BYTES],
    _stack: Vec<MaybeUninit<u128>>,
    failure: UnsafeCell<Option<(Stage, Errno)>>,
    /// The kernel clears this when the child leaves our memory, by `execve` or by its end.
    in_use: AtomicI32,
}

/// A child in a session of its own. The caller reaps it.
pub struct Child {
    pid: u32,
    memory: Memory,
}

enum Memory {
    Borrowed(Loan),
    Own(Mailbox),
    Returned(Option<Fault>),
}

struct Loan(NonNull<Shared>);

impl Child {
    /// The caller must have no signal handlers, since the child would run them: see `children::detach`.
    pub fn spawn(plan: Plan) -> io::Result<Self> {
        let mut pid_entry = [plan.pid_variable.unwrap_or_default().as_bytes(), b"=", &[0; PID_BYTES]].concat();
        let name_bytes = pid_entry.len() - PID_BYTES;
        let entry = pid_entry.as_mut_ptr();
        let pid_pointer = plan.pid_variable.map(|_| entry.cast_const().cast());
        let mut stack = Vec::with_capacity(STACK_BYTES / size_of::<u128>());
        let stack_top = stack.spare_capacity_mut().as_mut_ptr_range().end;
        let shared = NonNull::from(Box::leak(Box::new(Shared {
            arguments: plan.arguments.pointers().chain([ptr::null()]).collect(),
            environment: plan.environment.pointers().chain(pid_pointer).chain([ptr::null()]).map(Cell::new).collect(),
            pid_digits: entry.wrapping_add(name_bytes).cast(),
            _pid_entry: pid_entry,
            _stack: stack,
            failure: UnsafeCell::new(None),
            in_use: AtomicI32::new(1),
            plan,
        })));
        let loan = Loan(shared);
        let in_use = &loan.shared().in_use;
        let flags = libc::CLONE_VM | libc::CLONE_CHILD_CLEARTID | libc::SIGCHLD;
        let none = ptr::null_mut::<libc::c_void>();
        // SAFETY: the child has its own stack, and touches only `Shared`, which `drop` keeps while it is in use.
        let pid = unsafe {
            libc::clone(child::main, stack_top.cast(), flags, shared.as_ptr().cast(), none, none, in_use.as_ptr())
        };
        if pid < 0 {
            in_use.store(0, Ordering::Release);
            return Err(io::Error::last_os_error());
        }
        Ok(Self { pid: pid.unsigned_abs(), memory: Memory::Borrowed(loan) })
    }

    /// Slower than [`Self::spawn`]. Once the child is the user, with its streams and limits, it gives `work` its
    /// environment. `work` must use no descriptor that it inherits, other than the standard streams.
    pub fn fork(plan: &Plan, work: impl FnOnce(Vec<Vec<u8>>) -> Result<Then, Vec<u8>>) -> io::Result<Self> {
        forked::fork(plan, work).map(|(pid, mailbox)| Self { pid, memory: Memory::Own(mailbox) })
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Ask once the child has been reaped.
    pub fn fault(&self) -> Option<Fault> {
        match &self.memory {
            // SAFETY: the child, its only writer, has left.
            Memory::Borrowed(loan) if loan.has_left() => unsafe {
                (*loan.shared().failure.get()).map(|(stage, errno)| Fault::At(stage, errno))
            },
            Memory::Borrowed(_) => None,
            Memory::Own(mailbox) => mailbox.fault(),
            Memory::Returned(fault) => fault.clone(),
        }
    }

    /// Whether a child that was spawned, not forked, has yet to start its program.
    pub fn is_preparing(&self) -> bool {
        matches!(&self.memory, Memory::Borrowed(loan) if !loan.has_left())
    }

    /// Frees its stack and its copy of the environment, if it has done with them.
    pub fn shed(&mut self) {
        if matches!(&self.memory, Memory::Borrowed(loan) if loan.has_left()) {
            self.memory = Memory::Returned(self.fault());
        }
    }
}

impl Loan {
    fn has_left(&self) -> bool {
        self.shared().in_use.load(Ordering::Acquire) == 0
    }

    fn shared(&self) -> &Shared {
        // SAFETY: it lives until `drop`, and the child writes only through cells and raw pointers.
        unsafe { self.0.as_ref() }
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if self.has_left() {
            // SAFETY: it came from a box, and nobody else has it now. While the child does, it is leaked.
            drop(unsafe { Box::from_raw(self.0.as_ptr()) });
        }
    }
}
