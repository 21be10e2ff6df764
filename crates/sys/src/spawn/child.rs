//! What the child runs before `execve`, beside its parent and in its parent's memory.
//!
//! Nothing here may allocate, lock or panic. Rustix makes its calls without `errno`, which the two would share.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::io::{IoSlice, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};

use nix::sys::signal::SigSet;
use rustix::fs::{Access, FileType, Mode, OFlags, access, mkdir, open, stat};
use rustix::io::{Errno, FdFlags, dup2, fcntl_setfd, write, writev};
use rustix::process::{chdir, getpid, ioctl_tiocsctty, setrlimit, setsid, umask};

use super::{Plan, Shared, Stage, Stream, Strings};

// SAFETY: these stay open for the life of the child.
const STDOUT: BorrowedFd = unsafe { BorrowedFd::borrow_raw(1) };
const STDERR: BorrowedFd = unsafe { BorrowedFd::borrow_raw(2) };

pub(super) extern "C" fn main(shared: *mut c_void) -> c_int {
    // SAFETY: `spawn` passes a `Shared` that outlives our use of it, and reads `failure` only once we have left.
    unsafe {
        let shared = &*shared.cast::<Shared>();
        let plan = &shared.plan;
        // The room is ours alone, and its last byte stays NUL, since no id has more than ten digits.
        let mut digits: &mut [u8] = &mut *shared.pid_digits;
        let _ = write!(digits, "{}", getpid().as_raw_nonzero());
        let run = || execute(plan, &plan.environment, &shared.arguments, &shared.environment);
        *shared.failure.get() = Some(prepare(plan).err().unwrap_or_else(run));
    }
    127
}

pub(super) fn prepare(plan: &Plan) -> Result<(), (Stage, Errno)> {
    let during = |stage| move |errno| (stage, errno);
    setsid().map_err(during(Stage::Session))?;
    plan.terminal.map_or(Ok(()), |terminal| ioctl_tiocsctty(lent(terminal))).map_err(during(Stage::Terminal))?;
    plan.confinement.enter()?;
    // Before anything that can block, so that a cancel ends the wait.
    let _ = SigSet::empty().thread_set_mask();
    plan.credentials.assume().map_err(during(Stage::Credentials))?;
    umask(Mode::from_bits_truncate(plan.umask));
    redirect(&plan.stdout, 1).map_err(during(Stage::Stdout))?;
    redirect(&plan.stderr, 2).map_err(during(Stage::Stderr))?;
    redirect(&plan.stdin, 0).map_err(during(Stage::Stdin))?;
    plan.further_descriptor.map_or(Ok(()), hand_down).map_err(during(Stage::Limits))?;
    if !plan.warnings.is_empty() {
        let _ = write(STDERR, plan.warnings.as_bytes());
    }
    enter(&plan.work_dir).map_err(during(Stage::WorkDir))?;
    plan.limits.iter().try_for_each(|&(resource, limit)| setrlimit(resource, limit)).map_err(during(Stage::Limits))
}

/// # Safety
/// Both arrays must end in a null pointer, and point to C strings. `entries` begin with those of `environment`.
pub(super) unsafe fn execute(
    plan: &Plan,
    environment: &Strings,
    arguments: &[*const c_char],
    entries: &[Cell<*const c_char>],
) -> (Stage, Errno) {
    if let Some((position, folder)) = environment.temporary_folder()
        && let Err(errno) = provide(folder)
    {
        complain(b"Unable to create TMPDIR [", folder, b"]: ", errno, b"\nerror: Setting TMPDIR to /tmp\n");
        entries.get(position).into_iter().for_each(|entry| entry.set(c"TMPDIR=/tmp".as_ptr()));
    }
    let mut room = [0; libc::PATH_MAX as usize];
    let errno = match find(&plan.program, environment.path(), &mut room) {
        Ok(program) => {
            // SAFETY: the caller vouches for the arrays, and a cell is laid out as its content.
            unsafe { libc::execve(program.as_ptr(), arguments.as_ptr(), entries.as_ptr().cast()) };
            Errno::from_raw_os_error(nix::errno::Errno::last_raw().clamp(1, 4095))
        }
        Err(errno) => errno,
    };
    (Stage::Execute, errno)
}

/// Unlike `execvp`, this says "not found" of a program that is nowhere, even if a folder in `path` is closed to us.
fn find<'a>(name: &'a CStr, path: &[u8], room: &'a mut [u8]) -> Result<&'a CStr, Errno> {
    if name.to_bytes().contains(&b'/') {
        return Ok(name);
    }
    let mut verdict = Err(Errno::NOENT);
    for folder in path.split(|&byte| byte == b':').filter(|folder| !folder.is_empty()).chain([&b"."[..]]) {
        let mut rest = &mut *room;
        if [folder, b"/", name.to_bytes_with_nul()].iter().try_for_each(|part| rest.write_all(part)).is_err() {
            continue;
        }
        let Ok(candidate) = CStr::from_bytes_until_nul(room) else { continue };
        if stat(candidate).is_ok_and(|file| FileType::from_raw_mode(file.st_mode) != FileType::Directory) {
            verdict = access(candidate, Access::EXEC_OK);
            if verdict.is_ok() {
                break;
            }
        }
    }
    verdict.and_then(|()| CStr::from_bytes_until_nul(room).map_err(|_| Errno::NAMETOOLONG))
}

fn lent(descriptor: RawFd) -> BorrowedFd<'static> {
    // SAFETY: the child has its own copy of each descriptor that was open when it was spawned.
    unsafe { BorrowedFd::borrow_raw(descriptor) }
}

fn redirect(stream: &Stream, number: RawFd) -> Result<(), Errno> {
    let always = OFlags::CLOEXEC | OFlags::NOCTTY;
    match stream {
        Stream::Inherited => Ok(()),
        Stream::Read(path) => place(open(path.as_c_str(), always, Mode::empty())?, number),
        Stream::Write { path, truncate } => {
            // Always appending, so that writers who share a file do not overwrite each other.
            let mut flags = always | OFlags::WRONLY | OFlags::CREATE | OFlags::APPEND;
            flags.set(OFlags::TRUNC, *truncate);
            let create = || open(path.as_c_str(), flags, Mode::from_bits_truncate(0o666));
            match create() {
                Err(Errno::NOENT) => place(make_parents(path).and_then(|()| create())?, number),
                opened => place(opened?, number),
            }
        }
        Stream::Descriptor(descriptor) => place(lent(*descriptor), number),
        Stream::Stdout => place(STDOUT, number),
    }
}

fn place(source: impl AsFd, number: RawFd) -> Result<(), Errno> {
    // `execve` closes it, which saves a call here.
    let source = ManuallyDrop::new(source);
    if source.as_fd().as_raw_fd() == number {
        return Ok(());
    }
    // SAFETY: this handle only names a number in the child's own table, and never closes it.
    dup2(source.as_fd(), &mut ManuallyDrop::new(unsafe { OwnedFd::from_raw_fd(number) }))
}

fn hand_down((descriptor, number): (RawFd, RawFd)) -> Result<(), Errno> {
    place(lent(descriptor), number).and_then(|()| fcntl_setfd(lent(number), FdFlags::empty()))
}

fn make_parents(path: &CStr) -> Result<(), Errno> {
    let mut prefix = [0; libc::PATH_MAX as usize];
    for (position, &byte) in path.to_bytes().iter().enumerate() {
        if byte == b'/' && position > 0 && position + 1 < path.count_bytes() {
            let directory = CStr::from_bytes_until_nul(&prefix).map_err(|_| Errno::NAMETOOLONG)?;
            match mkdir(directory, Mode::from_bits_truncate(0o777)) {
                Ok(()) | Err(Errno::EXIST) => {}
                Err(errno) => return Err(errno),
            }
        }
        *prefix.get_mut(position).ok_or(Errno::NAMETOOLONG)? = byte;
    }
    Ok(())
}

fn enter(directory: &CStr) -> Result<(), Errno> {
    let Err(errno) = chdir(directory) else { return Ok(()) };
    complain(b"couldn't chdir to `", directory, b"': ", errno, b": going to /tmp instead\n");
    chdir(c"/tmp")
}

/// A `TMPDIR` that was set where the job was submitted is often missing where it runs.
fn provide(folder: &CStr) -> Result<(), Errno> {
    if folder.is_empty() || folder == c"/tmp" {
        return Ok(());
    }
    let check = || access(folder, Access::WRITE_OK | Access::EXEC_OK);
    match check() {
        // Another task may make it first.
        Err(Errno::NOENT) => {
            make_parents(folder).and_then(|()| mkdir(folder, Mode::RWXU)).or_else(|errno| check().or(Err(errno)))
        }
        result => result,
    }
}

fn complain(before: &[u8], path: &CStr, between: &[u8], errno: Errno, after: &[u8]) {
    let cause = nix::errno::Errno::from_raw(errno.raw_os_error()).desc().as_bytes();
    let _ = writev(STDERR, &[b"error: ", before, path.to_bytes(), between, cause, after].map(IoSlice::new));
}
