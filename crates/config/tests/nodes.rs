//! Nodes and their generic resources.

mod common;

use drover_config::Config;
use drover_model::GresSpec;

#[test]
fn hardware_is_derived_by_slurms_rules() {
    // CPUs, boards, sockets, cores per socket, threads per core.
    for (keys, expected) in [
        ("", [1, 1, 1, 1, 1]),
        ("CPUs=8", [8, 1, 8, 1, 1]),
        ("Procs=8 ThreadsPerCore=2", [8, 1, 4, 1, 2]),
        ("Sockets=2 CoresPerSocket=4 ThreadsPerCore=2", [16, 1, 2, 4, 2]),
        ("CPUs=8 CoresPerSocket=8 ThreadsPerCore=2", [8, 1, 1, 8, 2]),
        ("CPUs=7 Sockets=2 CoresPerSocket=4", [8, 1, 2, 4, 1]),
        ("CPUs=10 CoresPerSocket=4", [4, 1, 1, 4, 1]),
        ("Boards=2 SocketsPerBoard=2 CoresPerSocket=4", [16, 2, 4, 4, 1]),
        ("Boards=2 Sockets=4 CoresPerSocket=4", [16, 2, 4, 4, 1]),
        ("Boards=2 CoresPerSocket=4", [8, 2, 2, 4, 1]),
        ("Boards=2 Sockets=1", [1, 1, 1, 1, 1]),
        ("SocketsPerBoard=2 Sockets=4", [2, 1, 2, 1, 1]),
    ] {
        let n = Config::parse(&format!("NodeName=n {keys}")).expect(keys).nodes.remove(0);
        assert_eq!([n.cpus, n.boards, n.sockets, n.cores_per_socket, n.threads_per_core], expected, "{keys}");
    }
}

#[test]
fn defaults_add_up_and_apply_to_later_lines() {
    let text = "NodeName=a\nNodeName=DEFAULT CPUs=2\nNodeName=DEFAULT RealMemory=9\nNodeName=b\nNodeName=c CPUs=3";
    let nodes = Config::parse(text).expect("no mistakes").nodes;
    assert_eq!(nodes.iter().map(|node| (node.cpus, node.memory_mib)).collect::<Vec<_>>(), [(1, 1), (2, 9), (3, 9)]);
}

#[test]
fn addresses_pair_up_with_names() {
    for (keys, expected) in [
        ("", ["n2", "n2"]),
        ("NodeHostname=h[5-6]", ["h6", "h6"]),
        ("NodeHostname=one NodeAddr=10.0.0.[1-2]", ["one", "10.0.0.2"]),
        ("NodeAddr=::1 Port=[7001-7002]", ["n2", "::1"]),
    ] {
        let node = Config::parse(&format!("NodeName=n[1-2] {keys}")).expect(keys).nodes.remove(1);
        assert_eq!([node.hostname, node.address], expected, "{keys}");
    }
}

/// Such as `gpu:a:2[/dev/0 /dev/1]C`, with the first letter of each variable at the end.
fn sketch(gres: &GresSpec) -> String {
    let devices: Vec<String> = gres.devices.iter().map(|device| device.files.join("+")).collect();
    let variables: String = gres.visibility_variables.iter().map(|name| &name[..1]).collect();
    let mark = if gres.no_consume { "!" } else { "" };
    format!("{}:{}:{}{mark}[{}]{variables}", gres.name, gres.kind, gres.count, devices.join(" "))
}

#[test]
fn gres_conf_says_which_devices_a_node_has() {
    for (declared, described, expected) in [
        ("disk:2K,lustre:fast:no_consume:1G,nic,none:0", "", "disk::2048[] lustre:fast:1073741824![] nic::1[]"),
        ("gpu:2", "Name=gpu File=/d[0-3]", "gpu::2[/d0 /d1]CRZG"),
        ("gpu:2", "AutoDetect=nvml", "gpu::2[ ]C"),
        ("gpu:1", "AutoDetect=nvml\nNodeName=n AutoDetect=rsmi", "gpu::1[]R"),
        ("gpu:1", "NodeName=m Name=gpu File=/m\nNodeName=n Name=gpu File=/n Flags=no_gpu_env", "gpu::1[/n]"),
        ("gpu:2", "Name=gpu Type=a File=/a\nName=gpu Type=b File=/b", "gpu:a:1[/a]CRZG gpu:b:1[/b]CRZG"),
        ("gpu:1,gpu:a:1", "Name=gpu Type=a File=/a\nName=gpu File=/b", "gpu::1[/b]CRZG gpu:a:1[/a]CRZG"),
        ("gpu:mig:1", "Name=gpu Type=mig MultipleFiles=/a,/b Flags=amd_gpu_env,opencl_env", "gpu:mig:1[/a+/b]RG"),
        ("gpu:2", "Name=gpu Count=2 Flags=CountOnly", "gpu::2[]"),
        ("nic:2,shard:8", "Name=nic File=/i[0-1]\nName=shard Count=8 File=/d0", "nic::2[/i0 /i1] shard::8[]"),
    ] {
        let main = format!("NodeName=n Gres={declared}");
        let config =
            common::load(&[("slurm.conf", main.as_bytes()), ("gres.conf", described.as_bytes())]).expect(described);
        assert_eq!(config.nodes[0].gres.iter().map(sketch).collect::<Vec<_>>().join(" "), expected, "{described}");
    }
}
