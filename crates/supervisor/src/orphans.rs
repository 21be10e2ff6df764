//! Ends the processes of a run whose supervisor has gone, perhaps with its zygote.

use std::thread;
use std::time::Duration;

use drover_sys::processes::{self, Process};

use crate::PID_VARIABLE;
use crate::protocol::Session;

const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Kills the members of `session` and their descendants, and blocks until they are gone.
pub fn kill_orphans(session: Session) {
    let is_member = |process: &Process| process.session == session.leader && !process.is_zombie;
    let mut table = processes::all();
    // The number may since have gone to a stranger's session. One member that is surely ours rules that out.
    let variable = format!("{PID_VARIABLE}={}", session.leader);
    let is_ours = |member: &Process| member.started <= session.started_by || member.has_variable(&variable);
    if !table.iter().any(|process| is_member(process) && is_ours(process)) {
        return;
    }
    let mut pause = FIRST_PAUSE;
    while table.iter().any(is_member) {
        processes::families(&table, is_member).iter().for_each(|orphan| orphan.signal(libc::SIGKILL));
        thread::sleep(pause);
        pause = LONGEST_PAUSE.min(pause * 2);
        table = processes::all();
    }
}
