//! Which names and addresses are this machine. DNS is never asked: a site may have thousands of names, or no server.

use std::collections::BTreeSet;
use std::fs;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, UdpSocket};

pub struct Machine {
    short_name: String,
    /// The names that `/etc/hosts` gives to this machine's addresses, in lower case.
    aliases: BTreeSet<String>,
}

impl Machine {
    pub fn survey() -> Self {
        Self::new(short_hostname(), &fs::read_to_string("/etc/hosts").unwrap_or_default())
    }

    fn new(short_name: String, hosts: &str) -> Self {
        let entries = hosts.lines().filter_map(|line| {
            let mut words = line.split('#').next()?.split_whitespace();
            words.next()?.parse().is_ok_and(is_own).then_some(words)
        });
        Self { short_name, aliases: entries.flatten().map(str::to_ascii_lowercase).collect() }
    }

    pub fn is_named(&self, name: &str) -> bool {
        name.parse::<IpAddr>().is_err() && short(name).eq_ignore_ascii_case(&self.short_name)
    }

    pub fn answers_to(&self, address: &str) -> bool {
        let by_name =
            || is_loopback(address) || self.is_named(address) || self.aliases.contains(&address.to_ascii_lowercase());
        address.parse().map_or_else(|_| by_name(), is_own)
    }
}

pub fn short_hostname() -> String {
    short(&crate::hostname()).to_owned()
}

pub fn is_loopback(address: &str) -> bool {
    address.eq_ignore_ascii_case("localhost") || address.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

fn short(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

/// Asks the routing table, and sends nothing. Binding would be simpler, but `ip_nonlocal_bind` lets any address pass.
fn is_own(address: IpAddr) -> bool {
    let any: IpAddr = if address.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let source =
        || UdpSocket::bind((any, 0)).and_then(|socket| socket.connect((address, 9)).and_then(|()| socket.local_addr()));
    address.is_loopback() || source().is_ok_and(|source| source.ip() == address)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_machine_knows_its_own_names() {
        let machine = Machine::new("gpu7".into(), "127.0.1.1 alias.example Alias # n2\n#127.0.0.1 n3\nbroken n4\n");
        for (address, is_own) in [
            ("localhost", true),
            ("127.0.0.9", true),
            ("::1", true),
            ("gpu7", true),
            ("GPU7.example", true),
            ("alias", true),
            ("gpu70", false),
            ("n2", false),
            ("n3", false),
            ("n4", false),
        ] {
            assert_eq!(machine.answers_to(address), is_own, "{address}");
        }
    }
}
