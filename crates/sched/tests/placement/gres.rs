//! GPUs and other generic resources.

use drover_model::{GresShare, GresSpec, NodeShare};

use crate::cluster::{cpu_ids, cpus_and_memory, cpus_and_tasks, gpus, lab, list};

fn held(share: &NodeShare) -> String {
    let word = |gres: &GresShare| match &gres.devices[..] {
        [] => format!("{}={}", gres.name, gres.count),
        devices => format!("{}({})", gres.kind, list(devices)),
    };
    share.gres.iter().map(word).collect::<Vec<_>>().join("+")
}

#[test]
fn scopes() {
    lab().check(
        held,
        &[
            ("per node", "-N2 --gres=gpu:2", "n3:a100(0,1) n4:a100(0,1)"),
            ("two jobs get different devices", "--gres=gpu:1; --gres=gpu:a100:1", "n3:a100(1)"),
            ("and a fifth waits", "-G4; --gres=gpu:1", "waits"),
            ("none is no need", "--gres=gpu:0", "n1:"),
            ("a total takes the nodes it must", "-G3", "n3:a100(0,1) n4:a100(0)"),
            ("with one at least on each", "-G2 -N2", "n3:a100(0) n4:a100(0)"),
            ("so it cannot be too thin", "-G1 -N2", "refused InvalidGres"),
            ("per task", "-n3 --gpus-per-task=1", "n3:a100(0,1) n4:a100(0)"),
            ("a total and a count per node give the nodes", "-G2 --gres=gpu:1", "n3:a100(0) n4:a100(0)"),
            ("if they divide", "-G3 --gres=gpu:2", "refused InvalidGres"),
            ("per socket needs sockets", "--gpus-per-socket=1", "refused InvalidGres"),
            ("a whole node has them all", "--exclusive --gres=gpu:1", "n3:a100(0,1)"),
            ("typed and untyped do not mix", "--gres=gpu:1 --gres=gpu:a100:1", "refused InvalidGres"),
            ("a known name that no node has", "--gres=mps:1", "refused NodeConfiguration"),
        ],
    );
}

#[test]
fn what_is_tied_to_gpus() {
    lab().check(
        cpus_and_tasks,
        &[
            ("CPUs", "-G3 --cpus-per-gpu=2", "n3:4/4 n4:2/2"),
            ("tasks, from a total", "-G3 --ntasks-per-gpu=2", "n3:4/4 n4:2/2"),
            ("tasks, from a count per node", "--gres=gpu:2 --ntasks-per-gpu=2", "n3:4/4"),
            ("GPUs, from the tasks", "-n6 --ntasks-per-gpu=2", "n3:4/4 n4:2/2"),
            ("tasks, from GPUs per task", "-G4 --gpus-per-task=1", "n3:2/2 n4:2/2"),
            ("on whole nodes too", "--exclusive -n3 --gpus-per-task=1", "n3:8/2 n4:8/1"),
            ("nothing, without GPUs", "--mem-per-gpu=1000", "refused InvalidGres"),
        ],
    );
    let defaults = lab().with(|site| {
        (site.partition.default_cpus_per_gpu, site.selection.default_memory_per_gpu) = (Some(3), Some(2000));
    });
    defaults.check(
        cpus_and_memory,
        &[
            ("defaults apply", "-G1", "n3:3/2000M"),
            ("unless the job says otherwise", "-G2 -c1 --mem-per-gpu=10", "n3:1/20M"),
            ("to all the GPUs of a whole node", "-G1 --exclusive", "n3:8/4000M"),
            ("and only to GPU jobs", "", "n1:1/100M"),
        ],
    );
}

#[test]
fn types_and_sockets() {
    let (left, right): (&[u32], &[u32]) = (&[0, 1, 2, 3], &[4, 5, 6, 7]);
    let site = lab().with(|site| site.nodes[0].gres = vec![gpus("t4", &[left, left]), gpus("v100", &[right, right])]);
    site.check(
        held,
        &[
            ("indexes run on across types", "--gres=gpu:v100:1", "n1:v100(2)"),
            ("any type takes several", "--gres=gpu:3", "n1:t4(0,1)+v100(2)"),
            ("two types at once", "-Gt4:1 -Gv100:2", "n1:t4(0)+v100(2,3)"),
            ("per socket takes from each", "--gpus-per-socket=1 --sockets-per-node=2", "n1:t4(0)+v100(2)"),
            ("a device with free cores beside it", "-c4; --gres=gpu:1", "n1:v100(2)"),
        ],
    );
    site.check(
        cpu_ids,
        &[
            ("cores beside the device", "--gres=gpu:v100:1 -n2", "n1:4,5"),
            ("and others when those run out", "--gres=gpu:v100:1 -c5", "n1:0,4,5,6,7"),
        ],
    );
}

#[test]
fn counted_resources() {
    let counted =
        |name: &str, no_consume| GresSpec { name: name.into(), count: 1 << 40, no_consume, ..GresSpec::default() };
    lab().with(|site| site.nodes[1].gres = vec![counted("scratch", false), counted("bandwidth", true)]).check(
        held,
        &[
            ("have no devices", "--gres=scratch:5", "n2:scratch=5"),
            ("run out", "--gres=scratch:1099511627776; --gres=scratch:1", "waits"),
            ("unless they are not consumed", "--gres=bandwidth:1099511627776; --gres=bandwidth:1", "n2:bandwidth=1"),
        ],
    );
}
