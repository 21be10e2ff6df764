use drover_model::Granularity;
use drover_sched::step::Fit;

use super::{check, cpu_ids, devices, last, size};
use crate::cluster::{gpus, lab};

#[test]
fn cpus() {
    let rows = [
        ("all the job's on its node", "-N2 --ntasks-per-node=4; -n1", "n1:4/400M"),
        ("or those asked for", "-n4; -n1 --exact", "n1:1/100M"),
        ("as with --exclusive", "-n4; -n2 --exclusive", "n1:2/200M"),
        ("and -c", "-n4; -n1 -c3 --whole", "n1:3/300M"),
        ("even if inherited", "--exclusive -n1 -c3; env", "n1:3/300M"),
        ("a whole step keeps out another", "-n4; -n1; -n1 --exact", "waits for 0"),
        ("and needs them all", "-n4; -n1 --exact; -n1 --exact; -n1", "waits for 0,1"),
        ("exact steps until they run out", "-n4; -n1 --exact; -n1 -c2; -n1 --exact", "n1:1/100M"),
        ("and then wait", "-n4; -n1 --exact; -n1 -c2; -n2 --exact", "waits for 0,1"),
        ("only for steps on its nodes", "-N2; -wn1; -wn2; -wn2", "waits for 1"),
        ("overlapping needs nothing", "-n4; -n1; -n1 --overlap", "n1:4/400M"),
        ("and holds nothing", "-n4; -n1 --overlap; -n1", "n1:4/400M"),
        ("nor does a launcher", "-n4 -c2; env --external-launcher; env", "n1:8/800M"),
        ("overcommitted steps wait too", "-n4; -n1; -n9 -O", "waits for 0"),
    ];
    check(&lab(), size, &rows);
}

#[test]
fn memory() {
    let rows = [
        ("all of --mem", "-n4 --mem=4000; env -n1 --exact", "n1:1/4000M"),
        ("so the next waits", "-n4 --mem=4000; env -n1 --exact; env -n1 --exact", "waits for 0"),
        ("parts that fit", "-n4 --mem=4000; -n1 --exact --mem=3000; -n1 --exact --mem=1000", "n1:1/1000M"),
        ("parts that do not", "-n4 --mem=4000; -n1 --exact --mem=3000; -n1 --exact --mem=1001", "waits for 0"),
        ("--mem=0 holds none", "-n4 --mem=4000; -n1 --exact --mem=0; -n1 --exact --mem=4000", "n1:1/4000M"),
        ("and needs none", "-n4 --mem=4000; -n1 --exact; -n1 --exact --mem=0", "n1:1/4000M"),
        ("its CPUs' part", "-n4 --mem-per-cpu=1000; env -n1 --exact", "n1:1/1000M"),
        ("its GPUs' part", "-G2 --mem-per-gpu=1000; --gres=gpu:1", "n3:1/1000M"),
        ("more than the job has", "--mem=1000; --mem=2000", "refused InvalidMemory"),
        ("for each CPU", "-n4 --mem=1000; -n2 --exact --mem-per-cpu=501", "refused InvalidMemory"),
    ];
    check(&lab(), size, &rows);
    let uncounted = lab().with(|site| site.selection.memory_is_consumable = false);
    check(&uncounted, cpu_ids, &[("not given out", "-n2 --mem=9; -n1 --exact; -n1 --exact", "n1:4")]);
}

#[test]
fn generic_resources() {
    let rows = [
        ("the job's by default", "--gres=gpu:2; -n1", "n3:0,1"),
        ("or none", "--gres=gpu:2; --gres=none", "n3:"),
        ("but not those that came with the node", "--exclusive -wn3; -n1", "n3:"),
        ("unless it asks", "--exclusive -wn3; --gres=gpu:1", "n3:0"),
        ("two steps get different ones", "-n2 --gres=gpu:2; --exact --gres=gpu:1; --exact --gres=gpu:1", "n3:1"),
        ("even if they overlap", "-n2 --gres=gpu:2; --exact --gres=gpu:1; --overlap --gres=gpu:1", "n3:1"),
        ("and wait for them", "-n2 --gres=gpu:2; --exact; --exact", "waits for 0"),
        ("for each task", "-n2 --gpus-per-task=1; env -n1 --exact", "n3:0"),
        ("a total over its nodes", "-N2 -G4; -G3", "n3:0,1 n4:0"),
        ("fewer than its nodes", "-N2 -G4; -N2 -G1", "refused InvalidGres"),
        ("the job's total on fewer nodes", "-N2 -G4; -N1", "n3:0,1"),
        ("on the node that has them", "-N2 -wn1,n3 --exclusive; -N1 --gres=gpu:2", "n3:0,1"),
        ("more than the job has", "--gres=gpu:1; --gres=gpu:2", "refused InvalidGres"),
        ("another type", "--gres=gpu:1; --gres=gpu:h100:1", "refused InvalidGres"),
    ];
    check(&lab(), devices, &rows);
}

#[test]
fn which_cpus() {
    let rows = [
        ("tasks take turns over the sockets", "--exclusive; -n2 --exact", "n1:0,4"),
        ("each on one", "--exclusive; -n2 -c3", "n1:0,1,2,4,5,6"),
        ("or fill one", "--exclusive; -n2 --exact -mblock:block", "n1:0,1"),
        ("a socket with room goes first", "--exclusive; -n1 -c3; -n1 -c2", "n1:4,5"),
    ];
    check(&lab(), cpu_ids, &rows);
    let near = lab().with_nodes(|node| node.gres = vec![gpus("a100", &[&[4, 5, 6, 7], &[0, 1, 2, 3]])]);
    let rows = [
        ("close to its GPU", "--exclusive; -n2 --exact --gres=gpu:1", "n1:4,5"),
        ("so many for each GPU", "--exclusive; --gres=gpu:1 --cpus-per-gpu=3", "n1:4,5,6"),
    ];
    check(&near, cpu_ids, &rows);
    let threads = lab().with_nodes(|node| (node.cpus, node.threads_per_core) = (16, 2));
    let rows = [
        ("whole cores", "--exclusive; -n1 --exact", "n1:0,1"),
        ("both threads count", "--exclusive; -n1 -c2", "n1:0,1"),
        ("unless one is wanted", "--exclusive; -n1 -c2 --threads-per-core=1", "n1:0,1,2,3"),
        ("or the job wanted one", "-n2 --threads-per-core=1; -n3", "refused InvalidCpuCount"),
        ("a core for each task", "--exclusive; -n2 --exact --ntasks-per-core=1", "n1:0,1,8,9"),
    ];
    check(&threads, cpu_ids, &rows);
    let by_thread = threads.with(|site| site.selection.granularity = Granularity::Cpu);
    check(&by_thread, cpu_ids, &[("single threads under CR_CPU", "--exclusive; -n1 --exact", "n1:0")]);
}

#[test]
fn a_wait_names_the_steps_and_the_remedy() {
    for (row, expected) in [
        (
            "-n4; -n1; -n1",
            "step 0 holds the CPUs that it needs on n1; --overlap would let it start now, \
             and --exact on every step would divide the job among them",
        ),
        (
            "-n4; --exact; --exact; -n1",
            "steps 0 and 1 hold the CPUs that it needs on n1; --exact would let it start now",
        ),
        (
            "-n4 --mem=9; --exact; --exact",
            "step 0 holds the memory that it needs on n1; --overlap would let it start now, \
             and --mem on every step would divide the job among them",
        ),
        ("-n2 -G1; --exact; --exact -G1", "step 0 holds the gpu that it needs on n3; --overlap would let it start now"),
    ] {
        let Ok(Fit::Wait { explanation, .. }) = last(&lab(), "26.05", row) else { panic!("`{row}` does not wait") };
        assert_eq!(explanation, expected);
    }
}
