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
    link_for_a_quick_start()?;
    gather_the_usual_code()
}

fn link_thin_with(argument: &str) {
    println!("cargo::rustc-link-arg-bin=drover-thin={argument}");
}

fn out_dir() -> PathBuf {
    env::var_os("OUT_DIR").unwrap_or_default().into()
}

/// The kernel maps code 64 KiB at a time, and a command pays for each such stretch that it touches.
fn gather_the_usual_code() -> io::Result<()> {
    println!("cargo::rerun-if-changed=thin-order.txt");
    let (path, order) = (out_dir().join("order.ld"), fs::read_to_string("thin-order.txt")?);
    fs::write(&path, format!("SECTIONS {{ .text.usual : {{\n{order}}} }} INSERT BEFORE .text;\n"))?;
    let argument = format!("-T{}", path.display());
    if linker_takes(&argument)? {
        link_thin_with(&argument);
    }
    Ok(())
}

/// Tries it on an empty program.
fn linker_takes(argument: &str) -> io::Result<bool> {
    let variable = |name| env::var(name).unwrap_or_default();
    fs::write(out_dir().join("empty.rs"), "fn main() {}")?;
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(out_dir().join("empty.rs")).arg("--out-dir").arg(out_dir()).args(["--target", &variable("TARGET")]);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    Ok(rustc.arg(format!("-Clink-arg={argument}")).output()?.status.success())
}

/// At a fixed address, and statically if the C library allows.
fn link_for_a_quick_start() -> io::Result<()> {
    link_thin_with("-no-pie");
    if env::var("HOST") == env::var("TARGET") && STATIC.iter().all(|archive| is_installed(archive)) {
        let folder = out_dir();
        // Linker scripts under those names, which are found first and lead to the archives.
        let script = format!("GROUP({})\n", STATIC.map(|archive| format!("-l:{archive}")).join(" "));
        SHARED.iter().try_for_each(|name| fs::write(folder.join(format!("lib{name}.so")), &script))?;
        link_thin_with(&format!("-L{}", folder.display()));
        link_thin_with("-static");
    }
    Ok(())
}

fn is_installed(archive: &str) -> bool {
    let found = Command::new("cc").arg(format!("-print-file-name={archive}")).output();
    found.is_ok_and(|found| Path::new(String::from_utf8_lossy(&found.stdout).trim()).is_absolute())
}
