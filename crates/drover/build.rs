fn main() {
    // A C module that a site's Lua script loads, such as luaposix, finds the interpreter in the executable.
    println!("cargo::rustc-link-arg-bin=drover=-Wl,--export-dynamic-symbol=lua*");
    println!("cargo::rerun-if-changed=build.rs");
}
