//! What a job finds when it starts, and what its user is told when it cannot.

use std::fs;

use drover_model::ResourceLimit;
use drover_wire::agent::Launch;

use crate::rig::{Rig, exit, payload};

#[tokio::test]
async fn a_job_starts_clean() {
    let mut rig = Rig::start().await;
    for (job, (why, script, expected)) in (1..).zip([
        ("its own session", "read -a stat </proc/$$/stat; echo $((stat[5] - $$))", "0\n"),
        ("its own id", "echo $((SLURM_TASK_PID - $$))", "0\n"),
        ("no signal blocked or ignored", "exec grep -cE '^Sig(Blk|Ign):\\s0+$' /proc/self/status", "2\n"),
        ("no descriptor but the one that ls opens", "exec ls /proc/self/fd", "0\n1\n2\n3\n"),
        ("nothing to read", "wc -c", "0\n"),
        ("one file for both streams", "echo a; echo b >&2; echo c", "a\nb\nc\n"),
        ("Slurm's name for the script", "basename $0; stat -c %a $0", "slurm_script\n500\n"),
    ]) {
        assert_eq!(exit(&rig.run(rig.job(job, script)).await), (0, 0), "{why}");
        assert_eq!(rig.output(job), expected, "{why}");
    }
}

#[tokio::test]
async fn a_job_gets_what_was_submitted() {
    let mut rig = Rig::start().await;
    let mut job = rig.job(1, "echo $KEPT $SET ${UNSET-gone} $TMPDIR \"$2\" $(umask) $(ulimit -n); ulimit -s; exit 3");
    job.set_variables = vec!["SET=new".into()];
    job.unset_variables = vec!["UNSET".into()];
    let submitted = payload(&mut job);
    submitted.environment.extend(["KEPT=a=b", "SET=old", "UNSET=1", "TMPDIR=/var/tmp"].map(Vec::from));
    submitted.arguments = vec![b"".into(), b"two  words".into()];
    submitted.umask = 0o027;
    submitted.limits = [("NOFILE", 99), ("STACK", 777 << 10)]
        .map(|(name, soft)| ResourceLimit { name: name.into(), soft: Some(soft) })
        .into();
    assert_eq!(exit(&rig.run(job).await), (3, 0));
    let output = rig.output(1);
    let (line, stack) = output.split_once('\n').unwrap();
    assert_eq!(line, "a=b new gone /var/tmp two  words 0027 99");
    assert_ne!(stack, "777\n", "the site does not propagate this one");
}

#[tokio::test]
async fn a_limit_that_was_asked_for_and_cannot_be_had_is_reported() {
    let mut rig = Rig::start().await;
    let mut job = rig.job(1, "test $(ulimit -Sn) = $(ulimit -Hn)");
    payload(&mut job).limits = vec![ResourceLimit { name: "NOFILE".into(), soft: None }];
    payload(&mut job).limits_chosen = true;
    assert_eq!(exit(&rig.run(job).await), (0, 0));
    assert!(rig.output(1).starts_with("error: Can't propagate RLIMIT_NOFILE"));
}

#[tokio::test]
async fn the_login_environment_lies_beneath_the_submitted_one() {
    let mut rig = Rig::start().await;
    let mut job = rig.job(1, "echo $HOME $PATH");
    payload(&mut job).login_environment = true;
    rig.run(job).await;
    let home = drover_sys::users::by_uid(drover_sys::users::own_uid()).map_or("/".into(), |user| user.home);
    assert_eq!(rig.output(1), format!("{} /usr/bin:/bin\n", home.display()));
}

#[tokio::test]
async fn missing_directories_are_made_for_output_but_not_to_work_in() {
    let mut rig = Rig::start().await;
    let stdout = rig.path("a/b/out");
    rig.run(Launch { stdout: stdout.display().to_string(), work_dir: "/no/such".into(), ..rig.job(1, "pwd") }).await;
    assert_eq!(fs::read_to_string(stdout).unwrap(), "/tmp\n");
    assert_eq!(
        rig.output(1),
        "error: couldn't chdir to `/no/such': No such file or directory: going to /tmp instead\n"
    );
}

#[tokio::test]
async fn a_launch_that_fails_says_where_and_why() {
    let mut rig = Rig::start().await;
    let mut huge = rig.job(5, "true");
    payload(&mut huge).arguments = vec![vec![b'x'; 1 << 20]];
    for (job, stage, errno) in [
        (rig.job(1, "#!/no/python -u\n"), "run the script's interpreter /no/python", libc::ENOENT),
        (Launch { stdout: "/".into(), ..rig.job(2, "true") }, "open the output file /", libc::EISDIR),
        (Launch { stdin: "/no/such".into(), ..rig.job(3, "true") }, "open the input file /no/such", libc::ENOENT),
        (Launch { stdin: "/x".repeat(4000), ..rig.job(4, "true") }, "open the input file /x/x", libc::ENAMETOOLONG),
        (huge, "run the script's interpreter /bin/bash", libc::E2BIG),
        (Launch { set_variables: vec!["A=\0".into()], ..rig.job(6, "true") }, "prepare the job", libc::EINVAL),
    ] {
        let outcome = rig.run(job).await;
        let failure = outcome.failure.unwrap();
        assert!(failure.stage.starts_with(stage) && failure.errno == errno && !outcome.node_at_fault, "{failure}");
        assert_eq!(rig.output(outcome.key.unwrap().job), format!("error: {failure}\n"));
    }
}

#[tokio::test]
async fn a_spool_that_cannot_be_written_is_the_nodes_fault_until_it_can() {
    let mut rig = Rig::start().await;
    let scripts = rig.dir.spool(crate::rig::NODE).join("scripts");
    fs::remove_dir(&scripts).unwrap();
    assert!(rig.run(rig.job(1, "true")).await.node_at_fault);
    fs::create_dir(&scripts).unwrap();
    assert_eq!(exit(&rig.run(rig.job(2, "true")).await), (0, 0));
}

#[tokio::test]
async fn runs_in_a_row_share_a_supervisor_and_a_script_that_is_unchanged() {
    let mut rig = Rig::start().await;
    for job in 1..=2 {
        rig.run(rig.job(job, "echo $PPID $0")).await;
    }
    assert_eq!(rig.output(1), rig.output(2));
    for job in 3..=4 {
        rig.run(rig.job(job, "echo original; chmod u+w $0; echo 'echo edited' >$0; exit")).await;
        assert_eq!(rig.output(job), "original\n");
    }
}
