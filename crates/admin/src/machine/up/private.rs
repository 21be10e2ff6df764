//! The configuration of a private cluster: this machine alone, on loopback.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result};
use drover_model::{GresSpec, Hardware};
use drover_sys::machine::short_hostname;
use drover_wire::ClusterDir;

use crate::machine::{daemons, layout};

/// Below the ports that the kernel gives to outgoing connections, so that the one chosen is still free next time.
const PORTS: Range<u16> = 30_000..32_768;

const CGROUP_CONF: &str = "\
# Each job is held to what it was given. `drover doctor` says what this machine cannot enforce.
ConstrainCores=yes
ConstrainRAMSpace=yes
ConstrainSwapSpace=yes
ConstrainDevices=yes
";

/// Returns the path of `slurm.conf`. One that is already there is kept.
pub fn write(dir: &ClusterDir) -> Result<PathBuf> {
    let file = layout::own_config_file(dir);
    if !file.exists() {
        let (hardware, node) = (drover_agent::detect_hardware(), node_name(short_hostname()));
        let site = slurm_conf(&node, &hardware, free_port()?);
        let beside = [("gres.conf", gres_conf(&node, &hardware.gres)), ("cgroup.conf", CGROUP_CONF.to_owned())];
        for (path, text) in
            beside.map(|(name, text)| (file.with_file_name(name), text)).into_iter().chain([(file.clone(), site)])
        {
            let draft = path.with_extension("new");
            let written = fs::write(&draft, text).and_then(|()| fs::rename(&draft, &path));
            written.with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    Ok(file)
}

fn node_name(host: String) -> String {
    let is_plain = host.starts_with(char::is_alphanumeric)
        && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    let is_reserved = [daemons::CONTROLLER, "default", "all"].iter().any(|word| host.eq_ignore_ascii_case(word));
    if is_plain && !is_reserved { host } else { "localhost".to_owned() }
}

fn free_port() -> Result<u16> {
    // Clusters that start together begin their search in different places.
    let skipped = std::process::id() as usize % PORTS.len();
    let mut ports = PORTS.cycle().skip(skipped).take(PORTS.len());
    let port = ports.find(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok());
    port.context("cannot listen on any port of 127.0.0.1; check that the loopback interface is up")
}

fn slurm_conf(node: &str, hardware: &Hardware, port: u16) -> String {
    let Hardware { cpus, sockets, cores_per_socket, threads_per_core, .. } = *hardware;
    // What the kernel reports drifts between boots, and a node with less than it declares takes no work.
    let memory = (hardware.memory_mib - hardware.memory_mib / 50).max(1);
    let memory_per_cpu = (memory / u64::from(cpus.max(1))).max(1);
    let devices: Vec<String> =
        hardware.gres.iter().map(|gres| format!("{}{}:{}", gres.name, kind(":", gres), gres.count)).collect();
    let (gres_types, gres) = match devices[..] {
        [] => ("", String::new()),
        _ => ("GresTypes=gpu\nAccountingStorageTRES=gres/gpu\n", format!(" Gres={}", devices.join(","))),
    };
    let edition = drover_model::Edition::default();
    format!(
        "\
# A private cluster of this machine alone. `drover up` wrote this file once, and it is now yours to edit.
#
# To add other machines:
#   1. Put an address that they can reach between the brackets of SlurmctldHost.
#   2. Add a NodeName line for each.
#   3. Run `drover down`, `drover up` and `drover invite`, and then the line that it prints on the new machine.
ClusterName=local
SlurmctldHost={node}(127.0.0.1)
SlurmctldPort={port}

SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU={memory_per_cpu}
MaxArraySize=1000001
MaxJobCount=2000000
ReturnToService=2
# The rules for job steps. `drover editions` lists the others.
Edition={edition}

ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup,task/affinity
JobAcctGatherType=jobacct_gather/cgroup
JobAcctGatherFrequency=5
{gres_types}
NodeName={node} NodeAddr=127.0.0.1 CPUs={cpus} Sockets={sockets} CoresPerSocket={cores_per_socket} \
ThreadsPerCore={threads_per_core} RealMemory={memory}{gres}
PartitionName=main Nodes=ALL Default=YES MaxTime=UNLIMITED
"
    )
}

fn gres_conf(node: &str, all: &[GresSpec]) -> String {
    let lines = all.iter().flat_map(|gres| {
        gres.devices.iter().map(move |device| {
            let key = if device.files.len() > 1 { "MultipleFiles" } else { "File" };
            let cores: Vec<String> = device.cores.iter().map(u32::to_string).collect();
            let cores = if cores.is_empty() { String::new() } else { format!(" Cores={}", cores.join(",")) };
            format!(
                "NodeName={node} Name={}{} {key}={}{cores}\n",
                gres.name,
                kind(" Type=", gres),
                device.files.join(",")
            )
        })
    });
    ["# The devices that `drover up` found on this machine.\n".to_owned()].into_iter().chain(lines).collect()
}

fn kind(prefix: &str, gres: &GresSpec) -> String {
    if gres.kind.is_empty() { String::new() } else { format!("{prefix}{}", gres.kind) }
}

#[cfg(test)]
mod tests {
    use drover_config::Config;
    use drover_model::GresDevice;

    use super::*;

    #[test]
    fn the_files_declare_the_hardware_that_was_found() {
        let device = |number| GresDevice { files: vec![format!("/dev/nvidia{number}")], cores: vec![4, 5] };
        let gpus = GresSpec {
            name: "gpu".into(),
            kind: "h100".into(),
            count: 2,
            devices: vec![device(0), device(3)],
            ..GresSpec::default()
        };
        let hardware = Hardware {
            cpus: 16,
            sockets: 2,
            cores_per_socket: 4,
            threads_per_core: 2,
            memory_mib: 50_000,
            gres: vec![gpus],
            ..Hardware::default()
        };
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("slurm.conf"), slurm_conf("box", &hardware, 30_000)).unwrap();
        fs::write(folder.path().join("gres.conf"), gres_conf("box", &hardware.gres)).unwrap();
        fs::write(folder.path().join("cgroup.conf"), CGROUP_CONF).unwrap();

        let config = Config::load(&folder.path().join("slurm.conf")).unwrap();
        let node = &config.nodes[0];
        assert_eq!((node.cpus, node.memory_mib, &node.gres[0].kind[..]), (16, 49_000, "h100"));
        assert_eq!(node.gres[0].devices, hardware.gres[0].devices);
        assert_eq!(config.selection.default_memory.unwrap().mib, 49_000 / 16);
        assert!(config.containment.limits_memory());
        assert!(crate::machine::up::warnings::unsupported_keys(&config).is_empty());
    }

    #[test]
    fn a_host_name_that_cannot_be_a_node_s_is_replaced() {
        for (host, node) in [("box-1", "box-1"), ("controller", "localhost"), ("a b", "localhost"), ("", "localhost")] {
            assert_eq!(node_name(host.to_owned()), node);
        }
    }
}
