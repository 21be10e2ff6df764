use drover_wire::command::{Share, TresAmount};

use super::*;
use crate::fixtures::words;

fn sshare(line: &str) -> String {
    let share = |id, parent, account: &str, user: &str, raw_shares| Share {
        id,
        parent,
        account: account.to_owned(),
        user: user.to_owned(),
        raw_shares,
        level: f64::INFINITY,
        factor: 0.5,
        used_seconds: vec![150.0],
        ..Share::default()
    };
    let budget_minutes = vec![TresAmount { name: "cpu".to_owned(), amount: 90.0 }];
    let chem = Share { budget_minutes, ..share(3, 1, "chem", "", Some(6)) };
    let shares = vec![share(1, 0, "root", "", Some(1)), chem, share(4, 3, "chem", "ann", None)];
    let listing = SharePage { cluster: "lab".to_owned(), is_fair_tree: true, tres: vec!["cpu".to_owned()], shares };
    let mut console = Console::new("sshare");
    let options = Options::read(words(line), &mut console).unwrap();
    print(&listing, &options, &mut console).unwrap();
    console.into_text().lines().collect::<Vec<_>>().join(";")
}

#[test]
fn lines_are_indented_beneath_those_that_are_shown() {
    for (line, expected) in [
        ("-nP -o acc,user,rawshares,fair,level", "root||||; chem||6||inf;  chem|ann|parent|0.500000|"),
        ("-npU -o account,user", "chem|ann|"),
        ("-nP -o grptresmins -o grptresraw", "|cpu=2;cpu=90|cpu=2;|cpu=2"),
        ("-U -o account%-6,user", "Accoun       User ;------ ---------- ;chem          ann "),
    ] {
        assert_eq!(sshare(line), expected, "{line}");
    }
}

#[test]
fn json_nests_the_list_as_slurm_does() {
    let document: serde_json::Value = serde_json::from_str(&sshare("--json").replace(';', "")).unwrap();
    let shares = &document["shares"]["shares"];
    assert_eq!((&shares[2]["name"], &shares[2]["type"][0]), (&"ann".into(), &"USER".into()));
    assert_eq!(shares[1]["tres"]["group_minutes"][0]["value"]["number"], 90);
    assert_eq!(shares[2]["fairshare"]["level"]["infinite"], true);
}

#[test]
fn an_unknown_field_is_an_error() {
    let error = Options::read(words("-o user,usage"), &mut Console::new("sshare")).unwrap_err();
    assert_eq!(error.phrase, "Invalid field requested: \"usage\"");
}
