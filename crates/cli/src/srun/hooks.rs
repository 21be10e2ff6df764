//! The programs that `srun` runs where it is, before and after the step.

use std::cell::RefCell;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::process::{Command, Stdio};

use drover_sys::signals::Signals;
use drover_wire::command::Granted;

use super::options::Settings;
use super::slow;
use crate::common::{Console, Error};

pub struct Hooks {
    prolog: Option<OsString>,
    epilog: RefCell<Option<Command>>,
    /// The step's command, which both are given as arguments.
    arguments: Vec<Vec<u8>>,
}

impl Hooks {
    pub fn new(settings: &Settings, granted: &Granted) -> Self {
        let site = granted.settings.clone().unwrap_or_default();
        let chosen = |own: &Option<OsString>, of_site: String| {
            Some(own.clone().unwrap_or(of_site.into())).filter(|it| !it.is_empty() && !it.eq_ignore_ascii_case("none"))
        };
        Self {
            prolog: chosen(&settings.prolog, site.srun_prolog),
            epilog: chosen(&settings.epilog, site.srun_epilog).map(Command::new).into(),
            arguments: settings.tasks.arguments.clone(),
        }
    }

    /// Both hooks see the variables that describe the step in `environment`.
    pub fn before(&self, environment: &[Vec<u8>], signals: &Signals, console: &mut Console) {
        let prepare = |command: &mut Command| {
            let own = environment.iter().filter(|entry| entry.starts_with(b"SLURM_"));
            let pairs = own.filter_map(|entry| crate::job_options::split_entry(entry));
            command.envs(pairs.map(|(name, value)| (OsStr::from_bytes(name), OsStr::from_bytes(value))));
            command.args(self.arguments.iter().map(|word| OsStr::from_bytes(word))).stdin(Stdio::null());
        };
        self.epilog.borrow_mut().iter_mut().for_each(prepare);
        if let Some(mut prolog) = self.prolog.as_ref().map(Command::new) {
            prepare(&mut prolog);
            run("prolog", prolog, signals, console);
        }
    }

    pub fn after(&self, signals: &Signals, console: &mut Console) {
        if let Some(epilog) = self.epilog.take() {
            run("epilog", epilog, signals, console);
        }
    }
}

/// A hook that fails does not stop the step, as in Slurm.
fn run(kind: &str, mut command: Command, signals: &Signals, console: &mut Console) {
    let awaited = format!("the {kind} {} to end", command.get_program().display());
    let why = match signals.spawn(&mut command).and_then(|mut child| slow::explained(&awaited, || child.wait())) {
        Ok(status) if status.success() => return,
        Ok(status) => status.to_string(),
        Err(error) => error.to_string(),
    };
    console.report(&Error::new(format_args!("the {kind} {} failed: {why}", command.get_program().display()), ""));
}
