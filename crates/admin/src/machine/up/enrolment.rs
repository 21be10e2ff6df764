//! Certificates for the agents on a controller's own machine.

use anyhow::Result;
use drover_config::Config;
use drover_model::DeclaredState;
use drover_net::{Member, NetError, host_and_port};
use drover_store::Location;
use drover_sys::machine;
use drover_wire::ClusterDir;

use crate::machine::layout;

/// Lets a cloud, future or dynamic node be started on the controller's machine, where `up` has passed it over.
pub fn enroll_latecomer(dir: &ClusterDir, name: &str, is_dynamic: bool) -> Result<()> {
    if !dir.authority().exists() || dir.nodes().join(name).exists() {
        return Ok(());
    }
    let Some(config) = layout::config_file(dir).map(|file| Config::load(&file)).transpose()? else { return Ok(()) };
    let is_expected = match config.nodes.iter().find(|node| node.name == name) {
        Some(node) => matches!(node.declared_state(), DeclaredState::Future | DeclaredState::Cloud),
        None => is_dynamic || config.power.max_node_count > 0,
    };
    let authority = drover_controller::authority::open(dir, &Location::new(&dir.state(), &config))?;
    // A machine elsewhere that has joined under this name would lose its certificate.
    if is_expected && !authority.has_member(name)? {
        enroll(dir, &config, &[name.to_owned()])?;
    }
    Ok(())
}

/// Root here already commands the controller through its socket, so these certificates are administrative.
pub fn enroll(dir: &ClusterDir, config: &Config, nodes: &[String]) -> Result<(), NetError> {
    // Unless it is given one loopback address, the controller listens on every address.
    let given = config.controllers.first().map(|host| host.address.as_str());
    let address = given.filter(|address| machine::is_loopback(address)).unwrap_or("127.0.0.1");
    let controllers = if config.has_standbys() {
        drover_controller::addresses(config)
    } else {
        vec![host_and_port(address, config.port)]
    };
    let authority = drover_controller::authority::open(dir, &Location::new(&dir.state(), config))?;
    let member = |name: &String| Member { name: name.clone(), administrative: true };
    nodes.iter().try_for_each(|name| authority.enroll(dir, &member(name), &controllers))
}
