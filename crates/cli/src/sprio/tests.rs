use drover_wire::command::TresAmount;

use super::*;
use crate::fixtures::{clock, words};

fn sprio(line: &str) -> String {
    let gpus = |amount| vec![TresAmount { name: "gres/gpu".to_owned(), amount }];
    let job = |id, priority, fair_share| JobPriority {
        id,
        priority,
        user: "ann".to_owned(),
        partition: "main".to_owned(),
        factors: Some(Factors { fair_share, tres: gpus(0.25), ..Factors::default() }),
        ..JobPriority::default()
    };
    let weights = Some(Factors { fair_share: 1000.0, tres: gpus(40.0), ..Factors::default() });
    let listing =
        PriorityPage { cluster: "lab".to_owned(), weights, jobs: vec![job(8, 676, 2.0 / 3.0), job(7, 110, 0.1)] };
    let mut console = Console::new("sprio");
    let options = Options::read(words(line), &mut console).unwrap();
    print(&listing, &options, &clock(), &mut console).unwrap();
    let text = console.into_text();
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect::<Vec<_>>().join(";")
}

#[test]
fn columns_follow_the_weights_and_the_options() {
    for (line, expected) in [
        ("", "JOBID PARTITION PRIORITY SITE FAIRSHARE TRES;7 main 110 0 100 gres/gpu=10;8 main 676 0 667 gres/gpu=10"),
        ("-hn", "7 main 0.00000002 0.1000000 gres/gpu=0.25;8 main 0.00000015 0.6666667 gres/gpu=0.25"),
        ("-hw", "Weights 1 1000 gres/gpu=40"),
        ("-h -S-f -o%i:%c", "8:lab;7:lab"),
        ("-h -j 7,8 -o%i", "7;8"),
    ] {
        assert_eq!(sprio(line), expected, "{line}");
    }
}

#[test]
fn mistakes_are_named() {
    for (line, phrase) in [("7", "Unrecognized option: 7"), ("-u no-such-user", "Invalid user: no-such-user")] {
        assert_eq!(Options::read(words(line), &mut Console::new("sprio")).unwrap_err().phrase, phrase);
    }
}
