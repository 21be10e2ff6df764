fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let files = protox::compile(
        [
            "request.proto",
            "job.proto",
            "step.proto",
            "site.proto",
            "failure.proto",
            "filters.proto",
            "gates.proto",
            "containment.proto",
            "accounts.proto",
            "edition.proto",
            "reservation.proto",
            "trigger.proto",
            "archive.proto",
            "usage.proto",
        ],
        ["proto"],
    )?;
    prost_build::Config::new().btree_map(["."]).compile_fds(files)?;
    Ok(())
}
