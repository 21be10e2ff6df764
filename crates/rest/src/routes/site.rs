//! The cluster as a whole: its controllers, counts, licences and shares.

use std::time::Instant;

use drover_cli::common::Clock;
use drover_cli::{json, sdiag, sshare};
use drover_client::unexpected_reply;
use drover_wire::command::{Controller, Empty, ListShares, reply, request};

use super::{Route, done, text};
use crate::answer::Answer;
use crate::call::Call;
use crate::problem::Result;

pub static ROUTES: &[Route] = &[
    Route::get("slurm/ping/", "get_ping", "Whether the controller answers", &[], "pings", ping),
    Route::get("slurmdb/ping/", "get_ping", "The same, since the controller keeps the accounts", &[], "pings", ping),
    Route::get("slurm/diag/", "get_diag", "The counts of sdiag", &[], "statistics", statistics),
    Route::get("slurm/reconfigure/", "get_reconfigure", "Read the configuration again", &[], "done", reconfigure),
    Route::get("slurm/licenses/", "get_licenses", "Licences", &[], "licenses", licenses),
    Route::get(
        "slurm/shares",
        "get_shares",
        "Fair shares, as sshare --all",
        &[text("accounts", "Only these accounts"), text("users", "Only these users")],
        "shares",
        shares,
    ),
];

fn ping(call: &mut Call) -> Result<Answer> {
    let began = Instant::now();
    let Some(reply::Body::Pong(pong)) = call.ask(request::Body::Ping(Empty {}))? else {
        return Err(unexpected_reply().into());
    };
    let alone = [Controller { name: pong.host, is_up: true, is_in_control: true }];
    let all = if pong.controllers.is_empty() { &alone[..] } else { &pong.controllers };
    let mode = |index| json::controller_mode(index, all.len());
    let pings = all.iter().enumerate().map(|(index, it)| json::ping(&it.name, &mode(index), it.is_up, began.elapsed()));
    Answer::list("pings", pings)
}

fn statistics(call: &mut Call) -> Result<Answer> {
    let Some(reply::Body::Statistics(counts)) = call.ask(request::Body::Statistics(Empty {}))? else {
        return Err(unexpected_reply().into());
    };
    Ok(Answer::default().with("statistics", sdiag::document(&counts)))
}

fn reconfigure(call: &mut Call) -> Result<Answer> {
    done(call, request::Body::Reconfigure(Empty {}))
}

fn licenses(call: &mut Call) -> Result<Answer> {
    let Some(reply::Body::Licenses(all)) = call.ask(request::Body::Licenses(Empty {}))? else {
        return Err(unexpected_reply().into());
    };
    let answer = Answer::list("licenses", all.licenses.iter().map(json::license))?;
    Ok(answer.with("last_update", json::number(Clock::local().now())))
}

fn shares(call: &mut Call) -> Result<Answer> {
    let names = |parameter| call.listed(parameter).into_iter().map(str::to_owned).collect();
    let query = ListShares { accounts: names("accounts"), users: names("users"), all_users: !call.has("users") };
    let listing = call.client.shares(query)?;
    Ok(Answer::default().with("shares", sshare::document(listing.shares.iter(), &listing)))
}
