//! The words in which a job's history tells what someone did to it.

use drover_model::JobRef;
use drover_model::text::signal;
use drover_model::text::time::format_limit;
use drover_wire::command::{Act, Action, SignalScope, UpdateJobs};

/// None for what is noted where it is done, or is told by the job's end.
pub(super) fn of_act(act: &Act, step: Option<u32>) -> Option<String> {
    let step = step.map(|step| format!("step {}", JobRef::step_name(step)));
    Some(match act.action() {
        Action::Cancel => format!("{} cancelled", step?),
        Action::Signal => {
            let whom = step.as_deref().unwrap_or(match act.scope() {
                SignalScope::Steps => "its steps",
                SignalScope::Script => "its script",
                SignalScope::Everything => "all its processes",
            });
            format!("{} sent to {whom}", signal_name(act.signal))
        }
        Action::Suspend => "suspended".to_owned(),
        Action::Resume => "resumed".to_owned(),
        Action::Notify => "sent a message".to_owned(),
        _ => return None,
    })
}

pub(crate) fn signal_name(number: u32) -> String {
    signal::name(number).map_or_else(|| format!("signal {number}"), |name| format!("signal {name}"))
}

/// Names the fields. Their values may be private or long, and the record has them.
pub(super) fn of_update(update: &UpdateJobs, time_limit: Option<u32>) -> String {
    macro_rules! given {
        ($($field:ident $name:literal)*) => { [$(update.$field.is_some().then_some($name)),*] };
    }
    let given = given!(
        name "JobName" comment "Comment" admin_comment "AdminComment" extra "Extra" partitions "Partition"
        time_min "TimeMin" begin "StartTime" deadline "Deadline" dependency "Dependency" nice "Nice"
        priority "Priority" requeue "Requeue" throttle "ArrayTaskThrottle" account "Account" qos "QOS" wckey "WCKey"
        reservation "Reservation" work_dir "WorkDir" stdin "StdIn" stdout "StdOut" stderr "StdErr"
        mail_user "MailUser" mail_types "MailType" min_nodes "NumNodes" tasks "NumTasks" min_cpus "NumCPUs"
        cpus_per_task "CPUsPerTask" tasks_per_node "TasksPerNode" min_cpus_per_node "MinCPUsNode"
        sockets_per_node "SocketsPerNode" cores_per_socket "CoresPerSocket" threads_per_core "ThreadsPerCore"
        memory "MinMemory" tmp_disk_mib "MinTmpDiskNode" gres "Gres" licenses "Licenses" constraint "Features"
        prefer "Prefer" required_nodes "ReqNodeList" excluded_nodes "ExcNodeList" sharing "OverSubscribe"
        contiguous "Contiguous" site_factor "SiteFactor" kept_nodes "NodeList" max_switches "Switches"
        switch_wait_seconds "wait-for-switch"
    );
    let limit = time_limit.map(|limit| format!("TimeLimit={}", format_limit(limit)));
    let others = given.into_iter().chain([update.reset_accrue_time.then_some("ResetAccrueTime")]).flatten();
    let names: Vec<_> = limit.as_deref().into_iter().chain(others.map(|name| -> &str { name })).collect();
    if names.is_empty() { "edited".to_owned() } else { format!("edited: {}", names.join(", ")) }
}
