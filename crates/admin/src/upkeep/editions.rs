//! `drover editions`: the rules of each edition, and the scripts that a move to another would change.

use anyhow::Result;
use drover_cli::common::{Clock, Console, printable};
use drover_client::{Client, unexpected_reply};
use drover_model::edition::{CpusVariable, DefaultCpus};
use drover_model::{Edition, ScriptDifferences};
use drover_wire::command::{EditionQuery, reply, request};
use serde_json::{Value, json};

pub fn list(console: &mut Console) -> Value {
    let mut editions = Vec::new();
    for edition in Edition::all() {
        let rules = edition.rules();
        let cpus = match rules.default_cpus {
            DefaultCpus::All => "all the job's CPUs on its nodes; fewer with --exclusive",
            DefaultCpus::Asked => "the CPUs that it asks for; all with --whole or SLURM_WHOLE",
            DefaultCpus::AllUnlessExact => "all the job's CPUs on its nodes; fewer with --exact or SLURM_EXACT",
        };
        let sharing = match (rules.steps_share_cpus, rules.overlap_shares_all) {
            (true, _) => "CPUs, unless --exclusive",
            (false, false) => "CPUs, with --overlap",
            (false, true) => "CPUs, memory and GRES, with --overlap",
        };
        let variable = match rules.cpus_variable {
            CpusVariable::Slurm => "SLURM_CPUS_PER_TASK",
            CpusVariable::Srun => "SRUN_CPUS_PER_TASK",
        };
        let exact = if rules.cpus_per_task_implies_exact { ", and implies --exact" } else { "" };
        let memory = if rules.waits_for_memory { "waits" } else { "is refused" };
        writeln!(console, "{}", rules.releases.join(", "));
        writeln!(console, "  A step gets {cpus}.\n  Steps share {sharing}.");
        writeln!(console, "  -c is inherited from {variable}{exact}.\n  A step whose memory is in use {memory}.");
        editions.push(json!({
            "releases": rules.releases,
            "step_gets": cpus,
            "steps_share": sharing,
            "cpus_per_task_variable": variable,
            "cpus_per_task_implies_exact": rules.cpus_per_task_implies_exact,
            "waits_for_memory": rules.waits_for_memory,
        }));
    }
    json!({ "editions": editions })
}

/// A script whose edition is not the site's default is listed only with `all`, since a new default leaves it alone.
pub fn report(client: &Client, to: Edition, all: bool, console: &mut Console) -> Result<Value> {
    let clock = Clock::local();
    let mut query = EditionQuery { to: to.to_string(), ..EditionQuery::default() };
    let (mut listed, mut passed_over) = (Vec::new(), 0);
    while !console.is_closed() {
        let Some(reply::Body::Editions(page)) = client.call(request::Body::Editions(query.clone()))?.body else {
            return Err(unexpected_reply().into());
        };
        let Some(last) = page.scripts.last() else { break };
        (query.after_uid, query.after_script) = (last.uid, last.script.clone());
        for script in &page.scripts {
            if script.edition_is_chosen && !all {
                passed_over += 1;
            } else {
                describe(script, to, &clock, console);
                listed.push(document(script));
            }
        }
    }
    if listed.is_empty() {
        console.note(format_args!("nothing that has run would get anything else with Edition={to}"));
    }
    if passed_over > 0 {
        console.note(format_args!("{passed_over} left out, whose edition is not the site's; --all lists them"));
    }
    Ok(json!({ "to": to.to_string(), "scripts": listed, "left_out": passed_over }))
}

fn document(script: &ScriptDifferences) -> Value {
    let steps = script.differences.iter().map(|step| {
        let [got, would_get] = [step.got, step.would_get].map(|it| it.unwrap_or_default().to_string());
        json!({ "command": step.command, "job": step.job, "got": got, "would_get": would_get, "options": step.options })
    });
    json!({
        "script": script.script,
        "user": script.user_name,
        "last_run": script.last_run,
        "last_job": script.last_job,
        "edition": script.edition,
        "steps": steps.collect::<Vec<_>>(),
    })
}

fn describe(script: &ScriptDifferences, to: Edition, clock: &Clock, console: &mut Console) {
    let ScriptDifferences { user_name, last_job, edition, .. } = script;
    writeln!(console, "{}", printable(&script.script));
    writeln!(console, "  user       {user_name}");
    writeln!(console, "  last run   {} as job {last_job}, under edition {edition}", clock.format(script.last_run));
    for step in &script.differences {
        writeln!(console, "  step       {} (job {})", printable(&step.command), step.job);
        writeln!(console, "    got        {}", step.got.unwrap_or_default());
        writeln!(console, "    would get  {}", step.would_get.unwrap_or_default());
        match step.options.as_str() {
            "" => writeln!(console, "    to keep it no option does under {to}; add `#DROVER edition={edition}`"),
            options => writeln!(console, "    to keep it add {options}, which gives the same under both"),
        }
    }
}
