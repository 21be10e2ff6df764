use drover_wire::stream::{Target, TargetKind};

use super::*;
use crate::tasks::{Local, label};

fn show(target: Option<&Target>) -> String {
    match target {
        Some(file) if file.kind() == TargetKind::File => String::from_utf8_lossy(&file.path).into_owned(),
        other => format!("{:?}", other.map_or(TargetKind::Null, Target::kind)),
    }
}

fn two_nodes() -> GrantedPart {
    part(7, &[("n2", &[0]), ("n4", &[1])], &[])
}

#[test]
fn output_and_the_errors_that_follow_it() {
    let file = |name: &str| Local::File(name.into());
    for (typed, targets, local) in [
        ("all", "Stream Stream", Local::Standard),
        ("none", "Null Null", Local::Nothing),
        ("1", "Null Stream", Local::Standard),
        ("2", "Stream Stream", file("2")),
        ("%J-%3s-%x-%u%%", "Stream Stream", file("7.3-003-demo-ann%")),
        ("\\%t", "Stream Stream", file("%t")),
        ("o%j.%2t", "/work/o7.00 /work/o7.01", Local::Nothing),
        ("/%n-%N", "/0-n2 /1-n4", Local::Nothing),
    ] {
        let plan = planned(
            two_nodes(),
            Choices { output: Some(typed.into()), work_dir: "/work".into(), ..Choices::default() },
        );
        assert_eq!(each_task(&plan, |_, task| show(task.stdout.as_ref())), targets, "{typed}");
        assert_eq!(each_task(&plan, |_, task| show(task.stderr.as_ref())), targets, "{typed}");
        assert_eq!((&plan.stdout, &plan.stderr, &plan.stdin), (&local, &local, &Local::Standard), "{typed}");
    }
}

#[test]
fn only_the_first_task_has_a_terminal() {
    let plan = planned(two_nodes(), Choices { pty: true, ..Choices::default() });
    assert_eq!(each_task(&plan, |_, task| show(task.stdin.as_ref())), "Terminal Null");
}

#[test]
fn a_later_component_may_have_its_own_file() {
    let choices = ["/a", "/b"].map(|name| Choices { output: Some(name.into()), ..Choices::default() });
    let plan = plan(&step(vec![two_nodes(), two_nodes()]), &choices).expect("a plan");
    assert_eq!(each_task(&plan, |_, task| show(task.stdout.as_ref())), "Stream Stream /b /b");
}

#[test]
fn labels_have_one_width() {
    assert_eq!([label(0, 1), label(9, 10), label(9, 11), label(10, 11)], ["0: ", "9: ", " 9: ", "10: "]);
}
