use super::*;
use crate::tasks::Programs;

#[test]
fn multi_prog() {
    for (file, expected) in [
        ("# note\n1 a\n\n0,2 b %t %o", "b|0|0|x a|x b|2|1|x"),
        ("1 a\n* b-%t", "b-0|x a|x b-2|x"),
        ("0-2 'a b' '%t' \\%t '' \\\n c", "a b|%t|%t||c|x a b|%t|%t||c|x a b|%t|%t||c|x"),
        ("0-1 a", "no record for task id 2"),
        ("0-4000000000 a", "Line 1 of configuration file invalid: Invalid task id, 3 >= ntasks"),
        ("0 a\n0-2 b", "Line 2 of configuration file invalid: Duplicate record for task 0"),
        ("2-0 a", "is not like 0, 1-3,7 or *"),
        ("*", "a program must follow"),
        ("* 'a", "a quote is not closed"),
    ] {
        let planned = Programs::parse(file).and_then(|programs| {
            let choices = Choices { programs: Some(programs), arguments: vec![b"x".into()], ..Choices::default() };
            plan(&step(vec![part(7, &[("n1", &[0, 2]), ("n2", &[1])], &[])]), &[choices])
        });
        let words = |_: &NodePlan, task: &Task| String::from_utf8_lossy(&task.arguments.join(&b'|')).into_owned();
        match planned {
            Ok(plan) => assert_eq!(each_task(&plan, words), expected),
            Err(why) => assert!(why.0.contains(expected), "{file:?}: {why}"),
        }
    }
}
