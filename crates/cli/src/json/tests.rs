use drover_model::{Exit, JobState, Memory, MemoryScope, Partition, UNLIMITED};
use serde_json::{Value, json};

use super::*;
use crate::common::Console;
use crate::fixtures::{self, array, listing, running};
use crate::site::Site;

fn document(syntax: Syntax, items: &[Value]) -> String {
    let mut console = Console::new("squeue");
    let style = Style::choose(syntax, "", &mut console).unwrap();
    style.print(&mut console, "jobs", items.to_vec(), "lab", [("last_update", number(5))]);
    console.into_text()
}

#[test]
fn a_streamed_document_is_what_a_whole_one_would_be() {
    for items in [vec![], vec![json!({"name": "a\n\"b\""})], vec![json!({"a": [1, {}]}), json!({"b": []})]] {
        let text = document(Syntax::Json, &items);
        let whole: Value = serde_json::from_str(&text).unwrap();
        assert_eq!(text, format!("{whole:#}\n"));
        assert_eq!(whole["jobs"], json!(items));
        assert_eq!(
            whole.as_object().unwrap().keys().collect::<Vec<_>>(),
            ["jobs", "last_update", "meta", "errors", "warnings"]
        );
        assert_eq!(whole["meta"]["plugin"]["data_parser"], "data_parser/v0.0.45");
    }
}

#[test]
fn yaml_quotes_its_text() {
    let text = document(Syntax::Yaml, &[json!({"name": "no: \u{7f}", "state": ["R"], "held": {}})]);
    let expected = "---\njobs:\n  -\n    name: \"no: \\u007f\"\n    state:\n      - \"R\"\n    held: {}\nlast_update:\n  set: true\n";
    assert!(text.starts_with(expected) && text.ends_with("warnings: []\n...\n"), "{text}");
}

#[test]
fn only_known_parsers_are_taken() {
    for (value, is_taken) in
        [("v0.0.42", true), ("data_parser/v0.0.45", true), ("v0.0.39", false), ("v0.0.45+complex", false)]
    {
        assert_eq!(Style::choose(Syntax::Json, value, &mut Console::new("squeue")).is_ok(), is_taken, "{value}");
    }
}

#[test]
fn values_have_slurms_shapes() {
    let nodes = listing(vec![fixtures::node("n1", |info, _, _| info.allocated_cpus = 2)], &[("debug", "n1")]);
    let site = Site::new(&nodes);
    let mut killed = running(1, "n1", 5);
    killed.status.set_state(JobState::Cancelled);
    (killed.status.completing, killed.status.time_limit) = (true, UNLIMITED);
    killed.status.exit = Some(Exit { code: 0, signal: 15 });
    let (killed, waiting) = (job(&killed, &site), job(&array(2, "1-3%2"), &site));
    let machine = node(site.node("n1").unwrap(), &site);
    let default_memory = Some(Memory { mib: 100, scope: MemoryScope::Cpu.into() });
    let queue = partition(&Partition { default_memory, nodes: vec!["n1".to_owned()], ..Partition::named("p") }, &site);
    for (value, path, expected) in [
        (&killed, "/job_state", json!(["CANCELLED", "COMPLETING"])),
        (&killed, "/time_limit", json!({"set": false, "infinite": true, "number": 0})),
        (&killed, "/memory_per_node", json!({"set": true, "infinite": false, "number": 2048})),
        (&killed, "/memory_per_cpu/set", json!(false)),
        (&killed, "/exit_code/status", json!(["SIGNALED"])),
        (&killed, "/exit_code/signal/name", json!("TERM")),
        (&killed, "/job_resources/nodes/allocation/0/sockets/0/cores/3/status", json!(["ALLOCATED"])),
        (&killed, "/job_resources/nodes/allocation/0/sockets/1/cores/0/status", json!(["ALLOCATED"])),
        (&killed, "/job_resources/nodes/allocation/0/sockets/1/cores/1/status", json!(["UNALLOCATED"])),
        (&waiting, "/array_task_string", json!("1-3%2")),
        (&waiting, "/array_task_id/set", json!(false)),
        (&waiting, "/tres_alloc_str", json!("")),
        (&machine, "/state", json!(["MIXED"])),
        (&machine, "/features", json!([])),
        (&machine, "/alloc_idle_cpus", json!(6)),
        (&queue, "/tres/configured", json!("cpu=8,mem=16000M,node=1,billing=8")),
        (&queue, "/defaults/partition_memory_per_cpu/number", json!(100)),
        (&queue, "/maximums/time/infinite", json!(true)),
    ] {
        assert_eq!(value.pointer(path), Some(&expected), "{path}");
    }
}
