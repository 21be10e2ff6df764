//! Reading the configuration, and what agents are told of it.

use std::sync::Arc;

use drover_config::Config;
use drover_model::{Code, Failure};
use drover_wire::ClusterDir;
use drover_wire::agent::{ConfigFile, Welcome};

pub fn read(dir: &ClusterDir) -> Result<Arc<Config>, Failure> {
    let link = dir.config_link();
    if !link.is_symlink() && !link.exists() {
        let root = dir.root().display();
        let detail = format!("{root} has no configuration yet; give it one with `drover up --dir {root}`");
        return Err(Code::InvalidConfiguration.because(detail));
    }
    let mut config =
        Config::load(&dir.config_file()).map_err(|errors| Code::InvalidConfiguration.because(errors.to_string()))?;
    config.zone = jiff::tz::TimeZone::system();
    Ok(Arc::new(config))
}

/// HOST:PORT of each controller.
pub fn addresses(config: &Config) -> Vec<String> {
    config.controllers.iter().map(|host| drover_net::host_and_port(&host.address, config.port)).collect()
}

pub fn welcome(config: &Config, epoch: u64) -> Welcome {
    Welcome {
        cluster: config.cluster_name.clone(),
        controllers: if config.has_standbys() { addresses(config) } else { Vec::new() },
        pulse_millis: if config.has_standbys() { crate::succession::PULSE.as_millis() as u32 } else { 0 },
        epoch,
        hooks: config.hooks.for_nodes(),
        containment: Some(config.containment),
        timeout_seconds: config.node_timeout,
        kill_wait_seconds: config.kill_wait,
        propagated_limits: config.propagated_limits.clone(),
        task_prolog: config.launch.task_prolog.clone(),
        task_epilog: config.launch.task_epilog.clone(),
        files: config.files().into_iter().map(|(name, content)| ConfigFile { name, content }).collect(),
        spare_beats: 0,
    }
    .for_nodes(config.nodes.len())
}

/// A line for each of the controller's hooks that cannot be run. It looks at the disk.
pub fn missing_hooks(config: &Config) -> impl Iterator<Item = String> {
    let keys = ["PrologSlurmctld", "EpilogSlurmctld"].into_iter();
    let hooks = keys.flat_map(|key| config.hooks.named_by(key).iter().map(move |path| (key, path)));
    let power = [
        ("SuspendProgram", &config.power.suspend_program),
        ("ResumeProgram", &config.power.resume_program),
        ("ResumeFailProgram", &config.power.resume_fail_program),
    ];
    hooks.chain(power.into_iter().filter(|(_, path)| !path.is_empty())).filter_map(|(key, path)| {
        let cause = drover_sys::site_program::obstacle(path)?;
        Some(format!("The controller cannot run its {key}, {path}: {cause}. Install it, or correct slurm.conf."))
    })
}
