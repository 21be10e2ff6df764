//! From the command line, the environment and the script to the request.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use drover_getopt::Given;
use drover_model::{Edition, Failure, JobRequest, Payload};
use drover_wire::command::Submit;

use super::directives::Directives;
use super::options::{Settings, TABLE};
use super::script::Script;
use super::{directives, edition, foreign};
use crate::common::{Choice, Clock, Console, Error, Result, choices};
use crate::filters::{Filters, Reading};
use crate::job_options::{
    Caller, Component, Key, Source, carried_over, following, name_of, parse_components, submit_line,
};

#[derive(Debug)]
pub struct Submission {
    pub submit: Submit,
    pub settings: Settings,
    pub clusters: Option<String>,
    pub quiet: bool,
}

/// Applies the options of one component, from the weakest source to the strongest.
struct Reader<'a> {
    component: Component<Settings>,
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
    pub fn read(caller: Caller, filters: &mut Filters, console: &mut Console) -> Result<Self> {
        let mut parsed = parse_components(&TABLE, caller.words.clone(), false)?;
        let mut operands =
            parsed.last_mut().map(|last| std::mem::take(&mut last.operands)).unwrap_or_default().into_iter();
        let typed =
            parsed.into_iter().map(|parsed| choices(&TABLE, parsed.options, console)).collect::<Result<Vec<_>>>()?;
        let inherited = choices(&TABLE, TABLE.from_environment(|name| caller.variable(name)), console)?;
        let given = || inherited.iter().chain(typed.iter().flatten()).map(|(_, given)| given);
        let last = |long| given().rfind(|given| given.option.long == long);
        let wrapped = last("wrap").and_then(|given| given.value.as_deref());

        let (script, name) = match (wrapped, operands.next()) {
            (Some(_), Some(word)) => {
                let remedy = format!("{word:?} is outside the command; put the whole command in quotes");
                return Err(Error::new("Script arguments not permitted with --wrap option", remedy));
            }
            (Some(command), None) => (Script::wrapping(command), "wrap".into()),
            (None, None) => (Script::from_stdin(console)?, "sbatch".into()),
            (None, Some(file)) => (Script::open(&file, &caller.variable("PATH").unwrap_or_default())?, name_of(&file)),
        };

        let operands: Vec<_> = script.path.iter().map(OsString::from).chain(operands).collect();
        let written = directives::read(&script.text, &["#SBATCH", "#SLURM"], &TABLE)?;
        let edition = edition::of_script(&script.text)?.map_or("", Edition::name);
        let count = written.len().max(typed.len());
        let (mut written, mut from_script, mut from_line) = (written.into_iter(), Vec::new(), Vec::new());
        let (mut components, mut requests) = (Vec::new(), Vec::new());
        for position in 0..count {
            let mut reader = Reader { component: Component::default(), clock: caller.clock, console };
            reader.component.job.may_have_no_nodes = true;
            edition.clone_into(&mut reader.component.job.request.edition);
            filters.set_defaults(reader.reading())?;
            from_script = reader.read_directives(&from_script, written.next().unwrap_or_default())?;
            if position == 0 {
                reader.component.job.warnings.extend(directives::hidden_end(&script.text));
                if last("ignore-pbs").is_none() && reader.component.source("ignore-pbs").is_none() {
                    reader.read_foreign_directives(&script.text)?;
                }
            }
            let own = typed.get(position).cloned().unwrap_or_default();
            from_line = following(&from_line, own);
            reader.component.apply_all(&inherited, caller.clock)?;
            reader.component.apply_all(&from_line, caller.clock)?;
            filters.review(reader.reading(), position as u32, &operands)?;
            let request = reader.request(&name, script.path.as_deref())?;
            requests.push(JobRequest { submit_line: submit_line("sbatch", &caller.words), ..request });
            components.push(reader.component);
        }

        let Component { job, own: mut settings, .. } = components.remove(0);
        settings.parsable |= components.iter().any(|component| component.own.parsable);
        let arguments = operands.into_iter().skip(1).map(OsString::into_vec).collect();
        let mut payload = Payload { script: script.text, arguments, ..job.payload(caller.environment.into_iter())? };
        if payload.login_environment {
            payload.environment.push(b"SLURM_GET_USER_ENV=1".into());
        }
        let leader = Some(requests.remove(0));
        let (as_user, as_group) = (settings.user.clone(), settings.group.clone());
        let submit = Submit {
            job: leader,
            payload: Some(payload),
            test_only: job.test_only,
            components: requests,
            as_user,
            as_group,
        };
        Ok(Self { submit, settings, clusters: job.clusters.filter(|list| !list.is_empty()), quiet: job.quiet })
    }
}

impl Reader<'_> {
    fn reading(&mut self) -> Reading<'_, Settings> {
        Reading { table: &TABLE, component: &mut self.component, clock: self.clock, console: self.console }
    }

    fn apply_directives(&mut self, given: Vec<Given<Key<Settings>>>) -> Result<Vec<Choice<Key<Settings>>>> {
        let chosen = choices(&TABLE, given, self.console)?;
        chosen.iter().try_for_each(|choice| self.component.apply(choice, Source::Script, self.clock))?;
        Ok(chosen)
    }

    /// Returns the directives in force, given those of the component before.
    fn read_directives(
        &mut self,
        earlier: &[Choice<Key<Settings>>],
        written: Directives<Key<Settings>>,
    ) -> Result<Vec<Choice<Key<Settings>>>> {
        let carried = carried_over(earlier, written.iter().map(|(_, given)| given));
        let mut in_force = self.apply_directives(carried.into_iter().map(|(_, given)| given).collect())?;
        for (line, given) in written {
            in_force.extend(self.apply_directives(vec![given]).map_err(|error| line.blame(error))?);
        }
        if self.component.own.wrap.take().is_some() {
            self.console.warn("--wrap has no effect in a script");
        }
        Ok(in_force)
    }

    fn read_foreign_directives(&mut self, script: &[u8]) -> Result {
        for table in &foreign::DIALECTS {
            let untranslated = |error: Error| {
                let explanation = format!("{}. --ignore-pbs passes over {} lines", error.explanation, table.command);
                error.explained(explanation).code(1)
            };
            for (line, given) in directives::read(script, &[table.command], table).map_err(untranslated)?.concat() {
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
        self.component.job.umask = translation.umask.or(self.component.job.umask);
        let parsed = TABLE.parse(translation.words.into_iter().map(OsString::from));
        self.apply_directives(parsed.map_err(|mistake| Error::misuse("sbatch", &mistake))?.options).map(drop)
    }

    fn request(&mut self, default_name: &str, script: Option<&Path>) -> Result<JobRequest> {
        let test_only = self.component.job.test_only;
        let refused = |failure| refusal(test_only, failure);
        let mut request = self.component.take_request(default_name, refused, self.console)?;
        if !self.component.own.array.is_empty() {
            request.array = Some(self.component.own.array.parse().map_err(refused)?);
        }
        let absolute = |path| Path::new(&request.submit_dir).join(path).to_string_lossy().into_owned();
        request.command = script.map(absolute).unwrap_or_default();
        Ok(request)
    }
}
