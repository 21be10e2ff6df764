//! Slurm's options that Drover does not honour.

use drover_getopt::Opt;

use super::{Key, Section, Shared};

const NO_TOPOLOGY: &str = "nodes are kept under few switches or blocks, and no more can be asked";
const NO_SAMPLING: &str = "usage is sampled as JobAcctGatherFrequency says, and `drover dashboard` plots it";
const NO_FREQUENCY: &str = "clock rates are left as the node has them";
const NO_SPECIALIZATION: &str = "no cores are set aside for the system; use --exclusive for whole nodes";
const NO_CONTAINERS: &str = "Drover starts no containers; run the container's runtime from the script";
const NO_OTHER_IDENTITY: &str = "the job runs as whoever asks for it; use sudo, runuser or sg, or sbatch --uid";

impl<T: 'static> Shared<T> {
    /// For the commands that make only jobs.
    pub const RESERVED_PORTS: Opt<Key<T>> =
        Opt::ignored("resv-ports", "ports are set aside for steps; give it to srun").optionally_taking("N");

    /// For the commands that stay with their job.
    pub const OTHER_IDENTITY: Section<T> = &[
        Opt::refused("gid", NO_OTHER_IDENTITY).taking("GROUP"),
        Opt::refused("uid", NO_OTHER_IDENTITY).taking("USER"),
    ];

    pub const UNSUPPORTED: Section<T> = &[
        Opt::ignored("acctg-freq", NO_SAMPLING).taking("LIST").env(&["SBATCH_ACCTG_FREQ"]),
        Opt::ignored("cluster-constraint", "there is one cluster").taking("FEATURES"),
        Opt::ignored("consolidate-segments", NO_TOPOLOGY),
        Opt::ignored("core-spec", NO_SPECIALIZATION).short('S').taking("N").env(&["SBATCH_CORE_SPEC"]),
        Opt::ignored("cpu-freq", NO_FREQUENCY).taking("RATE"),
        Opt::ignored("delay-boot", "a node is rebooted as soon as none is free in the mode")
            .taking("MINUTES")
            .env(&["SBATCH_DELAY_BOOT"]),
        Opt::ignored("gpu-freq", NO_FREQUENCY).taking("RATE").env(&["SBATCH_GPU_FREQ"]),
        Opt::ignored("gres-flags", "CPUs and devices are chosen independently")
            .taking("FLAGS")
            .env(&["SBATCH_GRES_FLAGS"]),
        Opt::ignored("network", NO_TOPOLOGY).taking("TYPE").env(&["SBATCH_NETWORK"]),
        Opt::ignored("oom-kill-step", "the kernel chooses which processes to kill").optionally_taking("0|1"),
        Opt::ignored("power", "power is not capped").taking("FLAGS").env(&["SBATCH_POWER"]),
        Opt::ignored("profile", NO_SAMPLING).taking("TYPES").env(&["SBATCH_PROFILE"]),
        Opt::ignored("segment", NO_TOPOLOGY).taking("SIZE").env(&["SBATCH_SEGMENT_SIZE"]),
        Opt::ignored("spread-segments", NO_TOPOLOGY),
        Opt::ignored("thread-spec", NO_SPECIALIZATION).taking("N").env(&["SBATCH_THREAD_SPEC"]),
        Opt::refused("container", NO_CONTAINERS).taking("BUNDLE").env(&["SBATCH_CONTAINER"]),
        Opt::refused("container-id", NO_CONTAINERS).taking("ID").env(&["SBATCH_CONTAINER_ID"]),
        Opt::refused("container-type", NO_CONTAINERS).taking("TYPE").env(&["SBATCH_CONTAINER_TYPE"]),
        Opt::refused("mcs-label", "Drover has no security labels; use --exclusive=user").taking("LABEL"),
        Opt::refused("resources", "Drover has no hierarchical resources; use --licenses").taking("LIST"),
    ];
}
