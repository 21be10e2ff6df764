//! A submission. Its fields become options of `sbatch`, and are read by that command's own table.

use std::ffi::OsString;

use drover_cli::common::{Clock, Error, choices};
use drover_cli::job_options::{Component, check_component_count};
use drover_cli::sbatch::{TABLE, check_script};
use drover_client::unexpected_reply;
use drover_model::text::gres;
use drover_model::{Code, GresScope, JobRequest, Payload};
use drover_wire::command::{Submit, reply, request};
use serde_json::{Map, Value};

use crate::answer::Answer;
use crate::call::Call;
use crate::fields::{self, Field, Kind};
use crate::problem::{Problem, Result};

const UMASK: u32 = 0o022;
const DIRECTORY: &str = "current_working_directory";
/// Words of `flags`, `shared` and `kill_warning_flags`, and what `sbatch` has for each.
const WORDS: &[(&str, &str, &str)] = &[
    ("flags", "KILL_INVALID_DEPENDENCY", "--kill-on-invalid-dep=yes"),
    ("flags", "NO_KILL_INVALID_DEPENDENCY", "--kill-on-invalid-dep=no"),
    ("flags", "PREFER_MINIMUM_NODE_COUNT", "--use-min-nodes"),
    ("flags", "SPREAD_JOB", "--spread-job"),
    ("flags", "STEPMGR_ENABLED", "--stepmgr"),
    ("flags", "GRES_BINDING_ENFORCED", "--gres-flags=enforce-binding"),
    ("flags", "GRES_BINDING_DISABLED", "--gres-flags=disable-binding"),
    ("shared", "none", "--exclusive"),
    ("shared", "oversubscribe", "--oversubscribe"),
    ("shared", "user", "--exclusive=user"),
    ("shared", "mcs", "--exclusive=mcs"),
    ("shared", "topo", "--exclusive=topo"),
    ("kill_warning_flags", "BATCH_JOB", "B:"),
    ("kill_warning_flags", "RESERVATION_JOB", "R:"),
];

pub fn submit(call: &mut Call) -> Result<Answer> {
    let (mut script, mut descriptions) = (None, Vec::new());
    for (key, value) in std::mem::take(&mut call.body) {
        match (key.as_str(), value) {
            (_, Value::Null) => {}
            ("script", Value::String(text)) => script = Some(text),
            ("job" | "jobs", _) if !descriptions.is_empty() => {
                return Err(Problem::bad(&key, "give job, or jobs for a heterogeneous job, and not both"));
            }
            ("job", job) => descriptions.push(job),
            ("jobs", Value::Array(jobs)) => descriptions = jobs,
            ("script" | "jobs", _) => return Err(Problem::bad(&key, "script is a string, and jobs is a list")),
            _ => fields::warn_of_unknown(&key, &mut call.console),
        }
    }
    check_component_count(descriptions.len())?;
    let mut components: Vec<(JobRequest, Payload)> = Vec::new();
    for description in &descriptions {
        let description = description.as_object().ok_or_else(|| Problem::bad("job", "it must be an object"))?;
        let component = read(call, description, components.first().map(|(leader, _)| leader))?;
        components.push(component);
    }
    let mut components = components.into_iter();
    let (job, mut payload) = components.next().ok_or_else(|| Problem::bad("job", "it is missing"))?;
    payload.script = script.filter(|text| !text.is_empty()).map_or(payload.script, String::into_bytes);
    check_script(&payload.script).map_err(|error| Problem::from(error).about("script"))?;
    if payload.script.split(|byte| *byte == b'\n').any(|line| line.starts_with(b"#SBATCH")) {
        call.console.warn("#SBATCH lines have no effect here, as in Slurm; give them as fields of the job");
    }
    let components = components.map(|(request, _)| request).collect();
    let submit = Submit { job: Some(job), payload: Some(payload), components, ..Submit::default() };
    let Some(reply::Body::Submitted(job)) = call.ask(request::Body::Submit(submit))? else {
        return Err(unexpected_reply().into());
    };
    let remarks = call.client.take_remarks();
    remarks.warnings.iter().for_each(|warning| call.console.warn(warning));
    Ok(Answer::default()
        .with("job_id", job.id)
        .with("step_id", "batch")
        .with("job_submit_user_msg", remarks.notes.join("\n")))
}

fn read(
    call: &mut Call,
    description: &Map<String, Value>,
    leader: Option<&JobRequest>,
) -> Result<(JobRequest, Payload)> {
    let given = fields::given(fields::JOB, description, &mut call.console)?;
    let text = |name: &str| given.iter().find(|(field, _)| field.name == name).map(|(_, text)| text.as_str());
    let (clock, mut component) = (Clock::local(), Component::default());
    for (field, value) in &given {
        for word in options(field, value, text, call)? {
            let parsed = TABLE.parse([OsString::from(word)]).map_err(|why| Problem::bad(field.name, why))?;
            let chosen = choices(&TABLE, parsed.options, &mut call.console);
            let applied = chosen.and_then(|chosen| component.apply_all(&chosen, &clock));
            applied.map_err(|error| Problem::from(error).about(field.name))?;
        }
    }
    let job = &mut component.job;
    for (name, scope) in [("tres_per_job", GresScope::Job), ("tres_per_socket", GresScope::Socket)] {
        let asked = text(name).map(|list| gres::parse(list, scope)).transpose();
        job.resources.gres.extend(asked.map_err(|why| Code::InvalidGres.because(why.0))?.unwrap_or_default());
    }
    let least = text("minimum_cpus").map(str::parse::<u32>).transpose();
    job.resources.min_cpus = least.map_err(|why| Problem::bad("minimum_cpus", why))?.filter(|cpus| *cpus > 0);

    let mut request = job.take_request(Error::from)?;
    job.warnings.drain(..).for_each(|warning| call.console.warn(warning));
    if !component.own.array.is_empty() {
        request.array = Some(component.own.array.parse()?);
    }
    let directory = text(DIRECTORY).or(leader.map(|leader| leader.work_dir.as_str()));
    request.work_dir = directory.ok_or_else(|| Problem::bad(DIRECTORY, "it is missing"))?.to_owned();
    (request.submit_dir, request.submit_host) = (request.work_dir.clone(), drover_sys::hostname());
    if request.name.is_empty() {
        "allocation".clone_into(&mut request.name);
    }

    let list = |name: &str| description.get(name).map_or(Ok(Vec::new()), |value| fields::strings(name, value));
    let variables = variables(list("environment")?)?;
    if leader.is_some() && ["script", "argv"].into_iter().any(|name| text(name).is_some()) {
        call.console.warn("only the first component's script and argv are used");
    }
    // The server's own umask and limits are nothing to do with the user.
    job.umask = variables.iter().all(|(name, _)| name != "SLURM_UMASK").then_some(UMASK);
    let payload = Payload {
        script: text("script").unwrap_or_default().into(),
        arguments: list("argv")?.into_iter().skip(1).map(String::into_bytes).collect(),
        limits: Vec::new(),
        ..job.payload(variables.into_iter())?
    };
    Ok((request, payload))
}

fn variables(entries: Vec<String>) -> Result<Vec<(OsString, OsString)>> {
    let split = |entry: &String| match entry.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.into(), value.into())),
        _ => Err(Problem::bad("environment", format_args!("{entry:?} is not NAME=VALUE"))),
    };
    entries.iter().map(split).collect()
}

/// The options that stand for a field. `other` gives the job's other fields.
fn options<'a>(
    field: &Field,
    value: &str,
    other: impl Fn(&str) -> Option<&'a str>,
    call: &Call,
) -> Result<Vec<String>> {
    let Field { name, option, kind, .. } = *field;
    let (caller, one) = (&call.caller, |word: String| Ok(vec![word]));
    match (name, value) {
        ("flags" | "shared", _) => words(name, value),
        ("requeue", "0") => one("--no-requeue".to_owned()),
        ("kill_on_node_fail", _) => one(format!("--no-kill={}", if value == "0" { "yes" } else { "no" })),
        ("minimum_nodes" | "maximum_nodes", _) if other("nodes").is_some() => {
            Err(Problem::bad(name, "give it or nodes, and not both"))
        }
        ("minimum_nodes" | "maximum_nodes", _) => {
            let most = other("maximum_nodes").map(|most| format!("-{most}")).unwrap_or_default();
            one(format!("--nodes={}{most}", other("minimum_nodes").unwrap_or("1")))
        }
        ("kill_warning_flags" | "kill_warning_delay", _) if other("kill_warning_signal").is_none() => {
            Err(Problem::bad(name, "it needs kill_warning_signal"))
        }
        ("kill_warning_signal", _) => {
            let whom = other("kill_warning_flags").map(|flags| words("kill_warning_flags", flags)).transpose()?;
            let delay = other("kill_warning_delay").map(|seconds| format!("@{seconds}")).unwrap_or_default();
            one(format!(
                "--signal={}{value}{delay}",
                whom.unwrap_or_default().concat().replace("B:R", "BR").replace("R:B", "BR")
            ))
        }
        ("wait_for_switch", _) if other("required_switches").is_none() => {
            Err(Problem::bad(name, "it needs required_switches"))
        }
        ("required_switches", _) => {
            let wait = other("wait_for_switch").map(|seconds| format!("@0:{seconds}")).unwrap_or_default();
            one(format!("--switches={value}{wait}"))
        }
        ("user_id", _) if value == caller.user || value == caller.uid.to_string() => Ok(Vec::new()),
        ("group_id", _) if value == caller.group || value == caller.gid.to_string() => Ok(Vec::new()),
        ("user_id" | "group_id", _) => Err(Problem::unsupported(
            name,
            "a job runs as the token's user, in their own group; an administrator names another in X-SLURM-USER-NAME",
        )),
        ("clusters", _) if value == caller.cluster => Ok(Vec::new()),
        ("clusters", _) => Err(Problem::unsupported(name, format_args!("the only cluster is {}", caller.cluster))),
        _ if option == fields::OWN => Ok(Vec::new()),
        (_, "0") if kind == Kind::Switch => Ok(Vec::new()),
        _ if option.is_empty() => Err(Problem::unsupported(name, "a job cannot be submitted with it; leave it out")),
        _ if kind == Kind::Switch && name != "wait_all_nodes" => one(format!("--{option}")),
        _ => one(format!("--{option}={value}")),
    }
}

fn words(name: &str, list: &str) -> Result<Vec<String>> {
    let translate = |word: &str| {
        let known = WORDS.iter().find(|(field, known, _)| *field == name && known.eq_ignore_ascii_case(word));
        let unknown = || Problem::unsupported(name, format_args!("{word:?} cannot be honoured; leave it out"));
        known.map(|(.., option)| (*option).to_owned()).ok_or_else(unknown)
    };
    list.split(',').map(translate).collect()
}
