//! `drover dashboard`, which prints a link that signs the caller in, and the server that the controller is given.

use std::net::SocketAddr;

use anyhow::Result;
use drover_cli::common::Console;
use drover_client::{Client, unexpected_reply};
use drover_config::Dashboard as Settings;
use drover_model::Failure;
use drover_wire::ClusterDir;
use drover_wire::command::{DashboardLink, Empty, reply, request};
use serde_json::json;

pub fn print(client: &Client, as_json: bool, console: &mut Console) -> Result<()> {
    let Some(reply::Body::DashboardLink(link)) = client.call(request::Body::OpenDashboard(Empty {}))?.body else {
        return Err(unexpected_reply().into());
    };
    let DashboardLink { url, address, controller, is_local, expiry_time } = link;
    if as_json {
        let link = json!({ "url": url, "address": address, "controller": controller, "expires": expiry_time });
        writeln!(console, "{link:#}");
        return Ok(());
    }
    writeln!(console, "{url}");
    console.note("the link signs you in once, so keep it to yourself");
    let is_remote = controller != drover_sys::hostname() || std::env::var_os("SSH_CONNECTION").is_some();
    if let Some(port) = address.parse().ok().filter(|_| is_local && is_remote).map(|it: SocketAddr| it.port()) {
        console.note(format_args!("from another machine, first run `ssh -N -L {port}:{address} {controller}`"));
    }
    Ok(())
}

struct Server(drover_dashboard::Dashboard);

pub fn server(dir: &ClusterDir) -> Box<dyn drover_controller::Dashboard> {
    Box::new(Server(drover_dashboard::Dashboard::new(Client::at(dir.clone()))))
}

impl drover_controller::Dashboard for Server {
    fn sign_in(
        &self,
        settings: &Settings,
        uid: u32,
        token: &dyn Fn(u32) -> Result<String, Failure>,
    ) -> Result<DashboardLink, Failure> {
        self.0.sign_in(settings, uid, token)
    }

    fn adopt(&self, settings: &Settings) {
        self.0.adopt(settings);
    }
}
