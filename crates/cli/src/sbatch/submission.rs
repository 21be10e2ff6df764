//! From the command line, the environment and the script to the request.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use drover_getopt::Given;
use drover_model::{Failure, JobRequest, Payload};
use drover_wire::command::Submit;

use super::options::{Settings, TABLE};
use super::script::Script;
use super::{directives, foreign};
use crate::common::{Choice, Clock, Console, Error, Result, choices};
use crate::job_options::{BAD_USAGE, JobOptions, Key, Source, Value};

/// What the command was started with.
pub struct Caller<'a> {
    pub words: Vec<OsString>,
    pub environment: Vec<(OsString, OsString)>,
    pub clock: &'a Clock,
}

#[derive(Debug)]
pub struct Submission {
    pub submit: Submit,
    pub settings: Settings,
    pub clusters: Option<String>,
    pub quiet: bool,
}

/// Applies options, from the weakest source to the strongest.
struct Reader<'a> {
    job: JobOptions,
    settings: Settings,
    /// For `--verbose`.
    in_force: BTreeMap<&'static str, Option<OsString>>,
    clock: &'a Clock,
    console: &'a mut Console,
}

pub fn refusal(test_only: bool, failure: Failure) -> Error {
    if test_only {
        Error::during("allocation failure", failure).bare()
    } else {
        Error::during("Batch job submission failed", failure)
    }
}

impl Submission {
    pub fn read(caller: Caller, console: &mut Console) -> Result<Self> {
        let Caller { words, environment, clock } = caller;
        let variable = |name: &str| environment.iter().find(|(set, _)| set == name).map(|(_, value)| value.clone());
        let submit_line = words.iter().fold("sbatch".to_owned(), |line, word| line + " " + &word.to_string_lossy());
        let parsed = TABLE.parse(words).map_err(|mistake| Error::misuse("sbatch", &mistake).code(BAD_USAGE))?;
        let typed = choices(&TABLE, [TABLE.from_environment(variable), parsed.options].concat(), console)?;
        let last = |long| typed.iter().rev().map(|(_, given)| given).find(|given| given.option.long == long);
        let wrapped = last("wrap").and_then(|given| given.value.as_deref());

        let mut operands = parsed.operands.into_iter();
        let (script, name) = match (wrapped, operands.next()) {
            (_, Some(word)) if word == ":" => return Err(directives::heterogeneous()),
            (Some(_), Some(word)) => {
                let remedy = format!("{word:?} is outside the command; put the whole command in quotes");
                return Err(Error::new("Script arguments not permitted with --wrap option", remedy));
            }
            (Some(command), None) => (Script::wrapping(command), "wrap".into()),
            (None, None) => (Script::from_stdin(console)?, "sbatch".into()),
            (None, Some(file)) => {
                let name = Path::new(&file).file_name().unwrap_or_default().to_owned();
                (Script::open(&file, &variable("PATH").unwrap_or_default())?, name)
            }
        };

        let (job, settings) = (JobOptions::default(), Settings::default());
        let mut reader = Reader { job, settings, in_force: BTreeMap::new(), clock, console };
        reader.read_directives(&script.text)?;
        if last("ignore-pbs").is_none() && !reader.in_force.contains_key("ignore-pbs") {
            reader.read_foreign_directives(&script.text)?;
        }
        for choice in &typed {
            match choice.1.variable {
                None => reader.apply(choice, Source::CommandLine)?,
                Some(name) => reader.apply(choice, Source::Environment).map_err(|error| {
                    let explanation = format!("the variable {name}: {}", error.explanation);
                    error.explained(explanation)
                })?,
            }
        }

        let request = JobRequest { submit_line, ..reader.request(&name, script.path.as_deref())? };
        let Reader { job, settings, .. } = reader;
        let arguments = operands.map(OsString::into_vec).collect();
        let payload = Payload { script: script.text, arguments, ..job.payload(environment.into_iter())? };
        let submit =
            Submit { job: Some(request), payload: Some(payload), test_only: job.test_only, components: Vec::new() };
        Ok(Self { submit, settings, clusters: job.clusters.filter(|list| !list.is_empty()), quiet: job.quiet })
    }
}

impl Reader<'_> {
    fn apply(&mut self, (key, given): &Choice<Key<Settings>>, source: Source) -> Result {
        self.in_force.insert(given.option.long, given.value.clone());
        let value = Value::new(given, source, self.clock);
        match key {
            Key::Job(set) => set(&mut self.job, &value),
            Key::Own(set) => set(&mut self.settings, &value),
        }
    }

    fn apply_directives(&mut self, given: Vec<Given<Key<Settings>>>) -> Result {
        choices(&TABLE, given, self.console)?.iter().try_for_each(|choice| self.apply(choice, Source::Script))
    }

    fn read_directives(&mut self, script: &[u8]) -> Result {
        for (line, given) in directives::read(script, &["#SBATCH", "#SLURM"], &TABLE)? {
            self.apply_directives(vec![given]).map_err(|error| line.blame(error))?;
        }
        if self.settings.wrap.take().is_some() {
            self.console.warn("--wrap has no effect in a script");
        }
        self.job.warnings.extend(directives::hidden_end(script));
        Ok(())
    }

    fn read_foreign_directives(&mut self, script: &[u8]) -> Result {
        for table in &foreign::DIALECTS {
            let untranslated = |error: Error| {
                let explanation = format!("{}. --ignore-pbs passes over {} lines", error.explanation, table.command);
                error.explained(explanation).code(1)
            };
            for (line, given) in directives::read(script, &[table.command], table).map_err(untranslated)? {
                for (meaning, given) in choices(table, vec![given], self.console)? {
                    let value = given.value.as_ref().map(|value| value.to_string_lossy());
                    let translation = meaning.translate(value.as_deref());
                    translation
                        .and_then(|translation| self.apply_translation(translation))
                        .map_err(|error| line.blame(error))?;
                }
            }
        }
        Ok(())
    }

    fn apply_translation(&mut self, translation: foreign::Translation) -> Result {
        for part in translation.dropped {
            self.console.warn(format_args!("{part:?} in a #PBS line has no effect"));
        }
        self.job.umask = translation.umask.or(self.job.umask);
        let parsed = TABLE.parse(translation.words.into_iter().map(OsString::from));
        self.apply_directives(parsed.map_err(|mistake| Error::misuse("sbatch", &mistake))?.options)
    }

    fn request(&mut self, default_name: &OsStr, script: Option<&Path>) -> Result<JobRequest> {
        if self.job.verbose && !self.job.quiet {
            self.list_options();
        }
        let test_only = self.job.test_only;
        let refused = |failure| refusal(test_only, failure);
        let mut request = self.job.take_request(refused)?;
        self.job.warnings.drain(..).for_each(|warning| self.console.warn(warning));
        if !self.settings.array.is_empty() {
            request.array = Some(self.settings.array.parse().map_err(refused)?);
        }
        if request.name.is_empty() {
            request.name = default_name.to_string_lossy().into_owned();
        }
        let here = working_directory()?;
        let absolute = |path: &Path| Path::new(&here).join(path).to_string_lossy().into_owned();
        request.work_dir = if request.work_dir.is_empty() { here.clone() } else { absolute(request.work_dir.as_ref()) };
        request.command = script.map(absolute).unwrap_or_default();
        request.submit_dir = here;
        request.submit_host = drover_sys::hostname();
        request.submit_session = rustix::process::getsid(None).map_or(0, |leader| leader.as_raw_pid().unsigned_abs());
        Ok(request)
    }

    fn list_options(&mut self) {
        let rule = "-------------------- --------------------";
        self.console.note("defined options");
        self.console.note(rule);
        for (name, value) in &self.in_force {
            self.console.note(format_args!("{name:20}: {}", value.as_deref().unwrap_or("set".as_ref()).display()));
        }
        self.console.note(rule);
        self.console.note("end of defined options");
    }
}

fn working_directory() -> Result<String> {
    let unusable = |why: String| Error::new("getcwd failed", format_args!("{why}; submit from another directory"));
    let path = std::env::current_dir().map_err(|error| unusable(error.to_string()))?;
    path.into_os_string().into_string().map_err(|path| unusable(format!("the name {path:?} is not UTF-8")))
}
