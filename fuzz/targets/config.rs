//! `slurm.conf` and the files beside it, with a form feed between them.
#![no_main]

use drover_config::Config;

const FILES: [&str; 6] =
    ["slurm.conf", "gres.conf", "cgroup.conf", "topology.conf", "burst_buffer.conf", "helpers.conf"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let text = String::from_utf8_lossy(input).to_lowercase();
    if text.replace(['\\', '\r', '\n', '"'], "").contains("include") && text.contains(['/', '%']) {
        return;
    }
    let mut parts = input.split(|byte| *byte == b'\x0c');
    FILES.iter().for_each(|name| drover_fuzz::write(name, parts.next().unwrap_or_default()));
    match Config::load(&drover_fuzz::scratch().join(FILES[0])) {
        Ok(config) => drop((config.settings(), config.files())),
        Err(errors) => assert!(!errors.to_string().is_empty()),
    }
});
