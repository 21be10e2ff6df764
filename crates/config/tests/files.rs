//! Whole files: their encodings, their includes, and the copy that joined machines get.

mod common;

use std::path::Path;

use common::load;
use drover_config::Config;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn names(config: Config) -> String {
    config.nodes.iter().map(|node| node.name.as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_site_is_read_whole_and_its_copy_means_the_same() {
    let site = Config::load(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/site/slurm.conf")).expect("no mistakes");
    assert_eq!(
        (site.cluster_name.as_str(), site.controllers[0].address.as_str(), site.port),
        ("harbour", "192.0.2.1", 7000)
    );
    assert_eq!(site.nodes.iter().map(|node| node.cpus).collect::<Vec<_>>(), [16, 16, 16, 16, 32, 32]);
    assert_eq!(
        (site.nodes[3].address.as_str(), site.nodes[3].declared_reason.as_str()),
        ("192.0.2.14", "fan #2 rattles")
    );
    assert_eq!(site.nodes[5].gres[0].devices[1].files, ["/dev/nvidia1"]);
    assert_eq!(site.partitions[1].nodes, ["g1", "g2"]);

    let files = site.files();
    let copy =
        load(&files.iter().map(|(name, text)| (name.as_str(), text.as_slice())).collect::<Vec<_>>()).expect("a copy");
    assert_eq!((copy.nodes, copy.partitions, copy.selection), (site.nodes, site.partitions, site.selection));
}

#[test]
fn every_way_to_write_a_line_means_the_same() {
    let plain = Config::parse("KillWait=5\nNodeName=n1 CPUs=4 Features=a,b\n").expect("no mistakes");
    for text in [
        &b"killwait=5\nNODENAME=n1 cpus=4 features=a,b"[..],
        b"\xef\xbb\xbfKillWait=5\r\nNodeName=n1 CPUs=4 \\\r\n Features=a,b\r\n",
        b"KillWait=5\rNodeName=n1 CPUs=4 Features=a,b\r",
        b"# caf\xe9\nKillWait=5 # \xff\nNodeName=n1 CPUs=4 Features=a,b#c",
        b"  KillWait = 5\n\tNodeName= n1\tCPUs =4 Features=a, b ",
        b"KillWait=\"5\"\nNodeName=\"n1\" CPUs=4 Features=\"a, b\"",
        b"KillWait=5\nNodeName=n1 \\ # why\n CPUs=4 Features=a,\\\nb \\",
        b"KillWait=9 MinJobAge= KillWait=5 NodeName=n1 Procs=4 Feature=a,b",
        b"KillWait=5\nNodeName=default CPUs=4 Gres=gpu\nNodeName=n1 Gres= Features=a,b",
    ] {
        let read = load(&[("slurm.conf", text)]).map(|config| (config.kill_wait, config.nodes));
        assert_eq!(read, Ok((5, plain.nodes.clone())), "{}", text.escape_ascii());
    }
}

#[test]
fn includes_are_read_in_place() {
    let read = load(&[
        ("slurm.conf", b"NodeName=a\ninclude sub/first.conf\nINCLUDE \"more/*.conf\"\nInclude none/*\nNodeName=f"),
        ("sub/first.conf", b"Include sub/from-top.conf\nInclude beside.conf"),
        ("sub/from-top.conf", b"NodeName=b"),
        ("sub/beside.conf", b"NodeName=c"),
        ("more/2.conf", b"NodeName=e"),
        ("more/1.conf", b"NodeName=d"),
        ("more/1.conf.old", b"NodeName=d"),
    ]);
    assert_eq!(read.map(names), Ok("a b c d e f".to_owned()));
}

#[test]
fn a_file_that_cannot_be_read_is_named() {
    for (main, other, expected) in [
        ("Include gone", "", "slurm.conf:1: cannot include gone: No such file"),
        ("Include other", "\nInclude slurm.conf", "other:2: cannot include slurm.conf: it includes itself"),
        ("Include other", "N\0o\0", "slurm.conf:1: cannot include other: it is binary or UTF-16"),
        ("# only this", "", "slurm.conf: it sets nothing"),
        ("Include %c.conf", "", "slurm.conf:1: %c needs ClusterName"),
        ("\0", "", "slurm.conf: cannot read it: it is binary"),
    ] {
        let message = load(&[("slurm.conf", main.as_bytes()), ("other", other.as_bytes())]).expect_err(main);
        assert!(message.starts_with(expected), "{message}");
    }
}

const WORD: &str = "(NodeName|PartitionName|NodeSet|DownNodes|Nodes|CPUs|Sockets|SocketsPerBoard|Boards|CoresPerSocket\
    |ThreadsPerCore|Gres|MaxTime|PriorityMaxAge|Licenses|SlurmctldHost|SchedulerParameters)=\
    (DEFAULT|ALL|n|n\\[1-3\\]|0|2|65533|99999999999999999999|[é:,\"\\\\#\\[(=a1 -]{0,4})[ \n]";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_gives_sound_nodes_or_mistakes_on_its_lines(words in prop::collection::vec(WORD, 0..6)) {
        let text = format!("NodeName=first {}", words.concat());
        match Config::parse(&text) {
            Ok(config) => {
                prop_assert!(config.nodes.iter().all(|n| (1..=n.cores() * n.threads_per_core).contains(&n.cpus)));
                let copy = Config::parse(&String::from_utf8(config.files().remove(0).1)?)?;
                prop_assert_eq!((copy.settings(), copy.nodes), (config.settings(), config.nodes));
            }
            Err(e) => prop_assert!(e.mistakes.iter().all(|m| (1..=text.lines().count()).contains(&m.place.line))),
        }
    }
}

#[test]
fn a_password_file_is_read_as_libpq_reads_it() {
    use std::os::unix::fs::PermissionsExt;

    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("passwords");
    let database: drover_config::Database =
        format!("postgres://u@db/site?passfile={}", file.display()).parse().unwrap();
    for (text, mode, expected) in [
        ("\u{feff}# site\r\n\r\ndb:5432:site:v:no\r\ndb:*:site:u:a\\:b\\\\ c\r\n*:*:*:*:no", 0o600, Ok("a:b\\ c")),
        ("other:*:*:*:no\nsesame", 0o600, Err("has no line db:5432:site:USER:PASSWORD")),
        ("*:*:*:*:sesame", 0o640, Err("chmod 600")),
    ] {
        std::fs::write(&file, text).unwrap();
        std::fs::set_permissions(&file, std::fs::Permissions::from_mode(mode)).unwrap();
        match (database.password_for("db", 5432), expected) {
            (Err(why), Err(part)) => assert!(why.contains(part) && !why.contains("sesame"), "{why}"),
            (found, expected) => assert_eq!(found.ok().flatten().as_deref(), expected.ok()),
        }
    }
}
