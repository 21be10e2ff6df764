//! How the two executables are linked.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// The standard library asks for these as shared libraries, and Cargo has no way to change that for one binary.
const SHARED: [&str; 7] = ["c", "dl", "gcc_s", "m", "pthread", "rt", "util"];
const STATIC: [&str; 4] = ["libc.a", "libm.a", "libgcc.a", "libgcc_eh.a"];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    // A C module that a site's Lua script loads, such as luaposix, finds the interpreter in the executable.
    println!("cargo::rustc-link-arg-bin=drover=-Wl,--export-dynamic-symbol=lua*");
    link_for_a_quick_start()
}

/// At a fixed address, and statically if the C library allows.
fn link_for_a_quick_start() -> io::Result<()> {
    let link_with = |argument: &str| println!("cargo::rustc-link-arg-bin=drover-thin={argument}");
    link_with("-no-pie");
    if env::var("HOST") == env::var("TARGET") && STATIC.iter().all(|archive| is_installed(archive)) {
        let folder = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
        // Linker scripts under those names, which are found first and lead to the archives.
        let script = format!("GROUP({})\n", STATIC.map(|archive| format!("-l:{archive}")).join(" "));
        SHARED.iter().try_for_each(|name| fs::write(folder.join(format!("lib{name}.so")), &script))?;
        link_with(&format!("-L{}", folder.display()));
        link_with("-static");
    }
    Ok(())
}

fn is_installed(archive: &str) -> bool {
    let found = Command::new("cc").arg(format!("-print-file-name={archive}")).output();
    found.is_ok_and(|found| Path::new(String::from_utf8_lossy(&found.stdout).trim()).is_absolute())
}
