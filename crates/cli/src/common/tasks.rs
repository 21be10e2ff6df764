//! An array's waiting tasks as text, which Slurm keeps short.

use std::env;
use std::sync::LazyLock;

use drover_model::Job;

const ELLIPSIS: &str = "...";
const DEFAULT_BYTES: usize = 64;

/// `3-5%2`, cut to `SLURM_BITSTR_LEN`, if `job` is the remainder of an array.
pub fn waiting_tasks_text(job: &Job) -> Option<String> {
    /// It counts C's closing byte; 0 is unlimited.
    static BYTES: LazyLock<usize> =
        LazyLock::new(|| env::var("SLURM_BITSTR_LEN").ok().and_then(|text| text.parse().ok()).unwrap_or(DEFAULT_BYTES));
    let part = job.status.array.as_ref().filter(|part| part.task.is_none())?;
    let mut text = part.waiting.as_ref()?.to_string();
    if (1..=text.len()).contains(&BYTES) {
        text.truncate(BYTES.saturating_sub(ELLIPSIS.len() + 1));
        text.push_str(ELLIPSIS);
    }
    Some(if part.throttle > 0 { format!("{text}%{}", part.throttle) } else { text })
}
