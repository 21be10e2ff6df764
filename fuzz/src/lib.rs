//! Runs Slurm's commands in this process, against a `control` behind a socket in a scratch folder.

mod controller;

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

pub use controller::reset;
use drover_wire::ClusterDir;

/// The working directory, where `fuzz/run` has pointed `DROVER_DIR`.
pub fn scratch() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = ClusterDir::from_environment().expect("fuzz/run sets DROVER_DIR").root().to_owned();
        fs::create_dir(folder.join("run")).expect("DROVER_DIR is an empty folder, and no real cluster's");
        env::set_current_dir(&folder).expect("it was just written to");
        folder
    });
    &FOLDER
}

pub fn write(name: &str, content: &[u8]) {
    fs::write(scratch().join(name), content).expect("the scratch folder has room");
}

/// Commands read and write the files that they are told to. A slash may only follow what makes a path relative.
pub fn stays_in_scratch(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input).replace(['"', '\'', '\\'], "");
    let is_relative = |before: &str| ["gres", "license"].iter().any(|word| before.ends_with(word));
    !text.contains("..") && !text.contains("export-f") && text.rsplit('/').skip(1).all(is_relative)
}

/// Each input meets the same cluster.
pub fn command(name: &str, words: impl IntoIterator<Item = impl Into<Vec<u8>>>) {
    reset();
    let (_, main) = drover_cli::COMMANDS.iter().find(|(known, _)| *known == name).expect("there is such a command");
    main(words.into_iter().map(|word| OsString::from_vec(word.into())).collect());
    // srun and salloc block signals, among them the one by which the fuzzer finds a hang.
    nix::sys::signal::SigSet::empty().thread_set_mask().expect("an empty mask is valid");
}
