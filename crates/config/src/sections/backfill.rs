//! The `bf_*` flags of SchedulerParameters.

/// Each is 0 where there is no bound.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BackfillTuning {
    /// How far ahead starts are planned.
    pub window_minutes: u32,
    pub max_jobs: u32,
    pub max_jobs_per_user: u32,
    pub max_jobs_per_association: u32,
    pub max_jobs_per_partition: u32,
    pub max_jobs_per_user_and_partition: u32,
    pub max_tasks_per_array: u32,
    /// A job is planned only once it has waited this long, and has this priority.
    pub least_age_seconds: u32,
    pub least_priority: u32,
}
