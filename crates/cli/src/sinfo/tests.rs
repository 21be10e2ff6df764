use drover_model::{DeclaredState, GresDevice, GresShare, GresSpec, Load};

use super::*;
use crate::fixtures::{NOW, clock, listing, node, words};

fn site() -> Nodes {
    let (name, kind) = ("gpu".to_owned(), "a100".to_owned());
    let gpus = GresSpec { name, kind, count: 2, devices: vec![GresDevice::default(); 2], ..GresSpec::default() };
    let held = GresShare { name: gpus.name.clone(), kind: gpus.kind.clone(), count: 1, devices: vec![1] };
    let nodes = vec![
        node("n1", |info, _, _| {
            (info.allocated_cpus, info.load) = (8, Some(Load { cpu_load: 805, free_memory_mib: 9, ..Load::default() }))
        }),
        node("n2", |info, _, record| {
            (info.allocated_cpus, record.drain) = (3, true);
            (record.reason, record.reason_time) = ("bad fan".to_owned(), NOW);
        }),
        node("n3", |info, spec, _| (info.allocated_cpus, info.allocated_gres, spec.gres) = (1, vec![held], vec![gpus])),
        node("n4", |info, _, record| (info.responding, record.down) = (false, true)),
        node("n9", |_, spec, _| (spec.cpus, spec.sockets, spec.memory_mib) = (4, 1, 4000)),
        node("n10", |_, _, _| ()),
        node("n11", |info, spec, _| (info.responding, spec.declared_state) = (false, DeclaredState::Future.into())),
    ];
    listing(nodes, &[("main", "n[1-4]"), ("a-long-name", "n[10-11,9,1]"), ("empty", ""), ("hidden", "n3")])
}

/// What sinfo prints, with `;` between lines.
fn sinfo(line: &str) -> String {
    let mut console = Console::new("sinfo");
    let options = Options::read(words(line), &mut console).unwrap();
    print(&site(), &options, &clock(), &mut console).unwrap();
    console.into_text().lines().collect::<Vec<_>>().join(";")
}

#[test]
fn presets_grow_to_fit_their_names() {
    for (line, expected) in [
        ("-p empty", "PARTITION AVAIL  TIMELIMIT  NODES  STATE NODELIST;empty        up   infinite      0    n/a "),
        ("-hs -p a-long-name", "a-long-name    up   infinite          1/2/0/3 n[1,9-10]"),
        ("-hN -n n9", "n9             1 a-long-name idle  "),
        ("-hR -n n2", "bad fan              root      2001-09-09T01:46:40 n2"),
        ("-T", "No reservations in the system"),
    ] {
        assert_eq!(sinfo(line), expected, "{line}");
    }
}

#[test]
fn nodes_share_a_line_while_the_columns_agree() {
    for (why, line, expected) in [
        ("a node counts once", "-o %D_%N", "6 n[1-4,9-10]"),
        ("states descend", "-p main -o %t_%N", "down* n4;drng n2;mix n3;alloc n1"),
        ("sizes merge", "-p a-long-name -o %c_%m_%z_%N", "4+ 4000+ 1+:4:1 n[1,9-10]"),
        ("unless they must be exact", "-e -p a-long-name -S c -o %c_%N", "4 n9;8 n[1,10]"),
        ("measurements are ranges", "-n n1,n2 -o %O_%e", "8.05-N/A 9-N/A"),
        ("a draining node's free CPUs are not idle", "-p main -o %C_%F_%A", "12/7/13/32 3/0/1/4 3/0"),
        ("an empty partition shows only by name", "-p empty -o %a", ""),
        ("-N never merges", "-N -n n1,n9,n10 -o %N", "n1;n1;n9;n10"),
        ("partitions keep the order of the file", "-o %P", "main*;a-long-name;empty"),
        ("or are sorted", "-a -S -R -o %R", "main;hidden;empty;a-long-name"),
        ("a hidden one may be named", "-p hidden -o %R", "hidden"),
        ("resources in use", "-n n3,n4 -O gres:|,gresused:", "(null)|gpu:0;gpu:a100:2|gpu:a100:1(IDX:1)"),
    ] {
        assert_eq!(sinfo(&format!("-h {line}")), expected, "{why}");
    }
}

#[test]
fn nodes_are_picked_by_state() {
    for (line, expected) in [
        ("-t alloc", "n[1-3]"),
        ("-t MIX", "n[2-3]"),
        ("-t idle,down", "n[4,9-10]"),
        ("-t drain", "n2"),
        ("-t drained", ""),
        ("-t mixed+~drain", "n3"),
        ("-t mixed&draining", "n2"),
        ("-t maint,resv", ""),
        ("-t all -r", "n[1-3,9-10]"),
        ("-d", "n4"),
        ("-R", "n[2,4]"),
        ("-F -t future", "n11"),
    ] {
        assert_eq!(sinfo(&format!("-h -o %N {line}")), expected, "{line}");
    }
    let mistake = Options::read(words("-t sleepy"), &mut Console::new("sinfo")).unwrap_err();
    assert_eq!(mistake.phrase, "Bad state string: \"sleepy\"");
}

#[test]
fn json_has_a_group_for_each_state_of_each_partition() {
    let document: serde_json::Value = serde_json::from_str(&sinfo("--json -p main -t mix").replace(';', "")).unwrap();
    let summary = |group: &serde_json::Value| {
        ["/partition/name", "/node/state", "/nodes/nodes", "/cpus/other"]
            .map(|path| group.pointer(path).unwrap().to_string())
    };
    assert_eq!(
        document["sinfo"].as_array().unwrap().iter().map(|group| summary(group).join(" ")).collect::<Vec<_>>(),
        [r#""main" ["MIXED","DRAIN"] ["n2"] 5"#, r#""main" ["MIXED"] ["n3"] 0"#]
    );
}
