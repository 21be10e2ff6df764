//! A command line, with a space between words, and the values in it as far as `control` reads them.
#![no_main]

/// It would start an editor. `directives` covers its files.
const WITHOUT: &str = "scrontab";

/// It would repeat, or poll, until it is stopped.
fn lasts(name: &str, word: &[u8]) -> bool {
    let letters = word.strip_prefix(b"-").filter(|rest| !rest.starts_with(b"-")).unwrap_or_default();
    match name {
        "sinfo" | "squeue" | "sprio" => word.starts_with(b"--i") || letters.contains(&b'i'),
        "scontrol" => word.to_ascii_lowercase().starts_with(b"wa"),
        _ => false,
    }
}

libfuzzer_sys::fuzz_target!(|line: &[u8]| {
    let mut words = line.split(|byte| b" \n\0".contains(byte)).filter(|word| !word.is_empty());
    let first = words.next().unwrap_or_default();
    if let Some((name, _)) = drover_cli::COMMANDS.iter().find(|(name, _)| name.as_bytes() == first && *name != WITHOUT)
        && drover_fuzz::stays_in_scratch(line)
        && !words.clone().any(|word| lasts(name, word))
    {
        drover_fuzz::write("job.sh", b"#!/bin/sh\n");
        drover_fuzz::command(name, words);
    }
});
