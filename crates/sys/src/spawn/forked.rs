//! A child with memory of its own, which can therefore run any code as its user before it starts a program, or instead.

use std::cell::Cell;
use std::io;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{self, NonNull};

use super::{Fault, Plan, Stage, Strings, child};
use crate::children;
use rustix::io::Errno;

const REPORT_BYTES: usize = 4000;

/// What a forked child does once its own code has run.
pub enum Then {
    Exit,
    /// Starts the plan's program, with these `NAME=value` entries.
    Execute(Vec<Vec<u8>>),
}

struct Page {
    failure: Option<(Stage, Errno)>,
    report_bytes: usize,
    report: [u8; REPORT_BYTES],
}

/// Memory that parent and child share, in which the child leaves the reason for its failure.
pub(super) struct Mailbox(NonNull<Page>);

impl Mailbox {
    fn new() -> io::Result<Self> {
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
        // SAFETY: this is a new mapping, which is large enough and aligned to a page.
        unsafe {
            let address = libc::mmap(ptr::null_mut(), size_of::<Page>(), access, kind, -1, 0);
            let page = NonNull::new(address.cast::<Page>()).filter(|_| address != libc::MAP_FAILED);
            let page = page.ok_or_else(io::Error::last_os_error)?;
            page.write(Page { failure: None, report_bytes: 0, report: [0; REPORT_BYTES] });
            Ok(Self(page))
        }
    }

    fn leave(&mut self, fault: &Fault) {
        // SAFETY: only the child writes, and the parent reads once it has ended.
        let page = unsafe { self.0.as_mut() };
        match fault {
            Fault::At(stage, errno) => page.failure = Some((*stage, *errno)),
            Fault::Reported(report) => {
                page.report_bytes = report.len().min(REPORT_BYTES);
                page.report[..page.report_bytes].copy_from_slice(&report[..page.report_bytes]);
            }
        }
    }

    pub(super) fn fault(&self) -> Option<Fault> {
        // SAFETY: as in `leave`.
        let page = unsafe { self.0.as_ref() };
        let report = page.report.get(..page.report_bytes).filter(|report| !report.is_empty());
        page.failure.map(|(stage, errno)| Fault::At(stage, errno)).or(report.map(|r| Fault::Reported(r.to_vec())))
    }
}

impl Drop for Mailbox {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made, and nothing borrows from it.
        unsafe { libc::munmap(self.0.as_ptr().cast(), size_of::<Page>()) };
    }
}

pub(super) fn fork(
    plan: &Plan,
    work: impl FnOnce(Vec<Vec<u8>>) -> Result<Then, Vec<u8>>,
) -> io::Result<(u32, Mailbox)> {
    let mailbox = Mailbox::new()?;
    if let Some(pid) = children::split()? {
        return Ok((pid, mailbox));
    }
    let mut mailbox = ManuallyDrop::new(mailbox);
    let result = catch_unwind(AssertUnwindSafe(|| run(plan, work).inspect_err(|fault| mailbox.leave(fault))));
    // SAFETY: this runs none of the parent's destructors, whose descriptors are gone.
    unsafe { libc::_exit(i32::from(!matches!(result, Ok(Ok(()))))) }
}

fn run(plan: &Plan, work: impl FnOnce(Vec<Vec<u8>>) -> Result<Then, Vec<u8>>) -> Result<(), Fault> {
    let at = |(stage, errno)| Fault::At(stage, errno);
    // Listed while this process may still read its own /proc, and has descriptors to spare.
    let inherited = children::open_descriptors().map_err(|_| Fault::At(Stage::Session, Errno::MFILE))?;
    child::prepare(plan).map_err(at)?;
    children::close_those_not_for_programs(&inherited);
    let pid_entry = plan.pid_variable.map(|name| format!("{name}={}", std::process::id()).into_bytes());
    let environment = plan.environment.iter().map(<[u8]>::to_vec).chain(pid_entry).collect();
    let Then::Execute(environment) = work(environment).map_err(Fault::Reported)? else { return Ok(()) };
    let environment =
        Strings::new(environment.iter().map(Vec::as_slice)).map_err(|errno| at((Stage::Execute, errno)))?;
    let pointers = |strings: &Strings| strings.pointers().chain([ptr::null()]).collect::<Vec<_>>();
    let entries: Vec<_> = pointers(&environment).into_iter().map(Cell::new).collect();
    // SAFETY: both arrays end in a null pointer, and point to strings that outlive the call.
    Err(at(unsafe { child::execute(plan, &environment, &pointers(&plan.arguments), &entries) }))
}
