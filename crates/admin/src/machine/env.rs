//! `drover env`.

use anyhow::{Result, ensure};
use drover_cli::common::Console;
use drover_wire::ClusterDir;
use serde_json::{Value, json};

use crate::machine::layout;
use crate::machine::shell::{hint, quoted};

pub fn print(dir: &ClusterDir, console: &mut Console) -> Result<Value> {
    let root = dir.root();
    ensure!(
        dir.bin().join("drover").is_symlink(),
        "there is no cluster in {}; start one with `{}`",
        root.display(),
        hint(dir, "up")
    );
    let config = layout::config_file(dir).unwrap_or_else(|| layout::own_config_file(dir));
    for (name, value, rest) in
        [("DROVER_DIR", root, ""), ("SLURM_CONF", &config, ""), ("PATH", &dir.bin(), ":\"$PATH\"")]
    {
        write!(console, "export {name}=");
        console.put(quoted(value.as_os_str()));
        writeln!(console, "{rest}");
    }
    let [root, config, bin] = [root, &config, &dir.bin()].map(|path| path.display().to_string());
    let path = format!("{bin}:{}", std::env::var_os("PATH").unwrap_or_default().display());
    Ok(json!({ "DROVER_DIR": root, "SLURM_CONF": config, "PATH": path }))
}
