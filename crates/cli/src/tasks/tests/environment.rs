use super::*;

fn inheriting(entries: &[&str]) -> Choices {
    Choices { environment: entries.iter().map(|entry| entry.as_bytes().to_vec()).collect(), ..Choices::default() }
}

#[test]
fn each_task_learns_its_place() {
    let choices = inheriting(&["SLURM_JOB_ID=7", "SLURM_JOB_NAME=mine", "SLURM_PROCID=0", "A=1", "A=2"]);
    let plan = planned(part(7, &[("n2", &[0, 2]), ("n3", &[1])], &[1, 3]), choices);
    for (name, expected) in [
        ("SLURM_PROCID", "0 1 2"),
        ("SLURM_LOCALID", "0 0 1"),
        ("SLURM_NODEID", "0 1 0"),
        ("SLURM_GTIDS", "0,2 1 0,2"),
        ("SLURMD_NODENAME", "n2 n3 n2"),
        ("SLURM_NTASKS", "3 3 3"),
        ("SLURM_STEP_ID", "3 3 3"),
        ("SLURM_STEP_NODELIST", "n[2-3] n[2-3] n[2-3]"),
        ("SLURM_TASKS_PER_NODE", "2,1 2,1 2,1"),
        ("SLURM_CPUS_PER_TASK", "- - -"),
        ("SLURM_GPUS_ON_NODE", "2 2 2"),
        ("SLURM_STEP_GPUS", "1,3 1,3 1,3"),
        ("CUDA_VISIBLE_DEVICES", "1,3 1,3 1,3"),
        ("SLURM_JOB_NAME", "mine mine mine"),
        ("A", "2 2 2"),
    ] {
        assert_eq!(variable(&plan, name), expected, "{name}");
    }
}

#[test]
fn what_describes_another_job_or_step_is_dropped() {
    let choices =
        inheriting(&["SLURM_JOB_ID=1", "SLURM_JOB_NAME=old", "SLURM_MEM_PER_NODE=5", "CUDA_VISIBLE_DEVICES=0"]);
    let granted =
        Granted { unset_variables: vec!["SLURM_MEM_PER_NODE".into()], ..step(vec![part(7, &[("n1", &[0])], &[])]) };
    let plan = plan(&granted, &[choices]).expect("a plan");
    let names = ["SLURM_JOB_ID", "SLURM_JOB_NAME", "SLURM_MEM_PER_NODE", "CUDA_VISIBLE_DEVICES"];
    assert_eq!(names.map(|name| variable(&plan, name)), ["7", "demo", "-", "-"]);
}

#[test]
fn preserving_keeps_the_jobs_counts() {
    let plan = planned(part(7, &[("n1", &[0])], &[]), Choices { preserve_environment: true, ..Choices::default() });
    assert_eq!(["SLURM_NTASKS", "SLURM_STEP_NUM_TASKS"].map(|name| variable(&plan, name)), ["9", "1"]);
}

#[test]
fn components_are_numbered_as_one() {
    let granted = step(vec![part(7, &[("n1", &[0])], &[]), part(8, &[("n3", &[0, 1])], &[])]);
    let plan = plan(&granted, &[Choices::default(), Choices::default()]).expect("a plan");
    let names = ["SLURM_PROCID", "SLURM_NODEID", "SLURM_NTASKS", "SLURM_GTIDS", "SLURM_JOB_ID"];
    assert_eq!(names.map(|name| variable(&plan, name)), ["0 1 2", "0 1 1", "3 3 3", "0 1,2 1,2", "7 7 7"]);
}

#[test]
fn options_that_gave_way_are_warned_of() {
    for (nodes, per_node, expected) in [
        (3, None, Some("can't run 2 processes on 3 nodes, setting nnodes to 1")),
        (1, Some(1), Some("can't honor --ntasks-per-node set to 1")),
        (1, Some(4), None),
    ] {
        let mut choices = Choices::default();
        *shape(&mut choices) =
            Resources { tasks: Some(2), min_nodes: Some(nodes), tasks_per_node: per_node, ..Resources::default() };
        let notes = planned(part(7, &[("n1", &[0, 1])], &[]), choices).notes.join("\n");
        assert!(expected.map_or(notes.is_empty(), |phrase| notes.contains(phrase)), "{notes}");
    }
}
