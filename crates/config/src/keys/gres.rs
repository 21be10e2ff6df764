//! The keys of `gres.conf`.

use super::Rule::{Flags, Judge, Missing, Needless, Read};
use super::{Rows, Table, set, why};
use crate::Verdict::{self, Honoured, NotNeeded, NotSupported};
use crate::text::value::{Parsed, choice, count, hosts, is_one_of, numbers};

/// The resources that are shares of a GPU.
pub const SHARES: &str = "mps shard";
/// The most devices of one name that a node can have, as in Slurm.
pub const MAX_DEVICES: usize = 1024;
/// What lists a job's GPUs, for Nvidia, AMD, Intel and OpenCL.
pub const GPU_VARIABLES: [&str; 4] =
    ["CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK", "GPU_DEVICE_ORDINAL"];

#[derive(Default)]
pub struct GresLine {
    /// `None` is every node.
    pub nodes: Option<Vec<String>>,
    pub name: String,
    pub kind: String,
    pub count: Option<u64>,
    /// The files of each device.
    pub devices: Vec<Vec<String>>,
    pub cores: Vec<u32>,
    pub count_only: bool,
    /// The variables that Flags asks for, and those that AutoDetect implies.
    pub variables: Option<Vec<&'static str>>,
    /// AutoDetect names a way that Drover has.
    pub detects: bool,
    pub vendor_variables: Option<&'static [&'static str]>,
}

pub const KEYS: Table<GresLine> = Table {
    scope: "gres.conf",
    topics: &[&[
        ("NodeName", Read(|g, v| set(&mut g.nodes, hosts(v).map(Some)))),
        ("Name", Read(|g, v| set(&mut g.name, Ok(v.to_owned())))),
        ("Type", Read(|g, v| set(&mut g.kind, Ok(v.to_owned())))),
        ("Count", Read(|g, v| set(&mut g.count, count(v).map(Some)))),
        (
            "File Files",
            Read(|g, v| set(&mut g.devices, files(v).map(|all| all.into_iter().map(|f| vec![f]).collect()))),
        ),
        ("MultipleFiles", Read(|g, v| set(&mut g.devices, files(v).map(|all| vec![all])))),
        ("CPUs Cores", Read(|g, v| set(&mut g.cores, numbers(v)))),
        ("Flags", Flags(FLAGS)),
        ("AutoDetect", Judge(auto_detect)),
        ("Link Links", Missing("devices are chosen without regard to the links between them")),
    ]],
};

const FLAGS: Rows<GresLine> = &[
    ("nvidia_gpu_env", Read(|g, _| show_in(g, &GPU_VARIABLES[..1]))),
    ("amd_gpu_env", Read(|g, _| show_in(g, &GPU_VARIABLES[1..2]))),
    ("intel_gpu_env", Read(|g, _| show_in(g, &GPU_VARIABLES[2..3]))),
    ("opencl_env", Read(|g, _| show_in(g, &GPU_VARIABLES[3..]))),
    ("no_gpu_env", Read(|g, _| show_in(g, &[]))),
    ("CountOnly", Read(|g, _| set(&mut g.count_only, Ok(true)))),
    ("one_sharing all_sharing", Missing(why::SHARED_GPUS)),
    ("explicit", Missing("a job that takes a whole node need not ask for this resource to get it")),
    ("env_uuid", Missing("devices are listed by number")),
    ("has_file has_type", Needless(why::AS_IT_IS)),
];

fn files(value: &str) -> Parsed<Vec<String>> {
    let files = hosts(value)?;
    if files.len() > MAX_DEVICES { Err(format!("a node can have at most {MAX_DEVICES} devices")) } else { Ok(files) }
}

fn show_in(line: &mut GresLine, variables: &[&'static str]) -> Parsed<()> {
    line.variables.get_or_insert_default().extend(variables);
    Ok(())
}

fn auto_detect(line: &mut GresLine, value: &str) -> Parsed<Verdict> {
    let all: &'static [&'static str] = &GPU_VARIABLES;
    let vendors = [
        ("nvml nvidia", &all[..1]),
        ("rsmi amdsmi", &all[1..2]),
        ("oneapi", &all[2..3]),
        ("nrt", all),
        ("full", all),
        ("off", all),
    ];
    line.vendor_variables = Some(choice(value, &vendors)?);
    line.detects = is_one_of(value, "nvml nvidia");
    Ok(if line.detects {
        Honoured
    } else if value.eq_ignore_ascii_case("off") {
        NotNeeded(why::TURNED_OFF)
    } else {
        NotSupported("only nvml and nvidia probe: a node has the GPUs that its Gres declares, numbered from 0")
    })
}
