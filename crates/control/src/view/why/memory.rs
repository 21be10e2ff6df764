//! What `drover why` says of a job whose processes were killed for want of memory.

use drover_model::Job;

/// A sentence for each step that lost any.
pub fn kills(job: &Job) -> impl Iterator<Item = String> {
    job.steps().filter_map(|step| {
        let usage = step.usage.filter(|usage| usage.memory_kills > 0)?;
        let (used, limit) = (usage.peak_kib.div_ceil(1024), usage.memory_limit_kib.div_ceil(1024));
        let victims = match usage.memory_kills {
            1 => "1 process was".to_owned(),
            count => format!("{count} processes were"),
        };
        let (limit, remedy) = match limit {
            0 => (String::new(), "It had no limit of its own: the node ran out"),
            _ if used * 10 < limit * 9 => {
                (format!(" of its {limit}M"), "The job as a whole, or the node, ran out; ask for more with --mem")
            }
            _ => (format!(" of its {limit}M"), "Ask for more with --mem or --mem-per-cpu"),
        };
        Some(format!("Step {} had used {used}M{limit} when {victims} killed. {remedy}.", job.step_label(&step)))
    })
}
