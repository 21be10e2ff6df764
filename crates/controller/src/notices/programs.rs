//! Running a site's program, with a deadline.

use std::io;

use drover_config::Config;
use drover_sys::site_program::SiteProgram;
use drover_sys::users;

const DEADLINE_SECONDS: u32 = 120;

pub struct Program {
    pub path: String,
    pub arguments: Vec<String>,
    pub variables: Vec<(&'static str, String)>,
    /// Absent is the controller's own user.
    pub uid: Option<u32>,
}

impl Program {
    /// It runs as SlurmUser, where the site has one.
    pub fn new(path: String, config: &Config) -> Self {
        let uid = config.slurm_user.as_deref().and_then(users::by_name).map(|user| user.uid);
        Self { path, arguments: Vec::new(), variables: Vec::new(), uid }
    }

    pub fn run(self) -> io::Result<()> {
        let Self { path, arguments, variables, uid } = self;
        let variables = variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        let program = SiteProgram { path, arguments, variables, uid, seconds: DEADLINE_SECONDS };
        program.run(None, |_| {}).complaint(&program.path).map_or(Ok(()), |it| Err(io::Error::other(it)))
    }
}
