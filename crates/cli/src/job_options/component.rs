//! The options of one component of a job, from whichever sources gave them.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use drover_getopt::{Effect, Given, Parsed, Table};
use drover_model::{Failure, JobRequest, MAX_COMPONENTS};

use super::{BAD_USAGE, JobOptions, Key, Source, Value};
use crate::common::{Choice, Clock, Console, Error, Result};

/// Stands between the components of a heterogeneous job on a command line.
const SEPARATOR: &str = ":";

/// These hold for the components that follow too. Every other option describes only its own.
const CARRIED_OVER: &str = "account begin chdir clusters comment deadline dependency distribution epilog error exclude \
    export export-file get-user-env hold input job-name kill-on-bad-exit label mem msg-timeout nice no-kill no-requeue \
    open-mode output priority prolog propagate pty qos quiet quit-on-interrupt requeue reservation signal task-epilog \
    task-prolog test-only time time-min unbuffered verbose wait wait-all-nodes wckey";

/// `T` holds what only this command is told.
#[derive(Debug, Default)]
pub struct Component<T> {
    pub job: JobOptions,
    pub own: T,
    /// By long name, in the order in which they were applied.
    applied: Vec<(&'static str, Source, Option<OsString>)>,
}

/// Reads a command line up to its last component. Only with `several_commands` may one follow an operand.
pub fn parse_components<K: Copy>(
    table: &Table<K>,
    mut words: Vec<OsString>,
    several_commands: bool,
) -> Result<Vec<Parsed<K>>> {
    let mut components = Vec::new();
    loop {
        let mut parsed =
            table.parse(words).map_err(|mistake| Error::misuse(table.command, &mistake).code(BAD_USAGE))?;
        let separator = parsed.operands.iter().position(|word| word == SEPARATOR);
        let Some(position) = separator.filter(|position| several_commands || *position == 0) else {
            components.push(parsed);
            return Ok(components);
        };
        words = parsed.operands.drain(position..).skip(1).collect();
        components.push(parsed);
        check_component_count(components.len() + 1)?;
    }
}

pub fn check_component_count(count: usize) -> Result {
    if count > MAX_COMPONENTS {
        return Err(Error::new("Too many components", format_args!("a job may have {MAX_COMPONENTS}")));
    }
    Ok(())
}

/// The options of one component that the next begins with. Memory of another kind replaces `--mem`.
pub fn carried_over<'a, K: Copy + 'static>(
    earlier: &[Choice<K>],
    mut next: impl Iterator<Item = &'a Given<K>>,
) -> Vec<Choice<K>> {
    let has_memory = next.any(|given| given.option.long.starts_with("mem-per-"));
    let is_carried = |long| CARRIED_OVER.split(' ').any(|name| name == long) && !(has_memory && long == "mem");
    earlier.iter().filter(|(_, given)| is_carried(given.option.long)).cloned().collect()
}

/// The options in force on a command line for a component whose `own` follow those of the one before.
pub fn following<K: Copy>(earlier: &[Choice<K>], own: Vec<Choice<K>>) -> Vec<Choice<K>> {
    [carried_over(earlier, own.iter().map(|(_, given)| given)), own].concat()
}

/// The command as `sacct` shows it.
pub fn submit_line(command: &str, words: &[OsString]) -> String {
    words.iter().fold(command.to_owned(), |line, word| line + " " + &word.to_string_lossy())
}

/// What a job or step is called if nobody names it.
pub fn name_of(program: &OsString) -> String {
    Path::new(program).file_name().unwrap_or(program).to_string_lossy().into_owned()
}

impl<T> Component<T> {
    pub fn apply(&mut self, (key, given): &Choice<Key<T>>, source: Source, clock: &Clock) -> Result {
        self.applied.push((given.option.long, source, given.value.clone()));
        let value = Value::new(given, source, clock);
        match key {
            Key::Job(set) => set(&mut self.job, &value),
            Key::Own(set) => set(&mut self.own, &value),
        }
    }

    /// Applies options from variables and from the command line.
    pub fn apply_all(&mut self, choices: &[Choice<Key<T>>], clock: &Clock) -> Result {
        choices.iter().try_for_each(|choice| match choice.1.variable {
            None => self.apply(choice, Source::CommandLine, clock),
            Some(name) => self.apply(choice, Source::Environment, clock).map_err(|error| {
                let explanation = format!("the variable {name}: {}", error.explanation);
                error.explained(explanation)
            }),
        })
    }

    /// What last gave the option with this long name.
    pub fn source(&self, long: &str) -> Option<Source> {
        self.applied.iter().rfind(|(name, ..)| *name == long).map(|(_, source, _)| *source)
    }

    /// The last value of each option that was given, in the order of their names.
    pub fn in_force(&self) -> impl Iterator<Item = (&'static str, Option<&OsStr>)> {
        self.applied.iter().map(|(long, _, value)| (*long, value.as_deref())).collect::<BTreeMap<_, _>>().into_iter()
    }

    /// Becomes what it would be had these options never been given.
    pub fn withdraw(&mut self, longs: &[&str], table: &Table<Key<T>>, clock: &Clock) -> Result
    where
        T: Default,
    {
        if longs.iter().all(|long| self.source(long).is_none()) {
            return Ok(());
        }
        let old = std::mem::take(self);
        // A file of variables may be a pipe, which cannot be read again.
        let is_kept = |long: &&str| !longs.contains(long) && *long != "export-file";
        for (long, source, value) in old.applied.into_iter().filter(|(long, ..)| is_kept(long)) {
            if let Some(option) = table.options().find(|option| option.long == long)
                && let Effect::Key(key) = option.effect
            {
                self.apply(&(key, Given { option, value, variable: None }), source, clock)?;
            }
        }
        let (job, old) = (&mut self.job, old.job);
        old.filter_variables.iter().for_each(|(name, value)| job.set_variable(name, value));
        (job.request.edition, job.umask, job.warnings) = (old.request.edition, old.umask, old.warnings);
        job.environment = old.environment;
        Ok(())
    }

    /// The request, with where it comes from. It prints the warnings, and with `--verbose` the options.
    pub fn take_request(
        &mut self,
        default_name: &str,
        refused: impl Fn(Failure) -> Error,
        console: &mut Console,
    ) -> Result<JobRequest> {
        if self.job.verbose && !self.job.quiet {
            self.list_options(console);
        }
        let mut request = self.job.take_request(refused)?;
        self.job.warnings.drain(..).for_each(|warning| console.warn(warning));
        if request.name.is_empty() {
            default_name.clone_into(&mut request.name);
        }
        let here = working_directory()?;
        request.work_dir = match request.work_dir.as_str() {
            "" => here.clone(),
            typed => Path::new(&here).join(typed).to_string_lossy().into_owned(),
        };
        request.submit_dir = here;
        request.submit_host = drover_sys::hostname();
        request.submit_session = drover_sys::session_id();
        Ok(request)
    }

    fn list_options(&self, console: &mut Console) {
        let rule = "-------------------- --------------------";
        console.note("defined options");
        console.note(rule);
        for (name, value) in self.in_force() {
            console.note(format_args!("{name:20}: {}", value.unwrap_or("set".as_ref()).display()));
        }
        console.note(rule);
        console.note("end of defined options");
    }
}

fn working_directory() -> Result<String> {
    let unusable = |why: String| Error::new("getcwd failed", format_args!("{why}; submit from another directory"));
    let path = std::env::current_dir().map_err(|error| unusable(error.to_string()))?;
    path.into_os_string().into_string().map_err(|path| unusable(format!("the name {path:?} is not UTF-8")))
}
