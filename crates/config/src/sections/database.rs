//! `StateStore`: a PostgreSQL database, named as libpq names one.
//!
//! No message here repeats any part of the value, since a mistake can put the password in any part.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::str::FromStr;

use percent_encoding::percent_decode_str;

use crate::text::value::{Parsed, choice};

const DEFAULT_PORT: u16 = 5432;
const MAX_PASSFILE_BYTES: u64 = 1 << 20;
const FORM: &str = "write postgres://USER@HOST:PORT/DATABASE, with %XX for any @ / ? # % or space within a part";
const OPTIONS: &str = "host, port, user, password, passfile, dbname, sslmode, sslrootcert, sslcert and sslkey";
const SSL_MODES: &[(&str, SslMode)] = &[
    ("disable", SslMode::Disable),
    ("prefer", SslMode::Prefer),
    ("require", SslMode::Require),
    ("verify-ca", SslMode::VerifyCa),
    ("verify-full", SslMode::VerifyFull),
];

/// It shows as its hosts and its name alone.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Database {
    /// Names, addresses or the folders of sockets. The first that takes writes is used.
    pub hosts: Vec<(String, u16)>,
    pub name: String,
    pub user: Option<String>,
    password: Option<String>,
    passfile: Option<PathBuf>,
    pub ssl_mode: SslMode,
    pub root_certificate: Option<PathBuf>,
    /// The files of a certificate and of its key.
    pub client_certificate: Option<(PathBuf, PathBuf)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum SslMode {
    Disable,
    #[default]
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl FromStr for Database {
    type Err = String;

    fn from_str(url: &str) -> Parsed<Self> {
        let rest = ["postgres://", "postgresql://"].iter().find_map(|scheme| url.strip_prefix(scheme)).ok_or(FORM)?;
        let (rest, options) = rest.split_once('?').unwrap_or((rest, ""));
        let (place, name) = rest.split_once('/').unwrap_or((rest, ""));
        let (login, hosts) = place.rsplit_once('@').unwrap_or(("", place));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        if name.contains(['@', '/']) {
            return Err(FORM.to_owned());
        }
        let given = |text: &str| decoded(text).map(|text| Some(text).filter(|text| !text.is_empty()));
        let mut database = Self {
            hosts: hosts.split_terminator(',').map(host_and_port).collect::<Parsed<_>>()?,
            name: decoded(name)?,
            user: given(user)?,
            password: given(password)?,
            ..Self::default()
        };
        database.apply(options)?;
        if database.hosts.is_empty() || database.name.is_empty() {
            return Err(format!("it needs a host and a database; {FORM}"));
        }
        Ok(database)
    }
}

impl Database {
    fn apply(&mut self, options: &str) -> Parsed<()> {
        let (mut mode, mut port, mut certificate, mut key) = (None, None, None, None);
        for option in options.split_terminator('&') {
            let (name, value) = option.split_once('=').ok_or(FORM)?;
            let value = decoded(value)?;
            let path = || match PathBuf::from(&value) {
                path if path.is_absolute() => Ok(Some(path)),
                _ => Err(format!("{name} must be a whole path, beginning with /")),
            };
            match name {
                "host" => self.hosts.extend(value.split_terminator(',').map(|host| (host.to_owned(), DEFAULT_PORT))),
                "port" => port = Some(port_number(&value)?),
                "user" => self.user = Some(value),
                "password" => self.password = Some(value),
                "dbname" => self.name = value,
                "passfile" => self.passfile = path()?,
                "sslrootcert" => self.root_certificate = path()?,
                "sslcert" => certificate = path()?,
                "sslkey" => key = path()?,
                "sslmode" => {
                    let modes = "sslmode is disable, prefer, require, verify-ca or verify-full";
                    mode = Some(choice(&value, SSL_MODES).map_err(|_| modes)?);
                }
                _ => return Err(format!("the only options after the ? are {OPTIONS}")),
            }
        }
        if let Some(port) = port {
            self.hosts.iter_mut().for_each(|host| host.1 = port);
        }
        if certificate.is_some() != key.is_some() {
            return Err("sslcert and sslkey go together".to_owned());
        }
        self.client_certificate = certificate.zip(key);
        self.ssl_mode = match (mode, self.root_certificate.is_some()) {
            (None, true) => SslMode::VerifyFull,
            (Some(SslMode::Require), true) => SslMode::VerifyCa,
            (Some(SslMode::Disable | SslMode::Prefer), true) => {
                return Err("that sslmode would not use sslrootcert; use verify-full".to_owned());
            }
            (Some(SslMode::VerifyCa | SslMode::VerifyFull), false) => {
                return Err("that sslmode needs sslrootcert=FILE, the certificate of the server's authority".to_owned());
            }
            (mode, _) => mode.unwrap_or_default(),
        };
        Ok(())
    }

    /// The one that was given, or the first that matches in the password file.
    pub fn password_for(&self, host: &str, port: u16) -> Parsed<Option<String>> {
        let (None, Some(path)) = (&self.password, &self.passfile) else { return Ok(self.password.clone()) };
        let read = || {
            let file = File::open(path)?;
            if file.metadata()?.permissions().mode() & 0o077 != 0 {
                return Err(io::Error::other("others can read it; run chmod 600 on it"));
            }
            io::read_to_string(file.take(MAX_PASSFILE_BYTES))
        };
        let text = read().map_err(|error| format!("cannot use {}: {error}", path.display()))?;
        let host = if host.starts_with('/') { "localhost" } else { host };
        let wanted = [Some(host), Some(&port.to_string()), Some(&self.name), self.user.as_deref()]
            .map(|part| part.map(str::to_owned));
        let matches = |fields: &Vec<String>| {
            fields.len() >= 5
                && fields
                    .iter()
                    .zip(&wanted)
                    .all(|(field, part)| field == "*" || part.as_ref().is_none_or(|part| part == field))
        };
        let lines = text.trim_start_matches('\u{feff}').lines().filter(|line| !line.starts_with('#'));
        let found = lines.map(passfile_fields).find(matches).map(|mut fields| fields.swap_remove(4));
        found
            .map(Some)
            .ok_or_else(|| format!("{} has no line {host}:{port}:{}:USER:PASSWORD", path.display(), self.name))
    }
}

/// They are separated by colons, and a backslash takes the next character as it is.
fn passfile_fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut characters) = (Vec::new(), String::new(), line.chars());
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.extend(characters.next()),
            other => field.push(other),
        }
    }
    fields.push(field);
    fields
}

fn host_and_port(text: &str) -> Parsed<(String, u16)> {
    let (host, port) = match text.rsplit_once(':') {
        Some((host, port)) if !text.ends_with(']') => (host, port_number(port)?),
        _ => (text, DEFAULT_PORT),
    };
    let host = decoded(host.trim_matches(['[', ']']))?;
    if host.is_empty() { Err(FORM.to_owned()) } else { Ok((host, port)) }
}

fn port_number(text: &str) -> Parsed<u16> {
    text.parse().ok().filter(|port| *port > 0).ok_or_else(|| format!("a port is a number up to 65535; {FORM}"))
}

fn decoded(text: &str) -> Parsed<String> {
    let text = percent_decode_str(text).decode_utf8().ok().filter(|text| !text.contains(char::is_control));
    Ok(text.ok_or(FORM)?.into_owned())
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |(host, port): &(String, u16)| match host.replace('/', "%2F") {
            host if host.contains(':') => format!("[{host}]:{port}"),
            host => format!("{host}:{port}"),
        };
        write!(f, "postgres://{}/{}", self.hosts.iter().map(shown).collect::<Vec<_>>().join(","), self.name)
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
