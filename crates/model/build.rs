fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let files = protox::compile(
        [
            "request.proto",
            "buffer.proto",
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
    // Most jobs have no burst buffer and no first step, and should not be the larger for them.
    prost_build::Config::new()
        .boxed("JobRequest.buffer")
        .boxed("JobRequest.first_step")
        .boxed("JobStatus.buffer")
        .boxed("JobStatus.buffer_failure")
        .btree_map(["."])
        .compile_fds(files)?;
    Ok(())
}
