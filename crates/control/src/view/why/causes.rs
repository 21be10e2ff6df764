//! What `drover why` adds about a job that ended badly: who sent its signal, its limit, its node and its steps.

use drover_model::text::signal;
use drover_model::text::time::format_limit;
use drover_model::{Exit, Job, JobState, Step};

use crate::View;
use crate::jobs::signal_name;

/// A shell exits with this much more than the signal that killed its last command.
const SIGNAL_BASE: u32 = 128;

impl View {
    pub(super) fn causes(&self, job: &Job) -> Vec<String> {
        let status = &job.status;
        let cause = match status.state() {
            _ if status.launch_failure.is_some() || !job.has_launched() => return Vec::new(),
            JobState::Failed => signal_behind(job),
            JobState::Timeout if status.spent_budget.is_empty() => {
                Some(format!("Its limit was {}.", format_limit(status.time_limit)))
            }
            JobState::NodeFail => self.node(&status.failed_node).and_then(|info| {
                let reason = &info.record.as_ref().filter(|record| !record.reason.is_empty())?.reason;
                let is_private = self.config().accounting.private.nodes;
                (!is_private).then(|| format!("Node {} is out of service: {reason}.", status.failed_node))
            }),
            _ => None,
        };
        cause.into_iter().chain(failed_steps(job).filter(|_| job.has_script() && status.state().has_ended())).collect()
    }
}

fn signal_behind(job: &Job) -> Option<String> {
    let (number, lead) = match job.status.exit? {
        Exit { signal: number @ 1.., .. } => (number, String::new()),
        Exit { code, .. } => {
            let number = code.checked_sub(SIGNAL_BASE)?;
            (number, format!("That is a shell's code for a command killed by signal {}. ", signal::name(number)?))
        }
    };
    let deed = format!("{} sent", signal_name(number));
    let sent = job.status.history.iter().rfind(|it| it.text.starts_with(&deed));
    let origin = match (sent.map(|it| it.uid), signal::name(number).unwrap_or_default()) {
        (Some(Some(uid)), _) if uid == job.request.uid() => {
            format!("Its owner, {}, sent the signal with scancel", job.request.user_name)
        }
        (Some(Some(uid)), _) => format!("An administrator (uid {uid}) sent the signal with scancel"),
        (Some(None), _) => "The signal was the warning that --signal asked for; trap it in order to go on".to_owned(),
        (None, "SEGV" | "BUS" | "FPE" | "ILL" | "ABRT" | "TRAP" | "SYS") => "That signal means a crash".to_owned(),
        (None, "XCPU" | "XFSZ") => "The kernel sends that signal when a limit of `ulimit` is passed".to_owned(),
        (None, "PIPE") => "It wrote to a pipe or a socket that nobody read any longer".to_owned(),
        (None, "KILL") => {
            "Drover did not send it: a process on the node did, or the kernel for want of memory".to_owned()
        }
        (None, _) => "Drover did not send it: a process on the node did".to_owned(),
    };
    Some(format!("{lead}{origin}."))
}

/// A script may go on, and even succeed, after a step has failed.
fn failed_steps(job: &Job) -> Option<String> {
    let has_failed =
        |step: &&Step| step.is_numbered() && step.state() == JobState::Failed && step.launch_failure.is_none();
    let mut failed = job.status.steps.iter().filter(has_failed);
    let step = failed.next()?;
    let how = match step.exit.unwrap_or_default() {
        Exit { signal: number @ 1.., .. } => format!("was killed by {}", signal_name(number)),
        Exit { code, .. } => format!("exited with code {code}"),
    };
    let more = Some(failed.count()).filter(|count| *count > 0).map(|count| format!(", and {count} more failed"));
    Some(format!("Step {} ({}) {how}{}.", job.step_label(step), step.name, more.unwrap_or_default()))
}
