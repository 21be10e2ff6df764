//! From the command line and the environment to what `srun` asks for.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::OsStringExt;

use drover_getopt::Parsed;
use drover_model::{JobId, JobRef, JobRequest, Payload, Resources, Sharing, StepRequest};
use drover_wire::command::{Allocate, CreateStep, StepPart, request};

use super::options::{Settings, TABLE, het_groups};
use super::variables::Surroundings;
use crate::common::{Choice, Console, Error, Result, choices, read_at_most};
use crate::filters::{Filters, Reading};
use crate::grant::refusal;
use crate::job_options::{Caller, Component, Key, Source, Value, following, name_of, parse_components, submit_line};
use crate::tasks::Programs;

const MAX_PROGRAMS_BYTES: usize = 8 << 20;

pub struct Invocation {
    /// The job to run in; absent if `srun` is to make its own.
    pub job: Option<JobRef>,
    /// Never empty. What holds for the whole step is taken from the first.
    pub parts: Vec<Part>,
    pub clusters: Option<String>,
    pub quiet: bool,
    pub verbose: bool,
    pub test_only: bool,
}

/// The step's part of one component of its job.
pub struct Part {
    pub het_offset: u32,
    pub settings: Settings,
    /// What it asks for if it makes its own job.
    pub request: JobRequest,
    /// The umask and limits. The environment is in `settings.tasks`.
    pub inheritance: Payload,
}

struct Reader<'a> {
    caller: &'a Caller<'a>,
    console: &'a mut Console,
    submit_line: String,
    within: Option<JobId>,
}

impl Invocation {
    pub fn read(caller: &Caller, filters: &mut Filters, console: &mut Console) -> Result<Self> {
        let mut typed = parse_components(&TABLE, caller.words.clone(), true)?;
        let enclosing = ["SLURM_JOB_ID", "SLURM_JOBID"].into_iter().find_map(|name| caller.text(name));
        let named = typed.iter().find_map(|parsed| last(parsed, "jobid")).map(|given| given.text().into_owned());
        let job = named.as_ref().or(enclosing.as_ref()).map(|id| id.parse::<JobRef>()).transpose()?;
        let is_foreign = named.is_some() && enclosing.is_some() && named != enclosing;
        let is_het = job.is_some() && !is_foreign && caller.text("SLURM_HET_SIZE").is_some();
        share_commands(&mut typed);

        let submit_line = submit_line("srun", &caller.words);
        let mut reader = Reader { caller, console, submit_line, within: job.as_ref().map(|job| job.id) };
        let mut all = Self { job, parts: Vec::new(), clusters: None, quiet: false, verbose: false, test_only: false };
        let mut earlier = Vec::new();
        for (position, parsed) in (0..).zip(&typed) {
            let chosen =
                last(parsed, "het-group").map(|it| het_groups(&Value::new(it, Source::CommandLine, caller.clock)));
            let own = choices(&TABLE, parsed.options.clone(), reader.console)?;
            earlier = following(&earlier, own);
            for het_offset in chosen.transpose()?.unwrap_or_else(|| vec![position]) {
                let variable = |name: &str| caller.variable(name);
                let het_group = is_het.then_some(het_offset);
                let surroundings =
                    Surroundings { variable: &variable, in_job: all.job.is_some(), is_foreign, het_group };
                let mut component = reader.component(&earlier, surroundings, filters)?;
                filters.review(reader.reading(&mut component), het_offset, &parsed.operands)?;
                all.clusters = all.clusters.or(component.job.clusters.clone().filter(|list| !list.is_empty()));
                all.quiet |= component.job.quiet;
                all.verbose |= component.job.verbose;
                all.test_only |= component.job.test_only;
                all.parts.push(reader.part(component, &parsed.operands, surroundings, het_offset)?);
            }
            if all.job.is_none() && last(parsed, "het-group").is_some() {
                return Err(outside_job("--het-group"));
            }
        }
        all.check()?;
        Ok(all)
    }

    pub fn settings(&self) -> &Settings {
        &self.parts[0].settings
    }

    /// What asks for the step: within the job `id`, or with a job of its own.
    pub fn request(&self, id: Option<JobId>) -> request::Body {
        let step = |part: &Part| Some(part.settings.tasks.request.clone());
        let Some(job) = id else {
            let components = self
                .parts
                .iter()
                .map(|part| JobRequest { first_step: step(part).map(Box::new), ..part.request.clone() });
            let test_only = self.test_only;
            return request::Body::Allocate(Allocate {
                components: components.collect(),
                unattended: false,
                test_only,
            });
        };
        let parts =
            self.parts.iter().map(|part| StepPart { het_offset: part.het_offset, request: step(part) }).collect();
        request::Body::CreateStep(CreateStep { job, parts, immediate_seconds: self.parts[0].request.immediate_seconds })
    }

    fn check(&self) -> Result {
        let settings = self.settings();
        match self.job {
            None if settings.is_async => Err(outside_job("--async")),
            None if settings.step.relative.is_some() => Err(outside_job("-r/--relative")),
            Some(_) if self.test_only => {
                Err(Error::new("--test-only is for a new job", "use --immediate to learn whether a step can start now"))
            }
            _ if settings.is_async && settings.tasks.pty => {
                Err(Error::new("--async and --pty are mutually exclusive", "a terminal needs srun to stay"))
            }
            _ => Ok(()),
        }
    }
}

impl Reader<'_> {
    fn reading<'a>(&'a mut self, component: &'a mut Component<Settings>) -> Reading<'a, Settings> {
        Reading { table: &TABLE, component, clock: self.caller.clock, console: self.console }
    }

    fn component(
        &mut self,
        typed: &[Choice<Key<Settings>>],
        surroundings: Surroundings,
        filters: &mut Filters,
    ) -> Result<Component<Settings>> {
        let given: Vec<_> = typed.iter().map(|(_, given)| given.clone()).collect();
        let mut component = Component::default();
        // Within a job, the job's own options are the defaults.
        if !surroundings.in_job {
            filters.set_defaults(self.reading(&mut component))?;
        }
        component.apply_all(&choices(&TABLE, surroundings.options(&given), self.console)?, self.caller.clock)?;
        component.apply_all(typed, self.caller.clock)?;
        Ok(component)
    }

    fn part(
        &mut self,
        mut component: Component<Settings>,
        command: &[OsString],
        surroundings: Surroundings,
        het_offset: u32,
    ) -> Result<Part> {
        super::mpi::check(component.own.mpi.as_deref(), self.console)?;
        check_clashes(&component)?;
        let program = command.first().map(name_of).or_else(|| component.job.test_only.then(String::new));
        let program = program.ok_or_else(|| Error::new("No command given to execute.", "").fatal())?;
        let mut step = self.step_options(&component, surroundings)?;
        let resources = &mut component.job.resources;
        // The controller knows the job, and so which of these must give way to which.
        let nodes = step.nodes_inherited.then(|| (resources.min_nodes.take(), resources.max_nodes.take()));
        let tasks = resources.tasks.take_if(|_| step.tasks_inherited);
        component.job.is_for_step = surroundings.in_job;
        let mut request = component.take_request(&program, |failure| refusal(self.within, failure), self.console)?;
        request.note_environment(|name| self.caller.text(name));
        request.submit_line.clone_from(&self.submit_line);
        request.command = command.first().map(|word| word.to_string_lossy().into_owned()).unwrap_or_default();

        let shape = request.resources.get_or_insert_default();
        let mut resources = Resources { tasks: tasks.or(shape.tasks), ..shape.clone() };
        if let Some(nodes) = nodes {
            (resources.min_nodes, resources.max_nodes) = nodes;
        }
        if surroundings.in_job {
            step.exclusive = shape.sharing() == Sharing::Exclusive;
            (step.time_limit, step.warning) = (request.time_limit, request.warning);
        } else if shape.cpus_per_gpu.is_none() {
            shape.cpus_per_task = shape.cpus_per_task.or(step.srun_cpus_per_task).or(step.slurm_cpus_per_task);
            resources.cpus_per_task = shape.cpus_per_task;
        }
        let step = StepRequest {
            name: request.name.clone(),
            resources: Some(resources),
            no_kill: request.no_kill,
            submit_line: self.submit_line.clone(),
            submit_host: request.submit_host.clone(),
            submit_pid: std::process::id(),
            ..step
        };
        let (settings, inheritance) = self.task_options(component, command, step, &request)?;
        Ok(Part { het_offset, settings, request, inheritance })
    }

    /// What `srun`'s own options and variables say of the step, and which of its resources it only inherited.
    fn step_options(&mut self, component: &Component<Settings>, surroundings: Surroundings) -> Result<StepRequest> {
        let is_inherited = |longs: &[&str]| {
            let sources = || longs.iter().filter_map(|long| component.source(long));
            surroundings.in_job && sources().next().is_some() && sources().all(|it| it == Source::Environment)
        };
        let count = |name: &str, text: Option<String>| {
            let invalid = |text| Error::new(format_args!("Invalid numeric value \"{text}\" for {name}."), "unset it");
            text.map(|text| text.parse().ok().filter(|count| *count > 0).ok_or_else(|| invalid(text))).transpose()
        };
        let is_set = |name| !TABLE.from_variables([(name, "exact")], surroundings.variable).is_empty();
        Ok(StepRequest {
            slurm_cpus_per_task: count("SLURM_CPUS_PER_TASK", surroundings.description("SLURM_CPUS_PER_TASK"))?,
            srun_cpus_per_task: count("SRUN_CPUS_PER_TASK", self.caller.text("SRUN_CPUS_PER_TASK"))?,
            nodes_inherited: is_inherited(&["nodes"]),
            tasks_inherited: is_inherited(&["ntasks"]),
            tasks_per_node_inherited: is_inherited(&["ntasks-per-node"]),
            memory_inherited: is_inherited(&["mem", "mem-per-cpu", "mem-per-gpu"]),
            gres_inherited: is_inherited(&[
                "gres",
                "gpus",
                "gpus-per-node",
                "gpus-per-socket",
                "gpus-per-task",
                "tres-per-task",
            ]),
            exact_variable: is_set("SLURM_EXACT"),
            whole_variable: is_set("SLURM_WHOLE"),
            no_gres: component.job.wants_no_gres(),
            ..component.own.step.clone()
        })
    }

    fn task_options(
        &mut self,
        component: Component<Settings>,
        command: &[OsString],
        step: StepRequest,
        request: &JobRequest,
    ) -> Result<(Settings, Payload)> {
        let is_named = component.source("job-name") == Some(Source::CommandLine);
        let Component { job, own: mut settings, .. } = component;
        let tasks = &mut settings.tasks;
        if tasks.pty && crate::task_io::window_size().is_none() {
            self.console.warn("Not using a pseudo-terminal, disregarding --pty option: standard input is no terminal");
            tasks.pty = false;
        }
        if settings.is_async {
            tasks.input.get_or_insert_with(|| "none".to_owned());
            tasks.output.get_or_insert_with(|| "slurm-%j.%s.out".to_owned());
        }
        let mut words = command.iter().cloned();
        if settings.has_programs {
            tasks.programs = words.next().map(|file| read_programs(&file)).transpose()?;
        }
        tasks.arguments = words.map(OsString::into_vec).collect();
        tasks.work_dir.clone_from(&request.work_dir);
        tasks.request = StepRequest { needs_terminal: tasks.pty, ..step };

        let invalid = |option, invalid| Error::new(format_args!("Invalid --{option} specification"), invalid);
        tasks.hint = job.for_steps("SLURM_HINT").unwrap_or_default().to_owned();
        if let Some(text) = job.for_steps("SLURM_MEM_BIND") {
            tasks.mem_bind = text.parse().map_err(|why| invalid("mem-bind", why))?;
        }
        let gpus = job.for_steps("SLURM_GPU_BIND").map(|text| format!("gres/gpu:{text}"));
        if let Some(text) = gpus.as_deref().or(job.for_steps("SLURM_TRES_BIND")) {
            tasks.tres_bind =
                text.parse().map_err(|why| invalid(if gpus.is_some() { "gpu-bind" } else { "tres-bind" }, why))?;
        }
        let mut inheritance = job.payload(self.caller.environment.iter().cloned())?;
        tasks.environment = std::mem::take(&mut inheritance.environment);
        tasks.environment.extend(is_named.then(|| format!("SLURM_JOB_NAME={}", request.name).into_bytes()));
        Ok((settings, inheritance))
    }
}

/// Variables give way in silence, but what was typed cannot all be honoured.
fn check_clashes(component: &Component<Settings>) -> Result {
    let is_typed = |long| component.source(long) == Some(Source::CommandLine);
    if is_typed("exclusive") && is_typed("overlap") {
        Err(Error::new("--exclusive and --overlap are mutually exclusive", "keep one of them"))
    } else if is_typed("pty") && ["error", "input", "output"].into_iter().any(is_typed) {
        Err(Error::new("--error/--input/--output are incompatible with --pty", "all three lead to the terminal"))
    } else {
        Ok(())
    }
}

fn last<'a, K>(parsed: &'a Parsed<K>, long: &str) -> Option<&'a drover_getopt::Given<K>> {
    parsed.options.iter().rfind(|given| given.option.long == long)
}

/// A component without a command runs that of the next that has one, or else that of the one before.
fn share_commands<K>(components: &mut [Parsed<K>]) {
    let mut command = components.iter().rfind(|parsed| !parsed.operands.is_empty()).map(|it| it.operands.clone());
    for parsed in components.iter_mut().rev() {
        if parsed.operands.is_empty() {
            parsed.operands = command.clone().unwrap_or_default();
        } else {
            command = Some(parsed.operands.clone());
        }
    }
}

fn read_programs(file: &OsStr) -> Result<Programs> {
    let bytes = File::open(file).and_then(|file| read_at_most(file, MAX_PROGRAMS_BYTES));
    let bytes = bytes
        .map_err(|error| Error::new(format_args!("Unable to open multi_prog config file {}", file.display()), error))?;
    Programs::parse(&String::from_utf8_lossy(&bytes))
        .map_err(|invalid| Error::new(format_args!("Invalid multi_prog config file {}", file.display()), invalid))
}

fn outside_job(option: &str) -> Error {
    Error::new(format_args!("{option} is only valid inside a job"), "run srun under sbatch or salloc, or add --jobid")
}
