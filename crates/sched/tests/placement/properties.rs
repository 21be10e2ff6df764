//! Promises that hold for any cluster and any history of jobs.

use std::collections::BTreeSet;

use drover_model::{Allocation, Granularity, GresScope, GresSpec, MemoryScope, NodeSpec, Resources, Sharing};
use drover_sched::{Inventory, NodeSet};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::cluster::{Site, gpus, lab, memory, request};

/// `#` is a small number, and `$` an amount of memory.
const OPTIONS: &str = "-N# -N1-# -n# -n# -n1# -c# --ntasks-per-node=# --ntasks-per-socket=# --ntasks-per-core=# \
    --ntasks-per-gpu=# --cpus-per-gpu=# --mincpus=# --total-cpus=# --sockets-per-node=# --threads-per-core=# --mem=$ \
    --mem-per-cpu=$ --mem-per-gpu=$ --gres=gpu:# --gres=gpu:t4:# --gres=scratch:# -G# -G# --gpus-per-task=# \
    --gpus-per-socket=# -Cintel -C[intel|amd] -Camd*# --prefer=amd -wn# -xn# -mplane=# -mblock:block,Pack -marbitrary \
    --exclusive --exclusive=user -O --contiguous --spread-job --use-min-nodes --uid=#";
pub const SMALL: &[u64] = &[1, 1, 2, 2, 3, 4];
pub const EXTREME: &[u64] = &[0, 1, 2, 65535, 65536, u32::MAX as u64, u64::MAX];

pub fn job(numbers: &'static [u64]) -> impl Strategy<Value = String> {
    let word = (select(OPTIONS.split_whitespace().collect::<Vec<_>>()), select(numbers)).prop_map(|(word, number)| {
        word.replace('#', &number.to_string()).replace('$', &number.saturating_sub(1).saturating_mul(700).to_string())
    });
    vec(word, 0..5).prop_map(|words| words.join(" "))
}

fn node() -> impl Strategy<Value = NodeSpec> {
    (1..3u32, 1..5u32, 1..3u32, 1..5u64, 0..3u32, 0..4usize, select(&["intel", "amd"])).prop_map(
        |(sockets, cores_per_socket, threads_per_core, gigabytes, weight, devices, feature)| NodeSpec {
            cpus: sockets * cores_per_socket * threads_per_core,
            sockets,
            cores_per_socket,
            threads_per_core,
            memory_mib: gigabytes * 2000,
            weight,
            features: vec![feature.into()],
            gres: vec![
                gpus("t4", &[&[0][..], &[], &[3]][..devices]),
                gpus("a100", &[&[1][..]][..devices % 2]),
                GresSpec { name: "scratch".into(), count: 5, ..GresSpec::default() },
            ],
            ..NodeSpec::default()
        },
    )
}

pub fn site() -> impl Strategy<Value = Site> {
    let granularity = select(&[Granularity::Cpu, Granularity::Core, Granularity::Core, Granularity::Socket]);
    (vec(node(), 1..7), granularity, any::<bool>(), 0..12).prop_map(|(nodes, granularity, least_loaded, limit)| {
        lab().with(|site| {
            site.nodes =
                nodes.into_iter().zip(1..).map(|(node, n)| NodeSpec { name: format!("n{n}"), ..node }).collect();
            site.partition.nodes = site.nodes.iter().map(|node| node.name.clone()).collect();
            (site.selection.granularity, site.selection.least_loaded) = (granularity, least_loaded);
            match limit {
                0 => site.partition.max_nodes = Some(2),
                1 => site.partition.max_cpus_per_node = Some(4),
                2 => site.partition.max_memory = memory(500, MemoryScope::Cpu),
                3 => site.partition.max_memory = memory(1500, MemoryScope::Node),
                _ => {}
            }
        })
    })
}

fn assert_meets(request: &Resources, allocation: &Allocation) {
    let shares = &allocation.shares;
    let at_least = |number: Option<u32>| u64::from(number.unwrap_or(1).max(1));
    let tasks: u64 = shares.iter().map(|share| u64::from(share.tasks)).sum();

    assert!(request.tasks.is_none_or(|asked| asked == 0 || tasks == asked.into()), "tasks");
    assert!(shares.len() as u64 >= at_least(request.min_nodes).min(tasks), "too few nodes");
    assert!(request.max_nodes.is_none_or(|most| most == 0 || shares.len() <= most as usize), "too many nodes");
    for share in shares {
        let (cpus, tasks) = (share.cpus.len() as u64, u64::from(share.tasks));
        assert!(
            tasks > 0 && request.tasks_per_node.is_none_or(|most| most == 0 || tasks <= most.into())
                || request.tasks_per_gpu.is_some()
        );
        assert!(cpus >= at_least(request.cpus_per_task) * if request.overcommit { 1 } else { tasks }, "CPUs of tasks");
        assert!(cpus >= at_least(request.min_cpus_per_node), "CPUs of a node");
        assert!(share.node != request.excluded_nodes);
        assert_eq!(share.exclusive, request.sharing() == Sharing::Exclusive);
        assert!(request.memory.is_none_or(|it| it.scope() == MemoryScope::Cpu || share.memory_mib >= it.mib), "memory");
    }
    assert!(request.required_nodes.is_empty() || shares.iter().any(|share| share.node == request.required_nodes));
    // Of several requests for one resource, the last is sure to stand.
    let Some(gres) = request.gres.last() else { return };
    let mut total = 0;
    for share in shares {
        let matching =
            share.gres.iter().filter(|it| it.name == gres.name && (gres.kind.is_empty() || it.kind == gres.kind));
        let held: u64 = matching.map(|it| it.count).sum();
        total += held;
        match gres.scope() {
            GresScope::Node | GresScope::Socket => assert!(held >= gres.count, "per node"),
            GresScope::Task => assert!(held >= gres.count * u64::from(share.tasks), "per task"),
            GresScope::Job => {}
        }
    }
    assert!(total >= gres.count, "per job");
}

fn assert_nothing_is_given_twice(site: &Site, inventory: &Inventory, running: &[(Allocation, u32)]) {
    for (index, node) in site.nodes.iter().enumerate() {
        let here = running.iter().flat_map(|(job, uid)| job.shares.iter().map(move |share| (share, *uid)));
        let here: Vec<_> = here.filter(|(share, _)| share.node == node.name).collect();
        let (mut cores, mut devices, mut cpus, mut memory, mut scratch) = (BTreeSet::new(), BTreeSet::new(), 0, 0, 0);
        for (share, uid) in &here {
            assert!(share.cpus.is_sorted_by(|a, b| a < b) && share.cpus.iter().all(|cpu| *cpu < node.cpus));
            let own: BTreeSet<u32> = share.cpus.iter().map(|cpu| cpu / node.threads_per_core).collect();
            assert!(own.into_iter().all(|core| cores.insert(core)), "a core");
            assert!(share.gres.iter().flat_map(|gres| &gres.devices).all(|device| devices.insert(device)), "a device");
            assert!(!share.exclusive || here.len() == 1, "an exclusive node");
            assert!(!share.exclusive_to_user || here.iter().all(|(_, other)| other == uid), "a user's node");
            cpus += share.cpus.len() as u32;
            memory += share.memory_mib;
            scratch += share.gres.iter().filter(|gres| gres.name == "scratch").map(|gres| gres.count).sum::<u64>();
        }
        assert!(memory <= node.memory_mib && scratch <= 5 && cpus <= site.partition.max_cpus_per_node.unwrap_or(cpus));
        let (used_cpus, used_memory, used_gres) = inventory.in_use(index);
        let used_gres: u64 = used_gres.iter().map(|gres| gres.count).sum();
        assert_eq!((used_cpus, used_memory, used_gres), (cpus, memory, scratch + devices.len() as u64));
    }
}

/// Starts each job that fits, and after some of them ends one that runs.
fn play(site: &Site, history: &[(String, usize)]) {
    let (empty, mut cluster, nowhere) = (site.up().inventory, site.up(), NodeSet::default());
    let (mut running, mut demands) = (Vec::new(), Vec::new());
    for (options, to_end) in history {
        let Ok(demand) = cluster.demand(options) else { continue };
        assert_eq!(empty.place(&demand, &nowhere).is_some(), demand.over_limit().is_none(), "{options}");
        if let Some(allocation) = cluster.start(options) {
            let (resources, uid) = request(options);
            assert_meets(&resources, &allocation);
            let is_candidate = |name| empty.index(name).is_some_and(|node| demand.candidates().contains(node));
            assert!(allocation.shares.iter().all(|share| is_candidate(&share.node)));
            running.push((allocation, uid));
        }
        if *to_end < running.len() {
            let (allocation, uid) = running.swap_remove(*to_end);
            cluster.inventory.release(&allocation, uid);
        }
        assert_nothing_is_given_twice(site, &cluster.inventory, &running);
        demands.push(demand);
    }
    running.drain(..).for_each(|(allocation, uid)| cluster.inventory.release(&allocation, uid));
    for demand in &demands {
        assert_eq!(cluster.inventory.place(demand, &nowhere), empty.place(demand, &nowhere), "release undoes claim");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_history_keeps_the_promises(site in site(), history in vec((job(SMALL), 0..12usize), 1..40)) {
        play(&site, &history);
    }

    #[test]
    fn extreme_numbers_keep_them_too(site in site(), history in vec((job(EXTREME), 0..3usize), 1..40)) {
        play(&site, &history);
    }

    /// Naming each node in turn bypasses the index of vacancies.
    #[test]
    fn a_small_job_waits_only_if_no_node_has_room(site in site(), history in vec(job(SMALL), 0..12), last in job(SMALL)) {
        let mut cluster = site.up();
        history.iter().for_each(|options| drop(cluster.start(options)));
        prop_assume!(request(&last).0.required_nodes.is_empty());
        let fits = |options: &str| {
            let demand = cluster.demand(&format!("{last} -N1 {options}"));
            demand.is_ok_and(|demand| cluster.inventory.place(&demand, &NodeSet::default()).is_some())
        };
        prop_assert_eq!(fits("-mblock"), site.nodes.iter().any(|node| fits(&format!("-mblock -w{}", node.name))));
    }
}
