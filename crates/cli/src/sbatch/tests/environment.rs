use drover_model::Payload;

use super::submit;

fn payload(line: &str) -> Payload {
    submit(line, "#!/bin/sh\n").unwrap().1
}

/// The variables but those that `sbatch` adds.
fn variables(payload: &Payload) -> String {
    let entries = payload.environment.iter().map(|entry| String::from_utf8_lossy(entry));
    let is_added =
        |entry: &str| ["SLURM_EXPORT", "SLURM_GET", "SLURM_PRIO"].iter().any(|start| entry.starts_with(start));
    entries.filter(|entry| !is_added(entry)).collect::<Vec<_>>().join(" ")
}

#[test]
fn export_picks_and_assigns_variables() {
    for (list, expected, logs_in) in [
        ("ALL", "A=1 B=2 SLURM_X=3", false),
        ("NONE", "SLURM_X=3", true),
        ("nil", "SLURM_X=3", false),
        ("A,UNSET", "A=1 SLURM_X=3", true),
        ("C=k=v", "C=k=v SLURM_X=3", true),
        ("A=new,ALL", "A=new B=2 SLURM_X=3", false),
        ("C='x,y',B", "B=2 C='x,y' SLURM_X=3", true),
    ] {
        let payload = payload(&format!("A=1 B=2 SLURM_X=3 --export={list}"));
        assert_eq!((variables(&payload).as_str(), payload.login_environment), (expected, logs_in), "{list}");
        assert!(payload.environment.contains(&format!("SLURM_EXPORT_ENV={list}").into_bytes()));
    }
}

#[test]
fn an_export_file_replaces_the_environment() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "B=two\nlines\0C=\0").unwrap();
    assert_eq!(variables(&payload(&format!("A=1 --export-file={}", file.path().display()))), "B=two\nlines C=");
}

#[test]
fn propagate_chooses_limits() {
    for (line, count, chosen) in
        [("", 10, false), ("--propagate", 10, true), ("--propagate=NONE", 0, true), ("--propagate=core,AS", 2, true)]
    {
        let payload = payload(line);
        assert_eq!((payload.limits.len(), payload.limits_chosen), (count, chosen), "{line}");
    }
}

#[test]
fn a_variable_sets_the_umask() {
    assert_eq!(payload("SLURM_UMASK=027").umask, 0o027);
}

#[test]
fn a_job_does_not_inherit_the_shape_of_the_one_that_submits_it() {
    let inside = "SLURM_JOB_ID=1 SLURM_GPUS_PER_NODE=4";
    assert_eq!(variables(&payload(inside)), "SLURM_JOB_ID=1");
    assert_eq!(variables(&payload(&format!("{inside} --gpus-per-node=2"))), "SLURM_GPUS_PER_NODE=2 SLURM_JOB_ID=1");
}
