//! From the lines of a crontab to its jobs.

use std::ffi::OsString;

use drover_model::CronSchedule;
use drover_sys::users;
use drover_wire::command::Submit;

use crate::common::{Clock, Console, Error, Result, split_words};
use crate::job_options::Caller;
use crate::sbatch::Submission;

pub fn read(text: &str, console: &mut Console) -> Result<Vec<Submit>> {
    let (clock, mut options, mut variables, mut entries) = (Clock::local(), Vec::new(), Vec::new(), Vec::new());
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    for (number, line) in (1..).zip(text.split(['\n', '\r']).map(str::trim)) {
        if let Some(words) = line.strip_prefix("#SCRON") {
            options.extend(split_words(words).into_iter().take_while(|word| !word.starts_with('#')));
        } else if line.starts_with(|letter: char| letter.is_ascii_alphabetic() || letter == '_') && line.contains('=') {
            let (name, value) = line.split_once('=').unwrap_or_default();
            variables.push(format!("{}={}", name.trim(), value.trim().trim_matches(['"', '\''])).into_bytes());
        } else if !line.is_empty() && !line.starts_with('#') {
            let mut submit = entry(line, std::mem::take(&mut options), &clock, console).map_err(|error| {
                let explanation = format!("line {number} of the crontab: {}", error.explanation);
                error.explained(explanation).code(1)
            })?;
            submit.payload.iter_mut().for_each(|payload| payload.environment.extend(variables.iter().cloned()));
            entries.push(submit);
        }
    }
    Ok(entries)
}

fn entry(line: &str, options: Vec<String>, clock: &Clock, console: &mut Console) -> Result<Submit> {
    let invalid = |why: &dyn std::fmt::Display| Error::new("There are errors in your crontab", why);
    let mut command = line;
    for _ in 0..if line.starts_with('@') { 1 } else { 5 } {
        command = command
            .split_once(char::is_whitespace)
            .ok_or_else(|| invalid(&"it needs a time and a command"))?
            .1
            .trim_start();
    }
    let offset = clock.zone().to_offset(jiff::Timestamp::from_second(clock.now()).unwrap_or_default()).seconds();
    let cron =
        CronSchedule::parse(line[..line.len() - command.len()].trim_end(), offset).map_err(|why| invalid(&why))?;
    let home = users::by_uid(users::own_uid()).map_or("/".into(), |user| user.home.into_os_string());
    let name: String = command.chars().take(200).collect();
    let defaults = ["--export=NONE".into(), "--chdir".into(), home, "--job-name".into(), name.into()];
    let words = defaults
        .into_iter()
        .chain(options.into_iter().chain(["--wrap".to_owned(), command.to_owned()]).map(OsString::from));
    let mut submit = Submission::read(
        Caller { words: words.collect(), environment: Vec::new(), clock },
        &mut Default::default(),
        console,
    )?
    .submit;
    let job = submit.job.get_or_insert_default();
    if job.array.is_some() || job.begin.is_some() || !submit.components.is_empty() {
        return Err(invalid(&"a recurring job cannot be an array, be heterogeneous or have --begin"));
    }
    job.cron = Some(cron);
    Ok(submit)
}
