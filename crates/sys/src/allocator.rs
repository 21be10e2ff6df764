//! The C library's allocator, until a process asks for mimalloc.
//!
//! The controller frees most of what it allocates on another thread, and the C library spends a quarter of its time on
//! that. Short commands and small daemons start sooner and stay smaller without mimalloc.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use libmimalloc_sys::{
    mi_free, mi_is_in_heap_region, mi_malloc_aligned, mi_option_set, mi_option_t, mi_realloc_aligned,
};

/// `mi_option_purge_delay`, which the crate does not name, and its default.
const PURGE_DELAY: mi_option_t = 15;
const USUAL_PURGE_MILLIS: std::ffi::c_long = 1000;

static USES_MIMALLOC: AtomicBool = AtomicBool::new(false);

pub struct Allocator;

/// For the rest of the process. Call it before any thread is started.
pub fn prefer_throughput() {
    USES_MIMALLOC.store(true, Relaxed);
}

/// Whether free pages go back to the kernel at once. That makes a small heap a quarter smaller, and a large one slow.
pub fn set_thrifty(is_thrifty: bool) {
    // SAFETY: the option is one word, and a thread that reads its old value only purges at another time.
    unsafe { mi_option_set(PURGE_DELAY, if is_thrifty { 0 } else { USUAL_PURGE_MILLIS }) };
}

fn is_of_mimalloc(block: *mut u8) -> bool {
    // SAFETY: it accepts any address.
    USES_MIMALLOC.load(Relaxed) && unsafe { mi_is_in_heap_region(block.cast()) }
}

// SAFETY: both allocators keep the contract, and each block goes back to the one that made it.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if USES_MIMALLOC.load(Relaxed) {
            unsafe { mi_malloc_aligned(layout.size(), layout.align()).cast() }
        } else {
            unsafe { System.alloc(layout) }
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if is_of_mimalloc(block) { unsafe { mi_free(block.cast()) } } else { unsafe { System.dealloc(block, layout) } }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if is_of_mimalloc(block) {
            unsafe { mi_realloc_aligned(block.cast(), size, layout.align()).cast() }
        } else {
            unsafe { System.realloc(block, layout, size) }
        }
    }
}
