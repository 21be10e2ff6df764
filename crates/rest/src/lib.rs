//! `slurmrestd`: the REST interface and the metrics.
//!
//! It has no rights and no key. Each request goes to the controller as a command's would, with the caller's token.

mod answer;
mod call;
mod fields;
mod http;
mod openapi;
mod problem;
mod routes;

use std::ffi::OsString;
use std::net::TcpListener;
use std::process::ExitCode;

use drover_cli::Main;
use drover_cli::common::{Console, Error, Result, read_options, run};
use drover_client::Client;
use drover_getopt::{Opt, Order, Table};

pub use http::{accept, router};

pub const COMMAND: (&str, Main) = ("slurmrestd", main);

const DEFAULT_ADDRESS: &str = "127.0.0.1:6820";
const NO_OTHER_USER: &str = "it needs no rights, so start it as that user, with runuser or a unit's User=";

#[derive(Clone, Copy)]
enum Key {
    Authentication,
}

const TABLE: Table<Key> = Table {
    command: COMMAND.0,
    operands: "[HOST:PORT]...",
    about: "Serves the REST interface and /metrics in plain HTTP, by default on 127.0.0.1:6820.",
    order: Order::Permute,
    sections: &[(
        "Options",
        &[
            Opt::value(Key::Authentication, "auth", "rest_auth/jwt", "take tokens, as it always does").short('a'),
            Opt::ignored("data-parser", "v0.0.42 to v0.0.45 are always served").short('d').taking("LIST"),
            Opt::ignored("config", "the cluster is found as the commands find it").short('f').taking("FILE"),
            Opt::ignored("max-connections", "the limit is fixed").taking("N"),
            Opt::ignored("openapi", "the slurm and slurmdb routes are always served").short('s').taking("LIST"),
            Opt::ignored("threads", "their number is fixed").short('t').taking("N"),
            Opt::ignored("verbose", "there is one level of logging").short('v'),
            Opt::refused("group", NO_OTHER_USER).short('g').taking("GROUP"),
            Opt::refused("user", NO_OTHER_USER).short('u').taking("USER"),
            Opt::HELP.short('h'),
            Opt::USAGE,
            Opt::VERSION,
        ],
    )],
};

fn main(words: Vec<OsString>) -> ExitCode {
    run(COMMAND.0, |console| {
        let (choices, operands) = read_options(&TABLE, words, console)?;
        for (Key::Authentication, given) in choices {
            let method = given.text();
            if method.trim_start_matches("rest_auth/") != "jwt" {
                return Err(Error::new(format_args!("-a {method} is not supported"), "the only one is rest_auth/jwt"));
            }
        }
        let client = Client::find()?;
        let mut addresses: Vec<String> = operands.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        if addresses.is_empty() {
            let listed = std::env::var("SLURMRESTD_LISTEN").unwrap_or_else(|_| DEFAULT_ADDRESS.to_owned());
            addresses.extend(listed.split(',').map(str::to_owned));
        }
        let listeners = addresses.iter().map(|address| listen(address, console)).collect::<Result<_>>()?;
        http::serve(listeners, client).map_err(|error| Error::new("cannot serve", error))
    })
}

fn listen(address: &str, console: &mut Console) -> Result<TcpListener> {
    let failed = |why: String| Error::new(format_args!("cannot listen on {address}"), why);
    if address.starts_with("unix:") {
        return Err(failed("Unix sockets are not supported; give HOST:PORT".to_owned()));
    }
    let explain = |error| failed(format!("{error}; give a free HOST:PORT, such as {DEFAULT_ADDRESS}"));
    let listener = TcpListener::bind(address).map_err(explain)?;
    let bound = listener.local_addr().map_err(explain)?;
    if !bound.ip().is_loopback() {
        console.warn(format_args!("tokens reach {bound} unencrypted; listen on loopback, behind a proxy with TLS"));
    }
    console.note(format_args!("listening on http://{bound}"));
    Ok(listener)
}
