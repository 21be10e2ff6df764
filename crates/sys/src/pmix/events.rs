//! What libpmix asks of its host, from a thread of its own.

use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;
use std::{ptr, slice};

use super::abi::{self, Deliver, Done, Module, Opaque, Process, Status};

pub enum Event {
    Connected(u32),
    Finalized(u32),
    Abort {
        rank: u32,
        code: i32,
        text: String,
    },
    /// This node's participants have all entered. The ranks ascend, and none is all.
    Fence {
        ranks: Vec<u32>,
        data: Vec<u8>,
        answer: Answer,
    },
    /// A client wants what a rank of another node has published.
    Fetch {
        rank: u32,
        answer: Answer,
    },
}

/// The library waits for this.
pub struct Answer(Deliver, Opaque);

// SAFETY: the library's callbacks may be called from any thread, and hand the work to its own.
unsafe impl Send for Answer {}

impl Answer {
    pub fn give(self, data: Option<Vec<u8>>) {
        unsafe extern "C" fn release(data: Opaque) {
            // SAFETY: it is the box made below, which the library releases once.
            drop(unsafe { Box::from_raw(data.cast::<Vec<u8>>()) });
        }
        let status = if data.is_some() { abi::SUCCESS } else { abi::NOT_FOUND };
        let data = data.unwrap_or_default();
        let (start, length) = (if data.is_empty() { ptr::null() } else { data.as_ptr() }, data.len());
        // SAFETY: the callback and its argument came together, are used once, and the data lives until `release`.
        unsafe { (self.0)(status, start, length, self.1, release, Box::into_raw(Box::new(data)).cast()) }
    }
}

pub(super) struct Host {
    pub namespace: String,
    pub on_event: Box<dyn Fn(Event) + Send + Sync>,
}

/// The library passes its callbacks no context.
pub(super) static HOST: OnceLock<Host> = OnceLock::new();

pub(super) static MODULE: Module = Module {
    connected,
    finalized,
    abort,
    fence,
    direct_modex,
    before_job_control: [0; 14],
    job_control,
    rest: [0; 44],
};

fn emit(event: Event) {
    if let Some(host) = HOST.get() {
        (host.on_event)(event);
    }
}

fn is_ours(process: &Process) -> bool {
    let namespace = CStr::from_bytes_until_nul(&process.namespace).unwrap_or_default();
    HOST.get().is_some_and(|host| host.namespace.as_bytes() == namespace.to_bytes())
}

/// # Safety
/// `start` is null, or points to `length` items.
pub(super) unsafe fn items<'a, T>(start: *const T, length: usize) -> &'a [T] {
    // SAFETY: as above.
    if start.is_null() { &[] } else { unsafe { slice::from_raw_parts(start, length) } }
}

// SAFETY, for each of these: the library passes pointers that are valid during the call, with their lengths.

unsafe extern "C" fn connected(process: *const Process, _: Opaque, _: Option<Done>, _: Opaque) -> Status {
    emit(Event::Connected(unsafe { (*process).rank }));
    abi::OPERATION_SUCCEEDED
}

unsafe extern "C" fn finalized(process: *const Process, _: Opaque, _: Option<Done>, _: Opaque) -> Status {
    emit(Event::Finalized(unsafe { (*process).rank }));
    abi::OPERATION_SUCCEEDED
}

unsafe extern "C" fn abort(
    process: *const Process,
    _: Opaque,
    code: c_int,
    text: *const c_char,
    _: Opaque,
    _: usize,
    done: Option<Done>,
    context: Opaque,
) -> Status {
    let text = if text.is_null() { c"" } else { unsafe { CStr::from_ptr(text) } };
    emit(Event::Abort { rank: unsafe { (*process).rank }, code, text: text.to_string_lossy().into_owned() });
    if let Some(done) = done {
        unsafe { done(abi::SUCCESS, context) };
    }
    abi::SUCCESS
}

unsafe extern "C" fn fence(
    processes: *const Process,
    count: usize,
    _: Opaque,
    _: usize,
    data: *const u8,
    length: usize,
    deliver: Deliver,
    context: Opaque,
) -> Status {
    let (processes, data) = unsafe { (items(processes, count), items(data, length)) };
    if !processes.iter().all(is_ours) {
        return abi::NOT_SUPPORTED;
    }
    let mut ranks: Vec<u32> = processes.iter().map(|process| process.rank).collect();
    ranks.sort_unstable();
    ranks.dedup();
    if ranks.contains(&abi::EVERY_RANK) {
        ranks.clear();
    }
    emit(Event::Fence { ranks, data: data.to_vec(), answer: Answer(deliver, context) });
    abi::SUCCESS
}

unsafe extern "C" fn direct_modex(
    process: *const Process,
    _: Opaque,
    _: usize,
    deliver: Deliver,
    context: Opaque,
) -> Status {
    let process = unsafe { &*process };
    if !is_ours(process) {
        return abi::NOT_FOUND;
    }
    emit(Event::Fetch { rank: process.rank, answer: Answer(deliver, context) });
    abi::SUCCESS
}

/// Only if the host has this does the library remove the files that its clients register, such as shared memory.
extern "C" fn job_control(_: Opaque, _: Opaque, _: usize, _: Opaque, _: usize, _: Opaque, _: Opaque) -> Status {
    abi::NOT_SUPPORTED
}
