//! From options to a request: the rules that involve more than one option.

use std::collections::BTreeSet;

use drover_model::text::{Invalid, gres, licenses};
use drover_model::{Code, Edition, Failure, GresRequest, GresScope, JobRequest, Memory, Resources};

use super::words::Hint;
use super::{JobOptions, Lists, Source, hosts};
use crate::common::{Error, Result};

impl JobOptions {
    /// `refused` words a mistake that Slurm's controller, and not its command, would have found.
    pub fn take_request(&mut self, refused: impl Fn(Failure) -> Error) -> Result<JobRequest> {
        if self.quiet && self.verbose {
            return Err(Error::new("don't specify both --verbose (-v) and --quiet (-Q)", ""));
        }
        if self.request.begin.zip(self.request.deadline).is_some_and(|(begin, deadline)| begin > deadline) {
            return Err(Error::new(
                "Incompatible begin and deadline time specification",
                "--begin is after --deadline",
            ));
        }
        if self.request.edition.is_empty() {
            self.request.edition = edition_of_variable()?.map_or("", Edition::name).to_owned();
        }
        self.resources.memory = self.chosen_memory()?;
        self.apply_hint();
        self.resources.licenses = licenses::parse(&self.lists.licenses)
            .map_err(|invalid| refused(Code::InvalidLicense.because(invalid.0)))?;
        let (gres, cpus) = self.lists.gres().map_err(|invalid| refused(Code::InvalidGres.because(invalid.0)))?;
        gres.into_iter().for_each(|request| self.add_gres(request));
        if cpus.is_some_and(|cpus| *self.resources.cpus_per_task.get_or_insert(cpus) != cpus) {
            return Err(exclusive("--cpus-per-task and a different --tres-per-task=cpu= are mutually exclusive."));
        }
        settle_gpus(&mut self.resources, self.is_for_step)?;
        settle_hosts(&mut self.resources, &refused)?;
        self.settle_nodes();
        self.resources.tasks = self.resources.tasks.or_else(|| self.implied_tasks());
        let resources = Some(std::mem::take(&mut self.resources));
        Ok(JobRequest { resources, ..std::mem::take(&mut self.request) })
    }

    /// A variable gives way to an option of another kind; two options do not.
    fn chosen_memory(&self) -> Result<Option<Memory>> {
        let typed: Vec<_> = self.memory.iter().filter(|(_, source)| *source != Source::Environment).collect();
        match (&typed[..], &self.memory[..]) {
            ([], []) => Ok(None),
            // Zero is all of a node's memory, whichever option says it.
            (&[(memory, _)], _) | ([], [(memory, _)]) => {
                Ok(Some(if memory.mib == 0 { Memory::default() } else { *memory }))
            }
            _ => Err(exclusive("--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive.")),
        }
    }

    /// Of two counts for one thing, as from `--gres` and `--gpus-per-node`, the later stands.
    fn add_gres(&mut self, request: GresRequest) {
        let asked = &mut self.resources.gres;
        let is_same =
            |had: &mut GresRequest| (&had.name, &had.kind, had.scope) == (&request.name, &request.kind, request.scope);
        for had in asked.extract_if(.., is_same).filter(|had| had.count != request.count) {
            self.warnings.push(format!("both {had} and {request} are asked for; the job gets {request}"));
        }
        if request.count > 0 {
            asked.push(request);
        }
    }

    fn apply_hint(&mut self) {
        let (Some(hint), resources) = (self.hint, &mut self.resources) else { return };
        if resources.threads_per_core.or(resources.tasks_per_core).is_some() {
            self.for_steps.remove("SLURM_HINT");
            self.warnings.push("--hint has no effect beside --ntasks-per-core, --threads-per-core or -B".to_owned());
            return;
        }
        if hint != Hint::AllThreads {
            resources.threads_per_core = Some(1);
        }
        if hint == Hint::OneCorePerSocket {
            resources.cores_per_socket.get_or_insert(1);
        }
    }

    /// The number of tasks that follows from `-B` or `--ntasks-per-gpu`, where it does not depend on placement.
    fn implied_tasks(&self) -> Option<u32> {
        let resources = &self.resources;
        let nodes = resources.min_nodes.unwrap_or(1);
        if let Some(each) = resources.tasks_per_gpu {
            let gpus = u32::try_from(count_gpus(resources, GresScope::Job)?).ok()?;
            return Some(gpus.saturating_mul(each));
        }
        let layout = [resources.sockets_per_node, resources.cores_per_socket, resources.threads_per_core];
        let is_implied = self.fills_layout && resources.tasks_per_node.is_none() && resources.required_nodes.is_empty();
        is_implied.then(|| layout.into_iter().flatten().fold(nodes, u32::saturating_mul))
    }

    fn settle_nodes(&mut self) {
        let resources = &mut self.resources;
        if let (Some(tasks), Some(nodes)) = (resources.tasks, resources.min_nodes)
            && tasks < nodes
        {
            (resources.min_nodes, resources.max_nodes) = (Some(tasks), Some(tasks));
            if !self.quiet {
                self.warnings.push(format!("can't run {tasks} processes on {nodes} nodes, setting nnodes to {tasks}"));
            }
        }
    }
}

impl Lists {
    /// Every generic resource asked for, and the CPUs that `--tres-per-task` names.
    fn gres(&self) -> std::result::Result<(Vec<GresRequest>, Option<u32>), Invalid> {
        let mut asked = gres::parse(&self.gres, GresScope::Node)?;
        let mut cpus = None;
        for request in gres::parse(&self.tres_per_task, GresScope::Task)? {
            match request.name.as_str() {
                "cpu" => cpus = Some(u32::try_from(request.count).unwrap_or(u32::MAX)),
                name if name.starts_with("license/") => {
                    return Err(Invalid("Drover cannot count licences by the task; give the total to -L".to_owned()));
                }
                _ => asked.push(request),
            }
        }
        for (list, scope) in [
            (&self.gpus, GresScope::Job),
            (&self.gpus_per_node, GresScope::Node),
            (&self.gpus_per_socket, GresScope::Socket),
            (&self.gpus_per_task, GresScope::Task),
        ] {
            asked.extend(list.as_ref().map_or(Ok(Vec::new()), |list| gres::parse_gpus(list, scope))?);
        }
        Ok((asked, cpus))
    }
}

pub fn read_edition(text: &str) -> Result<Edition> {
    text.parse().map_err(|invalid: Invalid| Error::new("Invalid edition", invalid))
}

fn edition_of_variable() -> Result<Option<Edition>> {
    let Some(text) = std::env::var_os("DROVER_EDITION").filter(|text| !text.is_empty()) else { return Ok(None) };
    read_edition(&text.to_string_lossy()).map(Some).map_err(|error| {
        let explanation = format!("the variable DROVER_EDITION: {}", error.explanation);
        error.explained(explanation)
    })
}

fn exclusive(phrase: &str) -> Error {
    Error::new(phrase, "keep one of them; look at the command line, the script's directives and the environment")
        .fatal()
}

fn count_gpus(resources: &Resources, scope: GresScope) -> Option<u64> {
    let asked = resources.gres.iter().filter(|gres| gres.name == "gpu" && gres.scope() == scope);
    asked.map(|gres| gres.count).reduce(u64::saturating_add)
}

fn settle_gpus(resources: &mut Resources, is_for_step: bool) -> Result {
    let gpus = |scope| count_gpus(resources, scope);
    let (per_job, per_socket, per_task) = (gpus(GresScope::Job), gpus(GresScope::Socket), gpus(GresScope::Task));
    if resources.cpus_per_gpu.is_some() && resources.cpus_per_task.is_some() {
        return Err(exclusive("--cpus-per-task, --tres-per-task=cpu:#, and --cpus-per-gpu are mutually exclusive"));
    }
    for (option, count) in [("--gpus-per-task", per_task), ("--gpus-per-socket", per_socket)] {
        if count.is_some() && resources.tasks_per_gpu.is_some() {
            return Err(exclusive(&format!(
                "{option} is mutually exclusive with --ntasks-per-gpu and SLURM_NTASKS_PER_GPU"
            )));
        }
    }
    let invalid = |why: &str| Err(Code::InvalidGres.because(why).into());
    if per_socket.is_some() && resources.sockets_per_node.is_none() {
        return invalid("--gpus-per-socket needs --sockets-per-node");
    }
    let counts = [resources.tasks, resources.tasks_per_node, resources.tasks_per_socket, resources.min_nodes];
    match (per_job, per_task) {
        (Some(total), Some(each)) if !total.is_multiple_of(each) => {
            invalid("--gpus must be a multiple of --gpus-per-task")
        }
        (Some(total), Some(each)) => {
            let tasks = u32::try_from(total / each).unwrap_or(u32::MAX);
            if *resources.tasks.get_or_insert(tasks) == tasks {
                Ok(())
            } else {
                invalid("--gpus must equal --ntasks times --gpus-per-task")
            }
        }
        (None, Some(_)) if is_for_step => Ok(()),
        (None, Some(_)) if counts.iter().all(Option::is_none) && count_gpus(resources, GresScope::Node).is_none() => {
            invalid("--gpus-per-task needs a number of tasks; add --ntasks or --gpus")
        }
        _ => Ok(()),
    }
}

/// An arbitrary distribution has a task for each mention of a node. Otherwise a mention too many means nothing.
fn settle_hosts(resources: &mut Resources, refused: impl Fn(Failure) -> Error) -> Result {
    let is_arbitrary = resources.distribution.starts_with("arbitrary");
    if is_arbitrary && resources.required_nodes.is_empty() {
        let missing = |_| Error::new("--distribution=arbitrary needs a list of nodes", "add -w, or set SLURM_HOSTFILE");
        resources.required_nodes = hosts::read_host_file(&std::env::var("SLURM_HOSTFILE").map_err(missing)?)?;
    }
    if resources.required_nodes.is_empty() {
        return Ok(());
    }
    let hosts = drover_hostlist::expand(&resources.required_nodes)
        .map_err(|error| refused(Code::InvalidNodeName.because(error.to_string())))?;
    if is_arbitrary {
        resources.tasks.get_or_insert(hosts.len() as u32);
    } else {
        resources.required_nodes =
            drover_hostlist::fold_sorted(hosts.iter().map(String::as_str).collect::<BTreeSet<_>>());
    }
    Ok(())
}
