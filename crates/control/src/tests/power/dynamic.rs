//! Nodes that slurm.conf does not declare.

use drover_model::{Code, Hardware};
use drover_wire::agent::Register;

use super::{Cluster, SAVING};
use crate::Command;

const ROOM: &str =
    "MaxNodeCount=4\nNodeSet=big Feature=big\nPartitionName=big Nodes=big\nPartitionName=all Nodes=ALL\n";

fn register(c: &mut Cluster, name: &str, conf: &str) {
    let hardware = Hardware { sockets: 1, cores_per_socket: 3, memory_mib: 900, ..Hardware::default() };
    c.connect_as(name, Register { description: Some(conf.into()), hardware: Some(hardware), ..Register::default() });
    c.commit();
}

#[test]
fn an_agent_describes_its_own_node() {
    let mut c = Cluster::with(ROOM);
    for (name, conf) in [("x1", "Bogus=1"), ("x2", "NodeName=n1"), ("d10", "Feature=big"), ("d2", "CPUs=8"), ("x3", "")]
    {
        register(&mut c, name, conf);
    }
    c.crash();
    c.commit();
    let describe = |info: drover_model::NodeInfo| {
        let spec = info.spec.unwrap();
        format!("{} {} {} {}", spec.name, spec.cpus, spec.memory_mib, info.partitions.join(","))
    };
    assert_eq!(c.view.nodes(c.now).skip(2).map(describe).collect::<Vec<_>>(), ["d2 8 900 all", "d10 3 900 big,all"]);
}

#[test]
fn nodes_are_created_and_deleted_within_bounds() {
    let mut c = Cluster::with(&format!("{SAVING}{ROOM}"));
    for (line, refusal) in [
        ("NodeName=d1", Some(Code::InvalidNodeState)),
        ("NodeName=n1 State=CLOUD", Some(Code::InvalidNodeName)),
        ("NodeName=big State=CLOUD", Some(Code::InvalidNodeName)),
        ("NodeName=d[1-3] State=CLOUD", Some(Code::InvalidNodeCount)),
        ("NodeName=DEFAULT State=CLOUD", Some(Code::InvalidConfiguration)),
        ("NodeName=d[1-2] RealMemory=500 Feature=big State=CLOUD", None),
    ] {
        assert_eq!(c.ask(0, &[], Command::CreateNodes(line.into())).err(), refusal, "{line}");
    }
    c.submit("-pbig");
    assert_eq!(c.programs(), ["/resume d1"]);
    for (nodes, refusal) in [("n2", Some(Code::InvalidNodeState)), ("d[1-2]", Some(Code::NodesBusy)), ("d2", None)] {
        assert_eq!(c.ask(0, &[], Command::DeleteNodes(nodes.into())).err(), refusal, "{nodes}");
    }
    c.crash();
    c.start_agent("d1", 1, false);
    assert_eq!((c.queue().as_str(), c.view.nodes(c.now).count()), ("1:R", 3));
}
