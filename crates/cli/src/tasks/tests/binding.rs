use drover_model::variables::list;
use drover_model::{GresRequest, GresScope};

use super::*;
use crate::tasks::{CpuBind, MemBind, TresBind};

fn one_node(tasks: u32, gpus: &[u32]) -> GrantedPart {
    part(7, &[("n1", &(0..tasks).collect::<Vec<_>>())], gpus)
}

#[test]
fn cpus() {
    for (why, tasks, each, bind, distribution, hint, expected) in [
        ("nothing matches, so nothing is bound", 3, 1, "", "", "", "  "),
        ("a task for each socket", 2, 1, "", "", "", "0,1,2,3 4,5,6,7"),
        ("for each core", 4, 1, "", "", "", "0,1 4,5 2,3 6,7"),
        ("for each thread", 4, 2, "", "", "", "0,1 4,5 2,3 6,7"),
        ("unless told not to", 2, 1, "none", "", "", " "),
        ("cores", 3, 1, "v,cores", "", "", "0,1 4,5 2,3"),
        ("threads", 3, 1, "threads", "", "", "0 4 1"),
        ("one socket after another", 3, 1, "threads", "block:block", "", "0 1 2"),
        ("cores in turn", 3, 1, "threads", "block:block:cyclic", "", "0 2 1"),
        ("a task across sockets", 2, 2, "threads", "block:fcyclic", "", "0,4 1,5"),
        ("a task wider than a socket", 1, 5, "threads", "", "", "0,1,2,3,4"),
        ("more tasks than CPUs", 3, 4, "threads", "", "", "0,1,2,3 4,5,6,7 0,1,2,3"),
        ("one thread of each core", 2, 2, "", "", "nomultithread", "0,2 4,6"),
        ("by rank", 3, 1, "rank", "", "", "0 1 2"),
        ("a map, repeated and reused", 4, 1, "map_cpu:1*2,0x7", "", "", "1 1 7 1"),
        ("masks", 2, 1, "mask_cpu:0x3,f0,verbose", "", "", "0,1 4,5,6,7"),
        ("domains", 2, 1, "map_ldom:1,0", "", "", "4,5,6,7 0,1,2,3"),
    ] {
        let mut part = one_node(tasks, &[]);
        part.layout.get_or_insert_default().cpus_per_task = Some(each);
        let mut choices = Choices { cpu_bind: bind.parse().expect(why), hint: hint.into(), ..Choices::default() };
        shape(&mut choices).distribution = distribution.into();
        assert_eq!(each_task(&planned(part, choices), |_, task| list(&task.cpus)), expected, "{why}");
    }
}

#[test]
fn gpus() {
    for (why, tasks, gpus, bind, expected, warns) in [
        ("those for each task, close to its CPUs", 2, &[0, 1, 2, 3][..], "verbose", "2 0", false),
        ("unless told not to", 2, &[0, 1], "none", "0,1 0,1", false),
        ("all that are close", 2, &[0, 1, 2, 3], "closest", "2,3 0,1", false),
        ("or all, if none is", 2, &[0, 1], "closest", "0,1 0,1", false),
        ("two tasks on each", 3, &[0, 1], "single:2", "0 0 1", false),
        ("too few", 3, &[0, 1], "per_task:1", "0 1 0", true),
        ("a map of the node's numbers", 3, &[2, 3], "map_gpu:3,2", "3 2 3", false),
        ("or of the step's", 2, &[2, 3], "mask_gpu:0x2,0x3", "3 2,3", false),
        ("or of neither", 1, &[2, 3], "map_gpu:9", "2", true),
    ] {
        let mut choices = Choices { tres_bind: format!("gres/gpu:{bind}").parse().expect(why), ..Choices::default() };
        let each =
            GresRequest { name: "gpu".into(), count: 1, scope: GresScope::Task.into(), ..GresRequest::default() };
        shape(&mut choices).gres.push(each);
        let plan = planned(one_node(tasks, gpus), choices);
        assert_eq!(variable(&plan, "CUDA_VISIBLE_DEVICES"), expected, "{why}");
        assert_eq!(plan.notes.iter().any(|note| note.contains("warning")), warns, "{why}");
    }
}

#[test]
fn the_options_are_described_in_variables() {
    let (cpu_bind, mem_bind) = ("v,map_cpu:0,1".parse().expect("valid"), "p,map_mem:0".parse().expect("valid"));
    let plan = planned(one_node(1, &[]), Choices { cpu_bind, mem_bind, ..Choices::default() });
    let names = ["SLURM_CPU_BIND", "SLURM_CPU_BIND_TYPE", "SLURM_MEM_BIND", "SLURM_MEM_BIND_LIST"];
    assert_eq!(names.map(|it| variable(&plan, it)), ["verbose,map_cpu:0,1", "map_cpu:", "quiet,prefer,map_mem:0", "0"]);
}

#[test]
fn nonsense_is_refused() {
    for text in ["x", "map_cpu", "map_cpu:", "map_cpu:-1", "map_cpu:1*0", "map_cpu:99999", "mask_cpu:0", "mask_cpu:é"]
    {
        assert!(text.parse::<CpuBind>().is_err(), "{text}");
    }
    assert!("map_mem:z".parse::<MemBind>().is_err());
    for text in ["closest", "gres/gpu:near", "gres/gpu:single", "gres/gpu:per_task:0"] {
        assert!(text.parse::<TresBind>().is_err(), "{text}");
    }
    let choices = Choices { cpu_bind: "map_ldom:2".parse().expect("valid"), ..Choices::default() };
    assert!(plan(&step(vec![one_node(1, &[])]), &[choices]).is_err());
}
