//! burst_buffer/datawarp: each step is a function of `dw_wlm_cli`.

use drover_model::text::capacity;
use drover_model::{BufferAnswer, BufferStep, BufferSurvey, Identity, Job};
use drover_sys::site_program::SiteProgram;

use super::{BackEnd, Call, Fault, Files, survey};

pub struct DataWarp;

impl BackEnd for DataWarp {
    fn survey(&self, call: &Call) -> Result<BufferSurvey, Fault> {
        let pools = survey::pools(&function(call, "pools", &[])?)?;
        // Without these, only the persistent buffers that this cluster made are known.
        let show = |name| function(call, name, &[]).and_then(|text| survey::parse(&text)).unwrap_or_default();
        Ok(BufferSurvey { pools, persistent: survey::persistent(&show("show_sessions"), &show("show_instances")) })
    }

    fn validate(&self, call: &Call, _job: &Job, files: &Files) -> Result<(), Fault> {
        function(call, "job_process", &["--job", &files.script()]).map(drop)
    }

    fn step(&self, call: &Call, job: &Job, files: &Files) -> Result<BufferAnswer, Fault> {
        let (buffer, request) =
            (job.buffer().cloned().unwrap_or_default(), job.request.buffer.clone().unwrap_or_default());
        let [token, uid, gid] = [job.id(), job.request.uid(), job.request.gid()].map(|number| number.to_string());
        let (step, script, mut answer) = (buffer.step(), files.script(), BufferAnswer::default());
        let persistent = request.creates.iter().chain(&request.destroys).find(|it| it.name == buffer.persistent);
        let run = |arguments: &[&str]| function(call, step.name(), arguments);
        match (step, persistent) {
            (BufferStep::Create, Some(wanted)) => {
                let capacity = format!("{}:{}", wanted.pool, wanted.bytes);
                let mut arguments = vec!["-c", "CLI", "-t", &wanted.name, "-u", &uid, "-C", &capacity];
                let modes = [["-a", &wanted.access], ["-T", &wanted.kind]];
                arguments.extend(modes.into_iter().filter(|[_, value]| !value.is_empty()).flatten());
                run(&arguments)?;
            }
            (BufferStep::Destroy, Some(wanted)) => teardown(call, &wanted.name, &script, wanted.hurry)?,
            (BufferStep::Teardown, _) => teardown(call, &token, &script, buffer.hurry)?,
            (BufferStep::Setup, _) => {
                let pool = if buffer.pool.is_empty() { &request.default_pool } else { &buffer.pool };
                let capacity = format!("{pool}:{}", capacity::format(buffer.bytes));
                let owner = ["--token", &token, "--caller", "SLURM", "--user", &uid, "--groupid", &gid];
                run(&[&owner[..], &["--capacity", &capacity, "--job", &script]].concat())?;
            }
            // Not every release has this function.
            (BufferStep::RealSize, _) => {
                let size = run(&["--token", &token]).and_then(|text| survey::parse(&text));
                answer.bytes = size.ok().and_then(|size| survey::number(&size["capacity"]));
            }
            (BufferStep::Paths, _) => {
                run(&["--job", &script, "--token", &token, "--pathfile", &files.variables_file()])?;
                answer.variables = files.variables()?;
            }
            (BufferStep::PreRun, _) => {
                run(&["--token", &token, "--job", &script, "--nodehostnamefile", &files.nodes()])?;
            }
            _ => drop(run(&["--token", &token, "--job", &script])?),
        }
        Ok(answer)
    }

    fn status(&self, call: &Call, _asker: &Identity, arguments: Vec<String>) -> Result<String, Fault> {
        run(call, &call.config.buffers.status_program, arguments)
    }
}

/// What DataWarp does not know of is already gone.
fn teardown(call: &Call, token: &str, script: &str, hurry: bool) -> Result<(), Fault> {
    let arguments = ["--token", token, "--job", script, "--hurry"];
    match function(call, "teardown", &arguments[..arguments.len() - usize::from(!hurry)]) {
        Err(Fault::Failed(said)) if said.contains("token not found") || said.contains("No matching session") => Ok(()),
        result => result.map(drop),
    }
}

fn function(call: &Call, name: &str, arguments: &[&str]) -> Result<String, Fault> {
    let arguments = ["--function", name].into_iter().chain(arguments.iter().copied()).map(str::to_owned);
    run(call, &call.config.buffers.state_program, arguments.collect())
}

/// Returns what it printed.
fn run(call: &Call, path: &str, arguments: Vec<String>) -> Result<String, Fault> {
    let (uid, seconds) = (call.user.as_ref().map(|user| user.uid), call.time_left().as_secs_f64().ceil() as u32);
    let program = SiteProgram { path: path.to_owned(), arguments, variables: Vec::new(), uid, seconds };
    let ended = program.run(Some(&call.leash.program), |_| {});
    let [stdout, stderr] = [&ended.stdout, &ended.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    match (ended.failure, format!("{stderr}{stdout}").trim()) {
        _ if ended.timed_out => Err(Fault::TimedOut),
        (None, _) => Ok(stdout.into_owned()),
        (Some(failure), "") => Err(Fault::Failed(format!("{path} {failure}"))),
        (Some(_), said) => Err(Fault::Failed(said.to_owned())),
    }
}
