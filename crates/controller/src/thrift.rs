//! When the controller gives free pages back at once: whenever nothing is going through memory quickly.

use std::sync::Mutex;

use drover_sys::allocator::set_thrifty;

use crate::shared::lock;

static SPENDERS: Mutex<usize> = Mutex::new(0);

/// While there is one, free pages are kept for reuse.
pub struct Spender(());

impl Spender {
    pub fn new() -> Self {
        let mut spenders = lock(&SPENDERS);
        *spenders += 1;
        set_thrifty(false);
        Self(())
    }
}

impl Drop for Spender {
    fn drop(&mut self) {
        let mut spenders = lock(&SPENDERS);
        *spenders -= 1;
        set_thrifty(*spenders == 0);
    }
}
