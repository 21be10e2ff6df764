//! What a person typed, or set, that a field carries.

/// The user's words, then the fields and values that they give rise to.
const WORDS: &[(&str, &[&str])] = &[
    ("--immediate", &["JobRequest.immediate_seconds"]),
    ("--reboot", &["Resources.reboot", "UpdateJobs.reboot"]),
    ("a dynamic node", &["Request.create_nodes", "Request.delete_nodes"]),
    ("ActiveFeatures", &["UpdateNodes.active_features"]),
    ("scontrol power", &["UpdateNodes.power"]),
    ("scontrol reboot", &["UpdateNodes.reboot", "UpdateNodes.evicts"]),
    ("--switches", &["Resources.max_switches", "Resources.switch_wait_seconds"]),
    ("a heterogeneous job", &["Submit.components", "JobRef.het_offset"]),
    ("a job without a script", &["Request.allocate"]),
    ("a job step", &["Request.create_step", "Request.watch", "Request.relinquish", "Request.stream", "Order.grant"]),
    ("a listing of steps", &["ListJobs.with_steps", "HistoryFilter.with_steps"]),
    ("a limit on steps", &["UpdateJobs.every_step"]),
    ("an edition", &["JobRequest.edition"]),
    ("--associations", &["JobFilter.associations"]),
    ("drover backup", &["Request.snapshot"]),
    ("drover editions", &["Request.editions"]),
    ("drover efficiency", &["Request.read_samples"]),
    ("drover logs", &["Request.read_output", "Order.inspect"]),
    ("drover top", &["Request.browse_jobs"]),
    ("drover events", &["Request.list_changes"]),
    ("--uid and --gid", &["Submit.as_user", "Submit.as_group"]),
    ("State=SpecialExit", &["Act.special_exit"]),
    ("NodeList", &["UpdateJobs.kept_nodes"]),
    ("Switches", &["UpdateJobs.max_switches", "UpdateJobs.switch_wait_seconds"]),
    ("drover upgrade", &["Request.restart", "Request.agents", "Order.restart"]),
    ("cgroup.conf", &["Welcome.containment", "Order.describe"]),
    ("a reservation", &["Request.edit_reservation"]),
    ("ResetAccrueTime", &["UpdateJobs.reset_accrue_time"]),
    ("SiteFactor", &["UpdateJobs.site_factor"]),
    ("TaskEpilog", &["Welcome.task_epilog"]),
    ("TaskProlog", &["Welcome.task_prolog"]),
    ("sacctmgr add, modify or delete", &["Request.edit_accounts", "Request.amend_jobs"]),
    ("sacctmgr archive", &["Request.purge_jobs", "Request.load_archive"]),
    ("drover migrate", &["Request.import"]),
    ("drover dashboard", &["Request.open_dashboard", "Request.trends"]),
    ("a listing of accounts", &["Request.list_accounts", "Request.list_transactions", "Request.list_events"]),
    ("sacctmgr show", &["Request.list_reserved", "Request.list_runaways"]),
    ("scontrol show assoc_mgr", &["Request.list_limits_in_use"]),
    ("--bb and --bbf", &["JobRequest.burst_buffer"]),
    ("--hurry", &["Act.hurry"]),
    ("burst buffers", &["Request.buffers", "Request.buffer_status", "Order.stage"]),
    ("Skip", &["EditReservation.skip"]),
    ("Prolog, Epilog and HealthCheckProgram", &["Welcome.hooks", "Order.run_hook", "Order.forget_hook"]),
    ("fewer heartbeats in a large cluster", &["Welcome.spare_beats"]),
    ("standby controllers", &["Welcome.controllers", "Welcome.pulse_millis"]),
    ("a job's history", &["Request.job_history"]),
    ("scontrol takeover", &["Request.takeover"]),
    ("scrontab", &["Request.set_crontab", "Request.crontab"]),
    ("sdiag", &["Request.statistics", "Request.reset_statistics"]),
    ("sprio", &["Request.list_priorities"]),
    ("sreport", &["Request.usage"]),
    ("sshare", &["Request.list_shares"]),
    ("strigger", &["Request.triggers", "Request.set_trigger", "Request.clear_triggers"]),
    ("swait", &["Request.wait_for_steps"]),
];

/// A field that is not listed goes by its own name.
pub fn of(field: &'static str) -> &'static str {
    WORDS.iter().find(|(_, fields)| fields.contains(&field)).map_or(field, |(words, _)| words)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_field_that_has_words_exists() {
        for name in super::WORDS.iter().flat_map(|(_, fields)| *fields) {
            assert!(crate::novelties::FIELDS.iter().any(|field| field.name == *name), "{name}");
        }
    }
}
