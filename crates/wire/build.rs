mod schema;
#[path = "schema/table.rs"]
mod table;

use std::path::Path;

use protox::prost_reflect::DescriptorPool;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    println!("cargo::rerun-if-changed=schema");
    println!("cargo::rerun-if-changed=../model/proto");
    let protos = [
        "hello.proto",
        "accounting.proto",
        "buffers.proto",
        "command.proto",
        "watch.proto",
        "agent.proto",
        "inspect.proto",
        "join.proto",
        "stream.proto",
    ];
    let files = protox::compile(protos, ["proto", "../model/proto"])?;
    let fields = schema::fields(&DescriptorPool::from_file_descriptor_set(files.clone())?);
    std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("novelties.rs"), table::source(&fields)?)?;
    prost_build::Config::new()
        .btree_map(["."])
        .type_attribute("RunKey", "#[derive(PartialOrd, Ord)]")
        .type_attribute("HookKey", "#[derive(PartialOrd, Ord)]")
        .extern_path(".drover.model", "::drover_model")
        .compile_fds(files)?;
    Ok(())
}
