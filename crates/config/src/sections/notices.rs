//! The settings for completion records, mail and archives.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Notices {
    pub completion: Option<Completion>,
    /// JobCompLoc: the log, or the script.
    pub completion_path: String,
    /// Absent is the first of the usual mail programs that exists.
    pub mail_program: Option<String>,
    pub mail_domain: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completion {
    Log,
    Script,
}

/// Slurm keeps these in `slurmdbd.conf`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Archive {
    pub purge_after_seconds: Option<i64>,
    pub archives_jobs: bool,
    pub folder: Option<String>,
}
