//! How an attempt ended.

use drover_model::text::signal;
use drover_model::{Exit, Job, JobState};

/// The rest of a sentence that begins with the job.
pub fn fate(job: &Job, elapsed: &str) -> String {
    let status = &job.status;
    let when = if job.has_launched() { format!("after {elapsed}") } else { "before it started".to_owned() };
    let program = if job.has_script() { "script" } else { "command" };
    if let Some(failure) = &status.launch_failure {
        return format!("never ran: {}", failure.to_string().trim_end_matches(['.', ' ']));
    }
    match (status.state(), status.exit.unwrap_or_default()) {
        (JobState::Completed, _) if !job.has_started() => "completed without nodes".to_owned(),
        (JobState::Completed, _) => format!("completed on {} {when}", job.node_list()),
        (JobState::Cancelled, _) => match status.cancelled_by {
            Some(uid) if uid == job.request.uid() => {
                format!("was cancelled by its owner, {}, {when}", job.request.user_name)
            }
            Some(uid) => format!("was cancelled by an administrator (uid {uid}) {when}"),
            None => "was cancelled because its dependency could never be met".to_owned(),
        },
        (JobState::Timeout, _) if !status.spent_budget.is_empty() => {
            format!("was stopped {when}, because {} was used up", status.spent_budget)
        }
        (JobState::Timeout, _) => format!("reached its time limit {when}; ask for more with --time"),
        (JobState::Deadline, _) => "was dropped because it could no longer end by its --deadline".to_owned(),
        (JobState::NodeFail, _) => format!("lost node {} {when}; `drover doctor` may say why", status.failed_node),
        (JobState::Preempted, _) => format!("was preempted by job {} {when}", status.preemption.unwrap_or_default().by),
        (JobState::Requeued, _) => format!("was requeued {when}"),
        (JobState::Failed, _) if !job.has_started() => {
            format!("gave up because of --immediate, while it waited for {}", status.reason)
        }
        (JobState::Failed, Exit { signal: number @ 1.., .. }) => {
            format!("was killed by signal {number} ({}) {when}", signal::name(number).unwrap_or("real-time"))
        }
        (JobState::Failed, Exit { code: 127, .. }) => {
            format!("failed {when}: its {program} exited with code 127, which is a shell's \"command not found\"")
        }
        (JobState::Failed, Exit { code, .. }) => format!("failed {when}: its {program} exited with code {code}"),
        (state, _) => format!("ended as {} {when}", state.name()),
    }
}
