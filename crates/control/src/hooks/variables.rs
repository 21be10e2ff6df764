//! What prologs and epilogs are told. Nothing comes from the user's environment.

use drover_model::{Exit, Job, NodeShare, Sharing, Stream, Variables};

use crate::jobs::environment;
use crate::state::Site;

/// The system refuses to start a program with a much longer one, and a user must not be able to fail a prolog.
const MAX_ENTRY_BYTES: usize = 100_000;

/// NAME=value entries. `context` is Slurm's name for the hook.
pub(super) fn of_job(site: &Site, job: &Job, context: &str) -> Vec<String> {
    let (request, status, mut variables) = (&job.request, &job.status, Variables::default());
    variables.set("SLURM_SCRIPT_CONTEXT", context);
    variables.set("SLURM_UID", request.uid());
    variables.set("SLURM_JOB_GROUP", &request.group_name);
    variables.set("SLURM_JOB_WORK_DIR", &request.work_dir);
    variables.set("SLURM_JOB_RESTART_COUNT", status.attempt);
    variables.set_text("SLURM_JOB_COMMENT", &request.comment);
    variables.set_text("SLURM_JOB_EXTRA", &request.extra);
    variables.set_text("SLURM_WCKEY", &request.wckey);
    variables.set("SLURM_JOB_OVERSUBSCRIBE", sharing(job));
    if job.has_script() {
        let streams = [("STDIN", Stream::Input), ("STDOUT", Stream::Output), ("STDERR", Stream::Error)];
        streams.into_iter().for_each(|(name, stream)| variables.set(&format!("SLURM_JOB_{name}"), job.path(stream)));
    }
    if let Some(het) = status.het {
        for (id, offset) in
            [("SLURM_HET_JOB_ID", "SLURM_HET_JOB_OFFSET"), ("SLURM_PACK_JOB_ID", "SLURM_PACK_JOB_OFFSET")]
        {
            variables.set(id, het.leader);
            variables.set(offset, het.offset);
        }
    }
    if status.state().has_ended() {
        let exit = status.exit.or(status.script.as_ref().and_then(|run| run.exit)).unwrap_or_default();
        variables.set("SLURM_JOB_EXIT_CODE", wait_status(exit));
        variables.set("SLURM_JOB_EXIT_CODE2", exit);
        variables.set("SLURM_JOB_DERIVED_EC", wait_status(status.derived_exit.unwrap_or_default()));
    }
    let mut entries = [environment::of_component(site, job), variables.into_entries()].concat();
    for entry in &mut entries {
        entry.truncate(entry.find('\0').unwrap_or(entry.len()).min(entry.floor_char_boundary(MAX_ENTRY_BYTES)));
    }
    entries
}

/// What only the hooks on one node are told.
pub(super) fn of_share(site: &Site, share: &NodeShare) -> Vec<String> {
    let mut variables = Variables::default();
    if let Some(node) = site.inventory.index(&share.node) {
        variables.describe_share(&site.nodes[node], share, "SLURM_JOB_GPUS");
    }
    variables.into_entries()
}

fn wait_status(exit: Exit) -> u32 {
    (exit.code & 0xff) << 8 | exit.signal & 0x7f
}

fn sharing(job: &Job) -> &'static str {
    match job.request.shape().sharing() {
        _ if job.shares().iter().any(|share| share.exclusive) => "NO",
        _ if job.shares().iter().any(|share| share.exclusive_to_user) => "USER",
        Sharing::Oversubscribe => "YES",
        _ => "OK",
    }
}
