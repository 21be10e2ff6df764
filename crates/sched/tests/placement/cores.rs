//! Threads, cores, sockets and memory within a node.

use drover_model::Granularity;

use crate::cluster::{Site, cpu_ids, cpus_and_memory, cpus_and_tasks, lab};

fn threaded() -> Site {
    lab().with_nodes(|node| (node.threads_per_core, node.cpus) = (2, 16))
}

#[test]
fn which_cores() {
    lab().check(
        cpu_ids,
        &[
            ("small tasks go to the sockets in turn", "-n4", "n1:0,1,4,5"),
            ("unless told otherwise", "-n4 -mblock:block", "n1:0,1,2,3"),
            ("wide tasks keep to one socket", "-n2 -c2", "n1:0,1,2,3"),
            ("one that has room for them", "-c2; -c3", "n1:4,5,6"),
            ("tasks per socket is a ceiling", "-n2 -c2 --ntasks-per-socket=1", "n1:0,1,4,5"),
            ("that spills onto another node", "-n3 --ntasks-per-socket=1", "n1:0,4 n2:0"),
            ("topology only filters", "--sockets-per-node=2 --cores-per-socket=2", "n1:0"),
        ],
    );
}

#[test]
fn whole_cores_of_two_threads() {
    threaded().check(
        cpus_and_memory,
        &[
            ("one task gets a core, and pays for both threads", "", "n1:2/200M"),
            ("tasks share cores", "-n2 -c3", "n1:6/600M"),
            ("unless each is to have its own", "-n2 -c3 --ntasks-per-core=1", "n1:8/800M"),
            ("idle threads are held but cost no memory", "-n3 --threads-per-core=1", "n1:6/300M"),
            ("on a whole node too", "--exclusive --threads-per-core=1", "n1:16/800M"),
            ("they halve what a node offers", "-c9 --threads-per-core=1", "refused NodeConfiguration"),
            ("the second thread's memory must fit", "--mem-per-cpu=9000", "refused NodeConfiguration"),
        ],
    );
    let site = threaded().with(|site| site.selection.one_task_per_core = true);
    site.check(cpus_and_tasks, &[("the site gives each task a core", "-n3", "n1:6/3")]);
    let site = threaded().with_nodes(|node| node.cpus = 8);
    site.check(cpus_and_memory, &[("CPUs= may count cores", "-n3", "n1:3/300M")]);
}

#[test]
fn other_granularities() {
    threaded().with(|site| site.selection.granularity = Granularity::Cpu).check(
        cpu_ids,
        &[
            ("a job holds only the threads it asks for", "-n3", "n1:0,1,2"),
            ("but no core has two jobs", "-n1; -n1", "n1:2"),
            ("a task to a core", "-n3 --ntasks-per-core=1", "n1:0,2,4"),
        ],
    );
    lab().with(|site| site.selection.granularity = Granularity::Socket).check(
        cpu_ids,
        &[
            ("a whole socket", "", "n1:0,1,2,3"),
            ("and then the other", "-n1; -n1", "n1:4,5,6,7"),
            ("a socket for each task", "-n2 --ntasks-per-socket=1", "n1:0,1,2,3,4,5,6,7"),
        ],
    );
    let linear = lab().with(|site| site.selection.granularity = Granularity::Node);
    linear.check(cpus_and_memory, &[("whole nodes", "-n1; -n1", "n2:8/800M")]);
}

#[test]
fn memory() {
    lab().check(
        cpus_and_memory,
        &[
            ("0 is all of it", "--mem=0", "n1:1/16000M"),
            ("so nothing else fits", "--mem=0; -wn1", "waits"),
            ("it limits the tasks of a node", "-n3 --mem-per-cpu=8000", "n1:2/16000M n2:1/8000M"),
            ("a fuller node without it is passed over", "-n4 --mem=15000; -wn2; --mem=2000", "n2:1/2000M"),
            ("a whole node pays for every CPU", "--exclusive --mem-per-cpu=4000", "refused NodeConfiguration"),
        ],
    );
    let site = lab().with_nodes(|node| node.reserved_memory_mib = 1000);
    site.check(cpus_and_memory, &[("MemSpecLimit is kept back", "--mem=0", "n1:1/15000M")]);
    let site = lab().with(|site| site.selection.default_memory = None);
    site.check(cpus_and_memory, &[("with no default, a job has it all", "-n1; -n1", "n2:1/16000M")]);
    lab().with(|site| site.selection.memory_is_consumable = false).check(
        cpus_and_memory,
        &[
            ("when it is not consumable, jobs share it", "--mem=16000; --mem=16000", "n1:1/16000M"),
            ("but a node must still have it", "--mem=16001", "refused NodeConfiguration"),
        ],
    );
}
