use std::fs;

use drover_config::Config;

/// Loads `slurm.conf` from a new folder that holds these files. Mistakes come back with that folder's name removed.
pub fn load(files: &[(&str, &[u8])]) -> Result<Config, String> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    for (name, content) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().expect("a parent"))
            .and_then(|()| fs::write(&path, content))
            .expect("a new file");
    }
    let prefix = format!("{}/", folder.path().display());
    Config::load(&folder.path().join("slurm.conf")).map_err(|errors| errors.to_string().replace(&prefix, ""))
}
