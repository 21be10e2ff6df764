//! Where the dashboard is served.

use std::net::SocketAddr;

use crate::report::quoted;
use crate::text::value::Parsed;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dashboard {
    pub is_off: bool,
    /// Absent is a free port on loopback.
    pub address: Option<SocketAddr>,
    /// What links begin with, where a proxy stands in front. It ends in a slash.
    pub url: Option<String>,
}

impl Dashboard {
    pub(crate) fn read_address(&mut self, value: &str) -> Parsed<()> {
        let wrong = |_| format!("{} is not an address and a port, such as 127.0.0.1:6821, nor none", quoted(value));
        self.is_off = value.eq_ignore_ascii_case("none");
        self.address = if self.is_off { None } else { Some(value.parse().map_err(wrong)?) };
        Ok(())
    }

    pub(crate) fn read_url(&mut self, value: &str) -> Parsed<()> {
        let place = value.strip_prefix("https://").or_else(|| value.strip_prefix("http://")).unwrap_or_default();
        if place.trim_matches('/').is_empty() || !place.chars().all(|it| it.is_ascii_graphic() && !"?#".contains(it)) {
            return Err(format!("{} is not a URL such as https://hpc.example.org/drover/", quoted(value)));
        }
        self.url = Some(format!("{}/", value.trim_end_matches('/')));
        Ok(())
    }
}
