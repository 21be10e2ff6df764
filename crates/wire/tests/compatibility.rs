//! The protobuf files of every crate only grow, and what they have gained is named to an earlier release.
#![cfg(test)]

#[path = "../schema/mod.rs"]
mod schema;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use drover_model::{JobRequest, Resources};
use drover_wire::command::{Act, Action, Allocate, Empty, Request, Submit, request::Body};
use drover_wire::novelties::{Kind, needs};
use drover_wire::{Hello, agent};
use prost::Message;
use schema::{Field, Place};

type Fields = BTreeMap<Place, Field>;

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn compile(folders: &[PathBuf]) -> Fields {
    let mut compiler = protox::Compiler::new(folders).unwrap();
    compiler.open_files(folders.iter().flat_map(|folder| entries(folder))).unwrap();
    schema::fields(&compiler.descriptor_pool())
}

fn breaches(released: &Fields, now: &Fields) -> Vec<String> {
    let changed = released.iter().filter(|(place, field)| now.get(place) != Some(field)).map(|(place, field)| {
        let is = now.get(place).map_or("gone".to_owned(), |field| format!("`{field}`"));
        format!("{} {} was `{field}`, and is {is}", place.0, place.1)
    });
    let thawed = now.keys().filter(|place| place.0 == "hello.Hello" && !released.contains_key(place));
    changed.chain(thawed.map(|place| format!("the hello is frozen, and has gained field {}", place.1))).collect()
}

#[test]
fn nothing_that_was_released_has_changed() {
    let crates = entries(Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap());
    let folders: Vec<_> = crates.iter().map(|it| it.join("proto")).filter(|folder| folder.is_dir()).collect();
    let (now, releases) = (compile(&folders), schema::released());
    let is_out = releases.iter().any(|release| release.name == drover_model::RELEASE);
    assert!(releases.iter().all(|release| Hello::ours().can(release.capability)));
    let released: Fields = releases.into_iter().flat_map(|release| release.added).collect();
    assert_eq!(breaches(&released, &now), [""; 0], "other releases and stored records rely on these");

    let added = now.iter().filter(|(place, _)| !released.contains_key(place));
    let added: String = added.map(|((owner, number), field)| format!("{owner} {number} {field}\n")).collect();
    assert!(!is_out || added.is_empty(), "this version has been released; raise it before adding\n{added}");
    // Making a release appends this to released.txt.
    let section = format!("release {0} schema-{0}\n{added}", drover_model::RELEASE);
    fs::write(Path::new(env!("CARGO_TARGET_TMPDIR")).join("unreleased.txt"), section).unwrap();
}

#[test]
fn each_kind_of_incompatible_change_is_caught() {
    const BEFORE: &str = "syntax = 'proto3'; package drover.hello; message Hello { string product = 1; }
        enum E { A = 0; B = 1; } message M { uint32 x = 1; uint32 y = 2; oneof body { E e = 3; } }";
    let fields = |text: &str| {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("a.proto"), text).unwrap();
        compile(&[folder.path().to_owned()])
    };
    for (why, from, to, is_compatible) in [
        ("a new field", "y = 2;", "y = 2; bool z = 9;", true),
        ("a new value", "B = 1;", "B = 1; C = 2;", true),
        ("a new choice", "e = 3;", "e = 3; bool f = 4;", true),
        ("a field removed", "uint32 y = 2;", "", false),
        ("a field renumbered", "y = 2", "y = 7", false),
        ("two numbers swapped", "x = 1; uint32 y = 2", "x = 2; uint32 y = 1", false),
        ("another type", "uint32 x", "sint32 x", false),
        ("made a list", "uint32 x", "repeated uint32 x", false),
        ("given presence", "uint32 x", "optional uint32 x", false),
        ("moved into a oneof", "uint32 y = 2; oneof body {", "oneof body { uint32 y = 2;", false),
        ("a value renumbered", "B = 1", "B = 2", false),
        ("anything in the hello", "product = 1;", "product = 1; bool z = 9;", false),
    ] {
        let found = breaches(&fields(BEFORE), &fields(&BEFORE.replace(from, to)));
        assert_eq!(found.is_empty(), is_compatible, "{why}: {found:?}");
    }
}

#[test]
fn a_request_names_what_earlier_releases_lack() {
    let submit = |resources, edition: &str| {
        let job = JobRequest { resources: Some(resources), edition: edition.into(), ..JobRequest::default() };
        Body::Submit(Submit { job: Some(job), ..Submit::default() })
    };
    let switches = Resources { max_switches: Some(0), switch_wait_seconds: Some(5), ..Resources::default() };
    for (body, expected) in [
        (submit(Resources { tasks: Some(2), ..Resources::default() }, ""), ""),
        (Body::Act(Act { action: Action::Hold.into(), ..Act::default() }), ""),
        (submit(switches.clone(), ""), "policy: --switches"),
        (submit(switches, "22.05"), "policy: --switches, an edition"),
        (Body::Allocate(Allocate::default()), "policy: a job without a script"),
        (Body::Snapshot(Empty {}), "schema-0.4.0: drover backup"),
    ] {
        let encoded = Request { body: Some(body), ..Request::default() }.encode_to_vec();
        let said: Vec<_> =
            needs(Kind::Request, &encoded).iter().map(|it| format!("{}: {}", it.capability, it.option)).collect();
        assert_eq!(said.join("; "), expected);
        (0..encoded.len()).for_each(|end| assert!(needs(Kind::Request, &encoded[..end]).is_empty()));
    }
    let welcome = agent::Welcome { task_prolog: "/bin/true".into(), ..agent::Welcome::default() };
    let order = agent::Order { body: Some(agent::order::Body::Welcome(welcome)) };
    assert_eq!(needs(Kind::Order, &order.encode_to_vec())[0].option, "TaskProlog");
}
