//! What a task finds in its environment.

use crate::world::World;

/// The name under which a PMIx server knows itself.
pub const SERVER_NAMESPACE: &str = "drover-server";
/// How the name of a PMIx server's folder starts.
pub const FOLDER_PREFIX: &str = "/dev/shm/drover-pmix.";
/// Open MPI names its shared memory after the machine and the local rank, which clash if nodes share a machine.
const MEMORY_FOLDERS: [&str; 4] = [
    "OMPI_MCA_btl_vader_backing_directory",
    "OMPI_MCA_btl_sm_backing_directory",
    "OMPI_MCA_osc_sm_backing_directory",
    "OMPI_MCA_osc_rdma_backing_directory",
];
/// Each generation of client looks for its own.
const URI_SUFFIXES: [&str; 5] = ["2", "21", "3", "4", "41"];

/// Whether a variable tells a process of its own rank, and would mislead the tasks of another step or job.
pub fn belongs_to_a_rank(name: &[u8], value: &[u8]) -> bool {
    const NAMES: &str = "PMI_FD PMI_PORT PMI_ID PMI_RANK PMI_SIZE PMI_JOBID PMIX_NAMESPACE PMIX_RANK PMIX_HOSTNAME \
                         PMIX_SECURITY_MODE PMIX_GDS_MODULE PMIX_BFROP_BUFFER_TYPE";
    if name.starts_with(b"PMI") {
        name.starts_with(b"PMIX_SERVER_URI") || NAMES.split(' ').any(|known| known.as_bytes() == name)
    } else {
        value.starts_with(FOLDER_PREFIX.as_bytes()) && MEMORY_FOLDERS.iter().any(|known| known.as_bytes() == name)
    }
}

/// PMI-1 and PMI-2 on an inherited socket.
pub fn for_descriptor(world: &World, rank: u32, descriptor: i32) -> Vec<String> {
    vec![
        format!("PMI_FD={descriptor}"),
        format!("PMI_RANK={rank}"),
        format!("PMI_SIZE={}", world.size()),
        format!("PMI_JOBID={}", world.setup().name),
    ]
}

/// PMI-1 and PMI-2 on a port. This outlasts wrappers that close descriptors, and leaves out `PMI_RANK` and `PMI_SIZE`,
/// which some programs without MPI take as an order to run distributed.
pub fn for_port(rank: u32, port: u16) -> Vec<String> {
    vec![format!("PMI_PORT=127.0.0.1:{port}"), format!("PMI_ID={rank}")]
}

/// What libpmix would set, known before it is loaded because the server is held to these choices.
pub fn for_pmix(world: &World, rank: u32, port: u16, folder: &str) -> Vec<String> {
    let uri = |suffix| format!("PMIX_SERVER_URI{suffix}={SERVER_NAMESPACE}.0;tcp4://127.0.0.1:{port}");
    let own = [
        format!("PMIX_NAMESPACE={}", world.setup().name),
        format!("PMIX_RANK={rank}"),
        format!("PMIX_HOSTNAME={}", world.node_name()),
        "PMIX_SECURITY_MODE=native".to_owned(),
        "PMIX_GDS_MODULE=hash".to_owned(),
        "PMIX_BFROP_BUFFER_TYPE=PMIX_BFROP_BUFFER_NON_DESC".to_owned(),
    ];
    let folders = MEMORY_FOLDERS.iter().filter(|_| world.setup().shares_machine).map(|name| format!("{name}={folder}"));
    own.into_iter().chain(URI_SUFFIXES.map(uri)).chain(folders).collect()
}
