//! Kinds, layouts and variables.

use drover_model::text::mpi::MpiKind;
use drover_pmi::protocol::{Block, Setup};
use drover_pmi::{Place, World, variables};

use crate::support::world;

#[test]
fn kinds() {
    for (name, kind) in [
        ("", Some(MpiKind::Any)),
        ("none", Some(MpiKind::None)),
        ("mpi/pmi2", Some(MpiKind::Pmi2)),
        ("pmix", Some(MpiKind::Pmix(0))),
        ("pmix_v5", Some(MpiKind::Pmix(5))),
        ("pmix_v1", None),
        ("cray_shasta", None),
    ] {
        assert_eq!(name.parse().ok(), kind, "{name}");
    }
}

#[test]
fn process_mappings() {
    type Nodes = &'static [&'static [u32]];
    let cases: [(Nodes, usize, Option<&str>); _] = [
        (&[&[0, 1], &[2, 3], &[4]], 99, Some("(vector,(0,2,2),(2,1,1))")),
        (&[&[0, 2], &[1, 3]], 99, Some("(vector,(0,2,1),(0,2,1))")),
        (&[&[2], &[0, 1]], 99, Some("(vector,(1,1,2),(0,1,1))")),
        (&[&[0, 2, 4, 6], &[1, 3, 5]], 24, Some("(vector,(0,2,1))")),
        (&[&[0, 2, 4, 5, 6], &[1, 3]], 24, None),
    ];
    for (nodes, max_bytes, mapping) in cases {
        assert_eq!(world(nodes).process_mapping(max_bytes).as_deref(), mapping);
        let local_ranks = World::decode(&world(nodes).encode_for(1)).map(|world| world.local_ranks());
        assert_eq!(local_ranks, Ok(nodes[1].to_vec()));
    }
}

#[test]
fn two_components_on_one_node_are_kept_apart() {
    let places = [0, 1].map(|rank| Place { node: "n1", machine: "m", ranks: vec![rank] });
    let world = World::new(MpiKind::Any, "step".to_owned(), places).expect("it has ranks");
    assert_eq!(world.setup().nodes, ["n1", "n1-part1"]);
    let folder = format!("{}1", variables::FOLDER_PREFIX);
    let entries = [
        variables::for_pmix(&world, 0, 1, &folder),
        variables::for_port(0, 1),
        variables::for_descriptor(&world, 0, 1),
    ];
    assert!(entries[0].contains(&format!("OMPI_MCA_btl_vader_backing_directory={folder}")));
    let belongs = |entry: &str| {
        entry
            .split_once('=')
            .is_some_and(|(name, value)| variables::belongs_to_a_rank(name.as_bytes(), value.as_bytes()))
    };
    assert!(entries.iter().flatten().all(|entry| belongs(entry)));
    for own in ["PMIX_MCA_gds=hash", "PMI_DEBUG=1", "OMPI_MCA_btl_vader_backing_directory=/scratch"] {
        assert!(!belongs(own), "{own}");
    }
}

#[test]
fn a_bad_setup_is_refused() {
    let good = world(&[&[0], &[1]]).setup().clone();
    let blocks = |first_node, node_count, ranks_each| Setup {
        blocks: vec![Block { first_node, node_count, ranks_each }],
        ..good.clone()
    };
    let (node, name) = (Setup { node: 2, ..good.clone() }, Setup { name: "a\nb".to_owned(), ..good.clone() });
    for setup in [blocks(1, 2, 1), blocks(0, 2, 0), blocks(0, 2, u32::MAX), blocks(u32::MAX, 1, 1), node, name] {
        assert!(World::check(setup.clone()).is_err(), "{setup:?}");
    }
}
