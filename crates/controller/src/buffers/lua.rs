//! burst_buffer/lua: each step is a function of the site's `burst_buffer.lua`, called in a process of its own.
//!
//! As in Slurm, every argument but `job_info` is a string.

use drover_lua::{Error, Value, Worker, job_info};
use drover_model::{BufferAnswer, BufferStep, BufferSurvey, Identity, Job};
use tracing::info;

use super::{BackEnd, Call, Fault, Files, survey};
use crate::shared::lock;

/// `slurm.SLURM_BB_BUSY`.
const BUSY: &str = "BUSY";

pub struct Lua;

impl BackEnd for Lua {
    fn survey(&self, call: &Call) -> Result<BufferSurvey, Fault> {
        let text = function(call, "pools", &[], None)?;
        let pools = if text.trim().is_empty() { Vec::new() } else { survey::pools(&text)? };
        Ok(BufferSurvey { pools, persistent: Vec::new() })
    }

    fn validate(&self, call: &Call, job: &Job, files: &Files) -> Result<(), Fault> {
        let [uid, gid] = [job.request.uid(), job.request.gid()].map(|number| number.to_string());
        function(call, "job_process", &[&files.script(), &uid, &gid], Some(job)).map(drop)
    }

    fn step(&self, call: &Call, job: &Job, files: &Files) -> Result<BufferAnswer, Fault> {
        let buffer = job.buffer().cloned().unwrap_or_default();
        let [id, uid, gid] = &[job.id(), job.request.uid(), job.request.gid()].map(|number| number.to_string());
        let (step, script, mut answer) = (buffer.step(), &files.script(), BufferAnswer::default());
        let run = |arguments: &[&str]| function(call, step.name(), arguments, Some(job));
        match step {
            BufferStep::Setup => {
                let pool = if buffer.pool.is_empty() { "(null)" } else { &buffer.pool };
                run(&[id, uid, gid, pool, &buffer.bytes.to_string(), script])?;
            }
            BufferStep::RealSize => answer.bytes = run(&[id, uid, gid])?.trim().parse().ok(),
            BufferStep::Paths => {
                run(&[id, script, &files.variables_file(), uid, gid])?;
                answer.variables = files.variables()?;
            }
            BufferStep::Teardown => {
                function(call, "job_teardown", &[id, script, &buffer.hurry.to_string(), uid, gid], None)?;
            }
            _ => answer.is_busy = run(&[id, script, uid, gid])? == BUSY,
        }
        Ok(answer)
    }

    fn status(&self, call: &Call, asker: &Identity, arguments: Vec<String>) -> Result<String, Fault> {
        let ids = [asker.uid, asker.gid].map(|number| number.to_string());
        function(call, "get_status", &ids.iter().chain(&arguments).map(String::as_str).collect::<Vec<_>>(), None)
    }
}

/// Returns its second result. The job, if there is one, is its last argument.
fn function(call: &Call, name: &str, arguments: &[&str], job: Option<&Job>) -> Result<String, Fault> {
    let mut worker = Worker::new(&call.config.buffers.script, call.user.as_ref().map(|user| (user.uid, user.gid)));
    {
        let (is_stopped, stopper) = &mut *lock(&call.leash.script);
        *stopper = worker.stopper();
        if *is_stopped {
            stopper.stop();
        }
    }
    let arguments = arguments.iter().map(|text| Value::from(*text)).chain(job.map(job_info)).collect();
    let answer = match worker.call(&format!("slurm_bb_{name}"), arguments, call.time_left()) {
        Ok(answer) => answer,
        // Scripts for releases before 25.05 have no such functions.
        Err(Error::Missing { .. }) if name.starts_with("test_") => return Ok(String::new()),
        Err(Error::TimedOut { .. }) => return Err(Fault::TimedOut),
        Err(error) => return Err(Fault::Failed(error.to_string())),
    };
    answer.logs.iter().for_each(|line| info!("burst_buffer.lua: {:?}", line.text));
    match (answer.code(), answer.text().unwrap_or_default()) {
        (0, text) => Ok(text),
        (code, text) if text.is_empty() => Err(Fault::Failed(format!("slurm_bb_{name} returned {code}"))),
        (_, text) => Err(Fault::Failed(text)),
    }
}
