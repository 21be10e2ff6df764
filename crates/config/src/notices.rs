//! The settings for completion records and mail.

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
