//! The configuration and the topology, as the controller read them.

use drover_client::unexpected_reply;
use drover_wire::command::{Empty, Setting, reply, request};

use crate::common::{Clock, Result};
use crate::scontrol::daemons;
use crate::scontrol::session::Session;

pub fn config(session: &mut Session, key: Option<&str>) -> Result {
    let answer = session.call("slurm_load_ctl_conf error", request::Body::Settings(Empty {}))?;
    let Some(reply::Body::Settings(mut config)) = answer else { return Err(unexpected_reply().into()) };
    let clock = Clock::local();
    let boot = Setting { key: "BOOT_TIME".to_owned(), value: clock.format(config.start_time) };
    let position = config.settings.iter().position(|setting| setting.key.to_uppercase() > boot.key);
    config.settings.insert(position.unwrap_or(config.settings.len()), boot);
    let is_wanted = |name: &str| key.is_none_or(|key| key.eq_ignore_ascii_case(name));
    if let Some(key) = key.filter(|_| !config.settings.iter().any(|setting| is_wanted(&setting.key))) {
        session.not_found("Parameter", key);
        return Ok(());
    }
    writeln!(session.console, "Configuration data as of {}", clock.format(config.read_time));
    for setting in config.settings.iter().filter(|setting| is_wanted(&setting.key)) {
        writeln!(session.console, "{:<23} = {}", setting.key, setting.value);
    }
    session.console.put("\n");
    daemons::ping(session, &[])
}

/// The switches or blocks that have this name, or this node beneath them.
pub fn topology(session: &mut Session, name: Option<&str>) -> Result {
    let answer = session.call("slurm_load_topo error", request::Body::Settings(Empty {}))?;
    let Some(reply::Body::Settings(config)) = answer else { return Err(unexpected_reply().into()) };
    let declared = config.switches.iter().filter(|it| !it.is_block || it.level == 0).enumerate();
    let fold = |names: &[String]| drover_hostlist::fold_sorted(names.iter().map(String::as_str));
    for (index, it) in
        declared.filter(|(_, it)| name.is_none_or(|name| it.name == name || it.nodes.iter().any(|node| node == name)))
    {
        let (name, level, nodes) = (&it.name, it.level, fold(&it.nodes));
        let below = if it.children.is_empty() { String::new() } else { format!(" Switches={}", fold(&it.children)) };
        match it.is_block {
            true => writeln!(
                session.console,
                "BlockName={name} BlockIndex={index} Nodes={nodes} BlockSize={}",
                it.nodes.len()
            ),
            false => writeln!(session.console, "SwitchName={name} Level={level} LinkSpeed=1 Nodes={nodes}{below}"),
        }
    }
    if config.switches.is_empty() {
        session.inform("No topology information available");
    }
    Ok(())
}
