fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folders = ["proto", "../wire/proto", "../model/proto", "../cgroup/proto"];
    for folder in folders {
        println!("cargo::rerun-if-changed={folder}");
    }
    prost_build::Config::new()
        .extern_path(".drover.model", "::drover_model")
        .extern_path(".drover.agent", "::drover_wire::agent")
        .extern_path(".drover.command", "::drover_wire::command")
        .extern_path(".drover.stream", "::drover_wire::stream")
        .extern_path(".drover.cgroup", "::drover_cgroup")
        .boxed(".drover.supervisor.Command.body.start")
        .boxed(".drover.supervisor.Command.body.join")
        .compile_fds(protox::compile(["supervisor.proto"], folders)?)?;
    Ok(())
}
