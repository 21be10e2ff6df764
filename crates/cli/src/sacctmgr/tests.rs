use drover_wire::command::{Entity, Verb};

use super::change::edit_of;
use super::clauses::Clauses;
use super::file::read;
use crate::common::split_words;

#[test]
fn a_change_is_spelt_out() {
    for (line, expected) in [
        ("bob set maxjobs=1", Ok("Name=bob; MaxJobs=1")),
        ("set qos+=high WHERE name=bob acct=chem", Ok("Name=bob Account=chem; QOS+=high")),
        ("name = bob, ann set share = 5", Ok("Name=bob,ann; Fairshare=5")),
        (
            "bob set defaultacc=chem maxwall=1:00 maxsubmit=2",
            Ok("Name=bob; DefaultAccount=chem MaxWallDurationPerJob=1:00 MaxSubmitJobs=2"),
        ),
        ("bob set grptres=cpu=1 grptresmin=cpu=2", Ok("Name=bob; GrpTRES=cpu=1 GrpTRESMins=cpu=2")),
        ("bob set colour=red", Err(" Unknown option: colour=red")),
        ("colour=red set maxjobs=1", Err(" Unknown condition: colour=red")),
    ] {
        let edit = edit_of(Verb::Modify, Entity::User, Clauses::of_change(&split_words(line)));
        let spelt = edit.map(|edit| format!("{}; {}", edit.conditions.join(" "), edit.settings.join(" ")));
        assert_eq!(spelt.as_deref().map_err(|error| error.phrase.as_str()), expected, "{line}");
    }
}

#[test]
fn a_line_of_a_dump_is_read() {
    for (line, expected) in [
        ("User - 'Ann':Fairshare=2", Ok("Name=ann|Fairshare=2|Account=root")),
        ("  account-a-b : Description = \"it's: #1\" # why", Ok("Name=a-b|Description=it's: #1|Parent=root")),
        (
            "User - ann:MaxWall=1:30:00:QOS='+a,-b':",
            Ok("Name=ann|MaxWallDurationPerJob=1:30:00|QOS=+a,-b|Account=root"),
        ),
        (
            "User - ann:GrpTRES=cpu=1,gres/gpu:a100=2:MaxJobs=3",
            Ok("Name=ann|GrpTRES=cpu=1,gres/gpu:a100=2|MaxJobs=3|Account=root"),
        ),
        ("User - ann:MaxTRESPerJob=node:2", Ok("Name=ann|MaxTRESPerJob=node:2|Account=root")),
        ("User - 'ann", Err("A quote is not closed")),
        ("User ann", Err("Misformatted line")),
        ("User - ann,bob", Err("Misformatted line")),
        ("User - ann:Colour=red", Err("Unknown option: Colour=red")),
        ("Cluster - other", Err("You can only add one cluster at a time.")),
    ] {
        for ending in ["\n", "\r\n", "\r"] {
            let read = read::edits(&format!("\u{feff}Cluster - lab{ending}{ending}{line}"), None, false);
            let found = read.map(|(_, edits)| edits[1].settings.join("|")).map_err(|error| error.phrase);
            let expected = expected.map(str::to_owned).map_err(|phrase| format!(" {phrase}\n Problem with line(3)"));
            assert_eq!(found, expected, "{line}");
        }
    }
}
