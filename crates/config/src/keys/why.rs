//! Reasons and consequences that several keys share.

// Why a key is not needed.
pub const SET_AGAIN: &str = "it is set again further on, and the later value counts";
pub const TURNED_OFF: &str = "this value asks for nothing";
pub const AS_IT_IS: &str = "this value describes what Drover does anyway";
pub const CERTIFICATES: &str = "identity comes from the kernel and from the cluster's own certificates";
pub const DIRECTORY: &str = "state, logs and pid files are kept in the cluster's directory";
pub const CONNECTIONS: &str = "each agent keeps one connection open to the controller";
pub const NO_TIMERS: &str = "the scheduler runs on every event, and has no timers or depths to tune";
pub const HISTORY: &str = "the controller keeps the history of jobs itself, with no slurmdbd";
pub const BUILT_IN: &str = "Drover is one program, with no plugins to find";
pub const RETIRED: &str = "Slurm itself has dropped it";

// What follows from a key that is not supported.
pub const STEPS: &str = "steps are launched and laid out as if it were not set";
pub const BINDING_DEFAULTS: &str = "tasks are bound as srun's own options and defaults say";
pub const HOOKS: &str = "the program is not run";
pub const PLUGINS: &str = "the plugins are not run, so jobs are neither checked nor changed by them";
pub const TOPOLOGY: &str = "only the switches or blocks of topology.conf affect placement";
pub const STANDBY: &str = "without StateStore=postgres://..., only the first controller runs";
pub const FREQUENCY: &str = "CPU and GPU frequencies are left as they are";
pub const SAMPLING: &str = "energy, traffic and profiles are not recorded";
pub const SPECIAL_CORES: &str = "no cores are kept back: jobs may use them all";
pub const SHARED_GPUS: &str = "shards and MPS shares are counted, but are not tied to a GPU";
pub const NO_EFFECT: &str = "it has no effect";
