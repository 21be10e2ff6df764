//! The dashboard, which runs in the controller's process on threads of its own.
//!
//! It reads none of the controller's state. It asks as a command would, with a token of the user who is signed in.

mod http;
mod pages;
mod sessions;
mod snapshots;

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};

use drover_client::Client;
use drover_model::{Code, Failure};
use drover_sys::clock::now;
use drover_sys::lock;
use drover_wire::command::DashboardLink;

use sessions::Sessions;

/// Tried first where no address is set, so that a tunnel need not change from one day to the next.
const USUAL_PORT: u16 = 6821;

/// Nothing listens, and no thread exists, until someone asks for a link.
pub struct Dashboard {
    client: Client,
    serving: Mutex<Option<Serving>>,
}

struct Serving {
    asked: Option<SocketAddr>,
    bound: SocketAddr,
    /// They end with the listener, so whoever has the port next gains nothing from a tab that is still open.
    sessions: Arc<Sessions>,
    _server: http::Running,
}

impl Dashboard {
    pub fn new(client: Client) -> Self {
        Self { client, serving: Mutex::default() }
    }

    /// `token` gives that user's token for so many seconds. It never leaves this process.
    pub fn sign_in(
        &self,
        settings: &drover_config::Dashboard,
        uid: u32,
        token: &dyn Fn(u32) -> Result<String, Failure>,
    ) -> Result<DashboardLink, Failure> {
        if settings.is_off {
            return Err(Code::NotSupported.because("slurm.conf has DashboardAddress=none; try `drover top`"));
        }
        let mut slot = lock(&self.serving);
        let serving = match &mut *slot {
            Some(serving) => serving,
            vacant => vacant.insert(self.serve(settings.address)?),
        };
        let (bound, sessions) = (serving.bound, serving.sessions.clone());
        drop(slot);

        let token = token(sessions::LINK_SECONDS + sessions::SESSION_SECONDS)?;
        let (code, expiry_time) = sessions.invite(uid, token, now())?;
        let controller = drover_sys::hostname();
        let place =
            if bound.ip().is_unspecified() { format!("{controller}:{}", bound.port()) } else { bound.to_string() };
        let base = settings.url.clone().unwrap_or_else(|| format!("http://{place}/"));
        let is_local = bound.ip().is_loopback() && settings.url.is_none();
        // A browser sends the fragment to nobody, so the code is in no proxy's log.
        Ok(DashboardLink {
            url: format!("{base}#code={code}"),
            address: bound.to_string(),
            controller,
            is_local,
            expiry_time,
        })
    }

    /// Stops serving, which signs everyone out, if these settings have no place for the present listener.
    pub fn adopt(&self, settings: &drover_config::Dashboard) {
        lock(&self.serving).take_if(|serving| settings.is_off || serving.asked != settings.address);
    }

    fn serve(&self, asked: Option<SocketAddr>) -> Result<Serving, Failure> {
        let on_loopback = |port| SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        let choices = asked.map_or_else(|| vec![on_loopback(USUAL_PORT), on_loopback(0)], |address| vec![address]);
        let start = || {
            let (listener, sessions) = (TcpListener::bind(&choices[..])?, Arc::<Sessions>::default());
            let bound = listener.local_addr()?;
            Ok(Serving {
                asked,
                bound,
                _server: http::start(listener, self.client.clone(), sessions.clone())?,
                sessions,
            })
        };
        start().map_err(|error: std::io::Error| {
            Code::Other
                .because(format!("the dashboard cannot listen on {}: {error}. Change DashboardAddress", choices[0]))
        })
    }
}
