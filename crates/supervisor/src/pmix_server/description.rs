//! What libpmix is told, under the keys of the PMIx standard.

use drover_pmi::World;
use drover_pmi::variables::SERVER_NAMESPACE;
use drover_sys::pmix::Attribute;
use drover_sys::pmix::Value::{Flag, Group, Number, Rank, Short, Text};

pub fn of_server(world: &World, folder: Option<&str>) -> Vec<Attribute> {
    let server = [
        ("pmix.srv.nspace", Text(SERVER_NAMESPACE.to_owned())),
        ("pmix.srv.rank", Rank(0)),
        // Not the machine's name, which several nodes may share.
        ("pmix.hname", Text(world.node_name().to_owned())),
        ("pmix.nodeid", Number(world.setup().node)),
    ];
    server.into_iter().chain(folder.map(|folder| ("pmix.srvr.tmpdir", Text(folder.to_owned())))).collect()
}

pub fn of_step(world: &World, folder: Option<&str>) -> Vec<Attribute> {
    let (setup, size) = (world.setup(), world.size());
    let mut ranks_of: Vec<Vec<u32>> = vec![Vec::new(); setup.nodes.len()];
    let mut processes = Vec::new();
    for (rank, node) in (0..).zip(world.places()) {
        let peers = &mut ranks_of[node as usize];
        let place = u16::try_from(peers.len()).unwrap_or(u16::MAX);
        peers.push(rank);
        let process = vec![
            ("pmix.rank", Rank(rank)),
            ("pmix.grank", Rank(rank)),
            ("pmix.apprank", Rank(rank)),
            ("pmix.appnum", Number(0)),
            ("pmix.lrank", Short(place)),
            ("pmix.nrank", Short(place)),
            ("pmix.nodeid", Number(node)),
            ("pmix.hname", Text(setup.nodes[node as usize].clone())),
        ];
        processes.push(("pmix.pdata", Group(process)));
    }
    let list = |ranks: &Vec<u32>| ranks.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
    let local = &ranks_of[setup.node as usize];
    let step = [
        ("pmix.jobid", Text(setup.name.clone())),
        ("pmix.univ.size", Number(size)),
        ("pmix.job.size", Number(size)),
        ("pmix.max.size", Number(size)),
        ("pmix.app.size", Number(size)),
        ("pmix.job.napps", Number(1)),
        ("pmix.appnum", Number(0)),
        ("pmix.aldr", Rank(0)),
        ("pmix.offset", Rank(0)),
        ("pmix.spawned", Flag(false)),
        ("pmix.num.nodes", Number(setup.nodes.len() as u32)),
        ("pmix.nmap", Text(setup.nodes.join(","))),
        ("pmix.pmap", Text(ranks_of.iter().map(list).collect::<Vec<_>>().join(";"))),
        ("pmix.local.size", Number(local.len() as u32)),
        ("pmix.node.size", Number(local.len() as u32)),
        ("pmix.lpeers", Text(list(local))),
        ("pmix.lldr", Rank(local.first().copied().unwrap_or(0))),
    ];
    let folders = folder.into_iter().flat_map(|folder| {
        [
            ("pmix.tmpdir", Text(folder.to_owned())),
            ("pmix.nsdir", Text(format!("{folder}/ranks"))),
            ("pmix.tdir.rmclean", Flag(true)),
        ]
    });
    step.into_iter().chain(folders).chain(processes).collect()
}
