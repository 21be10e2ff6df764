//! What `srun` would ask for, for a command line and an environment.

use drover_model::text::time::TimeFormat;
use drover_model::{Resources, StepRequest};
use jiff::tz::TimeZone;

use super::invocation::Invocation;
use crate::common::{Clock, Console, Result};
use crate::job_options::Caller;

/// `line` is written as in a shell, with no quotes: variables, `srun`, and its words.
fn read(line: &str) -> Result<Invocation> {
    let (variables, words) = line.split_once("srun").unwrap();
    let pairs = variables.split_whitespace().filter_map(|word| word.split_once('='));
    let environment = pairs.map(|(name, value)| (name.into(), value.into())).collect();
    let clock = Clock::fixed(1000, TimeZone::UTC, TimeFormat::Standard);
    let caller = Caller { words: words.split_whitespace().map(Into::into).collect(), environment, clock: &clock };
    Invocation::read(&caller, &mut Default::default(), &mut Console::new("srun"))
}

fn steps(line: &str) -> Vec<StepRequest> {
    read(line).unwrap().parts.into_iter().map(|part| part.settings.tasks.request).collect()
}

fn shapes(line: &str) -> Vec<Resources> {
    steps(line).iter().map(|step| step.shape().clone()).collect()
}

#[test]
fn variables_stand_for_options_and_give_way_to_them() {
    for (variables, options, same) in [
        ("SLURM_NTASKS=4 SLURM_JOB_NUM_NODES=2", "", "-n4 -N2"),
        ("SLURM_NPROCS=3 SLURM_NTASKS=4", "", "-n4"),
        ("SLURM_NTASKS=4", "-n2", "-n2"),
        ("SLURM_MEM_PER_NODE=100", "--mem-per-cpu=5", "--mem-per-cpu=5"),
        ("SLURM_GPUS_PER_TASK=1 SLURM_GPUS=4", "-n1", "-n1 --gpus-per-task=1"),
        ("SLURM_GPUS_PER_NODE=2", "--gres=none", ""),
        ("SLURM_TRES_PER_TASK=cpu=3,gres/gpu=1", "-c2", "-c2 --gpus-per-task=1"),
        ("SLURM_CPUS_PER_GPU=2", "-c1", "-c1"),
        ("SLURM_HINT=nomultithread SLURM_THREADS_PER_CORE=1", "", "--hint=nomultithread"),
        ("SLURM_HINT=nomultithread", "--threads-per-core=2", "--threads-per-core=2"),
        ("SLURM_DISTRIBUTION=plane SLURM_DIST_PLANESIZE=2", "", "-mplane=2"),
        ("SLURM_DISTRIBUTION=arbitrary", "", ""),
        ("SLURM_NTASKS=4 SLURM_MEM_PER_NODE=100", "--jobid=2", ""),
        ("SBATCH_GRES=gpu:1 SALLOC_MEM_PER_NODE=1", "", ""),
    ] {
        let inherited = shapes(&format!("SLURM_JOB_ID=1 {variables} srun {options} true"));
        assert_eq!(inherited, shapes(&format!("srun --jobid=1 {same} true")), "{variables} {options}");
    }
}

#[test]
fn a_step_says_what_it_only_inherited() {
    let [step] =
        &steps("SLURM_JOB_ID=1 SLURM_NTASKS=2 SLURM_NNODES=2 SLURM_CPUS_PER_TASK=3 SLURM_EXACT=1 srun -N3 a")[..]
    else {
        panic!("one part")
    };
    assert_eq!(
        [step.tasks_inherited, step.nodes_inherited, step.exact_variable, step.exact],
        [true, false, true, false]
    );
    assert_eq!([step.shape().tasks, step.shape().min_nodes], [Some(2), Some(3)], "the controller settles these");
    assert_eq!((step.slurm_cpus_per_task, step.shape().cpus_per_task), (Some(3), None));
}

#[test]
fn only_a_new_job_takes_its_name_from_the_environment() {
    for (line, name) in [
        ("SLURM_JOB_NAME=outer srun /bin/true", "outer"),
        ("SLURM_JOB_NAME=outer SLURM_JOB_ID=1 srun /bin/true", "true"),
        ("SLURM_JOB_NAME=outer SLURM_JOB_ID=1 srun -J own /bin/true", "own"),
    ] {
        assert_eq!(steps(line)[0].name, name, "{line}");
    }
}

#[test]
fn components_have_their_own_shapes_and_share_commands() {
    let het = "SLURM_JOB_ID=1 SLURM_HET_SIZE=3 SLURM_NTASKS=9 SLURM_NTASKS_HET_GROUP_2=5";
    for (line, expected) in [
        ("srun -n1 a : -n2 b".to_owned(), &[(0, Some(1), "a"), (1, Some(2), "b")][..]),
        ("srun -n1 : b".to_owned(), &[(0, Some(1), "b"), (1, None, "b")]),
        ("srun -J x a : b".to_owned(), &[(0, None, "x"), (1, None, "x")]),
        (format!("{het} srun --het-group=1-2 a"), &[(1, None, "a"), (2, Some(5), "a")]),
        (format!("{het} srun --het-group=2 -n1 a : --het-group=0 b"), &[(2, Some(1), "a"), (0, None, "b")]),
    ] {
        let parts = read(&line).unwrap().parts;
        let steps = parts.iter().map(|part| (part.het_offset, &part.settings.tasks.request));
        let found: Vec<_> = steps.map(|(offset, step)| (offset, step.shape().tasks, step.name.as_str())).collect();
        assert_eq!(found, expected, "{line}");
    }
}

#[test]
fn mistakes_are_refused_with_their_cause() {
    for (line, code, words) in [
        ("srun", 1, "No command given to execute."),
        ("srun --bogus a", 255, "unrecognized option"),
        ("srun --async a", 1, "only valid inside a job"),
        ("srun --exclusive --overlap a", 1, "mutually exclusive"),
        ("srun --pty -o file a", 1, "incompatible with --pty"),
        ("srun -r1 a", 1, "only valid inside a job"),
        ("srun --het-group=1 a", 1, "only valid inside a job"),
        ("srun --jobid=1 --het-group=0-500 a", 1, "Too many components"),
        ("srun --jobid=x a", 1, "Invalid job id"),
        ("srun -W-1 a", 1, "Invalid numeric value"),
        ("srun --cpu-bind=sideways a", 255, "Invalid --cpu-bind"),
        ("srun --multi-prog /no/such/file", 1, "Unable to open"),
        ("SLURM_NTASKS=many srun a", 1, "the variable SLURM_NTASKS"),
        ("SLURM_CPUS_PER_TASK=0 srun a", 1, "SLURM_CPUS_PER_TASK"),
    ] {
        let error = read(line).err().unwrap_or_else(|| panic!("{line} is accepted"));
        assert!(error.code == code && format!("{} {}", error.phrase, error.explanation).contains(words), "{error:?}");
    }
}
