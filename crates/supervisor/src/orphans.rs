//! Ends the processes of a run whose supervisor has gone, perhaps with its zygote.

use std::thread;
use std::time::Duration;

use drover_sys::processes::{self, Process};

use crate::PID_VARIABLE;
use crate::protocol::Session;

const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Kills the members of a run's sessions and their descendants, and blocks until they are gone.
pub fn kill_orphans(session: Session) {
    let mut table = processes::all();
    // A number may since have gone to a stranger's session. One member that is surely ours rules that out.
    let is_ours = |&leader: &u32| {
        let variable = format!("{PID_VARIABLE}={leader}");
        let mut members = table.iter().filter(|process| process.session == leader && !process.is_zombie);
        members.any(|member| member.started <= session.started_by || member.has_variable(&variable))
    };
    let leaders: Vec<u32> = session.other_leaders.iter().copied().chain([session.leader]).filter(is_ours).collect();
    let is_member = |process: &Process| leaders.contains(&process.session) && !process.is_zombie;
    let mut pause = FIRST_PAUSE;
    while table.iter().any(is_member) {
        processes::families(&table, is_member).iter().for_each(|orphan| orphan.signal(libc::SIGKILL));
        thread::sleep(pause);
        pause = LONGEST_PAUSE.min(pause * 2);
        table = processes::all();
    }
}
