//! The files that users hand to commands: scripts, crontabs, lists of hosts and programs, and dumps of accounts.
#![no_main]

use drover_fuzz::{command, write};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((kind, content)) = input.split_first() else { return };
    // Slashes that might name a file outside the scratch folder become underscores.
    let mend = |line: &[u8]| {
        let is_safe = drover_fuzz::stays_in_scratch(line) || line.starts_with(b"#DW") || line.starts_with(b"#BB");
        line.iter().map(|byte| if is_safe || !b"/.-".contains(byte) { *byte } else { b'_' }).collect::<Vec<_>>()
    };
    let lines: Vec<u8> = content.split_inclusive(|byte| *byte == b'\n').flat_map(mend).collect();
    let (file, name, words): (_, _, &[&str]) = match kind {
        b'c' => (lines, "scrontab", &["file"]),
        b'h' => (content.to_vec(), "sbatch", &["--nodefile=file", "--wrap=true"]),
        b'm' => (content.to_vec(), "srun", &["-n4", "--multi-prog", "file"]),
        b'a' => (content.to_vec(), "sacctmgr", &["-i", "load", "file"]),
        b'u' => {
            return drover_cli::filters::parse_user_defaults(&String::from_utf8_lossy(content), "srun", "lab")
                .for_each(drop);
        }
        _ => ([b"#!/bin/sh\n", &lines[..]].concat(), "sbatch", &["file"]),
    };
    write("file", &file);
    command(name, words.iter().copied());
});
