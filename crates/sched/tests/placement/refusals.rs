//! A refusal has Slurm's code, and says what is too large and the most on offer.

use drover_model::Code::{InvalidFeature, InvalidGres, InvalidNodeCount, InvalidNodeName, NodeConfiguration};

use crate::cluster::lab;

#[test]
fn refusals_say_why() {
    for (options, code, words) in [
        (
            "--mem=17000",
            NodeConfiguration,
            "needs 17000 MiB on a node, and the most on offer in partition main is 16000",
        ),
        ("-c9", NodeConfiguration, "CPU count per node can not be satisfied: the job needs 9 CPUs on a node"),
        ("-N1 -n9", NodeConfiguration, "needs 9 CPUs on a node, and the most on offer in partition main is 8"),
        ("--gres=gpu:3", NodeConfiguration, "needs 3 gpu on a node, and the most on offer in partition main is 2"),
        ("--gres=gpu:h100:1", NodeConfiguration, "needs 1 gpu:h100"),
        ("--gres=gpu:1 --mem=17000", NodeConfiguration, "Memory specification can not be satisfied"),
        ("--tmp=5", NodeConfiguration, "Temporary disk specification can not be satisfied"),
        ("--threads-per-core=2", NodeConfiguration, "2 sockets of 4 cores of 1 threads"),
        ("-N1 -n3 --ntasks-per-socket=1", NodeConfiguration, "needs 3 tasks on a node"),
        ("-G5", NodeConfiguration, "needs 5 gpu, and 2 of the nodes in partition main give at most 4"),
        (
            "-N2 -n17",
            NodeConfiguration,
            "needs 17 tasks of this size, and 2 of the nodes in partition main give at most 16",
        ),
        ("-N2 -n5 --ntasks-per-node=2", NodeConfiguration, "at 2 to a node"),
        ("-N3 -Cintel", NodeConfiguration, "needs 3 nodes, and only 2"),
        ("-Cintel&amd", NodeConfiguration, "has the features"),
        ("-wn1,n3 --gres=gpu:1", NodeConfiguration, "n1 is too small"),
        ("-wn1,n3 -Camd", NodeConfiguration, "n1 lacks the features"),
        ("-N3 --contiguous -xn2", NodeConfiguration, "consecutive"),
        ("-N3-2", InvalidNodeCount, "needs 3 nodes, and its --nodes or its tasks allow 2"),
        ("-G2 --gres=gpu:1 -n1", InvalidNodeCount, "needs 2 nodes"),
        ("--gres=fpga:1", InvalidGres, "\"fpga\""),
        ("-Csparc", InvalidFeature, "\"sparc\""),
        ("-wn9", InvalidNodeName, "\"n9\""),
        ("-xn9", InvalidNodeName, "\"n9\""),
        ("-wn1 -xn1", InvalidNodeName, "both"),
    ] {
        let failure = lab().up().demand(options).unwrap_err();
        assert_eq!(failure.code(), code, "{options}");
        assert!(failure.detail.contains(words), "{options}: {}", failure.detail);
    }
}

#[test]
fn a_node_outside_the_partition_is_refused() {
    let failure = lab().with(|site| site.partition.nodes.truncate(2)).up().demand("-wn3").unwrap_err();
    assert_eq!((failure.code(), failure.detail.starts_with("n3 is not in partition main")), (NodeConfiguration, true));
}
