//! Reservations.

use axum::http::Method;
use drover_cli::common::Clock;
use drover_cli::json;
use drover_cli::scontrol::{new_reservation, update_request};
use drover_wire::command::{Edit, EditReservation, reply, request};
use serde_json::{Map, Value};

use super::{Route, UPDATE_TIME, dated, done, found, is_wanted};
use crate::answer::Answer;
use crate::call::Call;
use crate::fields;
use crate::problem::{Problem, Result};

const RESERVATION: &str = "slurm/reservation/{reservation_name}";

pub static ROUTES: &[Route] = &[
    Route::get("slurm/reservations/", "get_reservations", "Reservations", &[UPDATE_TIME], "reservations", reservations),
    Route::get(RESERVATION, "get_reservation", "A reservation", &[UPDATE_TIME], "reservations", reservations),
    Route {
        method: Method::POST,
        path: "slurm/reservation",
        operation: "post_reservation",
        summary: "Make a reservation, or change the one of that name",
        parameters: &[],
        takes: "reservation_update",
        gives: "reservation_updated",
        handler: put_reservation,
    },
    Route {
        method: Method::POST,
        path: "slurm/reservations/",
        operation: "post_reservations",
        summary: "The same for several, in order, until one is refused",
        parameters: &[],
        takes: "reservation_list",
        gives: "reservation_updated",
        handler: put_reservations,
    },
    Route {
        method: Method::DELETE,
        path: RESERVATION,
        operation: "delete_reservation",
        summary: "Delete a reservation",
        parameters: &[],
        takes: "",
        gives: "done",
        handler: delete_reservation,
    },
];

fn reservations(call: &mut Call) -> Result<Answer> {
    let listing = call.client.nodes()?;
    let items = listing.reservations.iter().filter(|it| is_wanted(call, &it.name)).map(json::reservation);
    Ok(dated(found(call, "reservation", "reservations", items)?, &listing.site))
}

fn put_reservation(call: &mut Call) -> Result<Answer> {
    let body = std::mem::take(&mut call.body);
    Answer::list("reservations", [reserve(call, &body)?])
}

fn put_reservations(call: &mut Call) -> Result<Answer> {
    let listed = call.body.remove("reservations").unwrap_or_default();
    let bodies = listed.as_array().and_then(|all| all.iter().map(Value::as_object).collect::<Option<Vec<_>>>());
    let bodies = bodies.ok_or_else(|| Problem::bad("reservations", "it must be a list of objects"))?;
    let mut made = Vec::new();
    for (place, body) in bodies.into_iter().enumerate() {
        let refused = |problem: Problem| Problem {
            description: format!("{}. The {place} reservations before it took effect", problem.description),
            ..problem.about(&format!("reservations/{place}"))
        };
        made.push(reserve(call, body).map_err(refused)?);
    }
    Answer::list("reservations", made)
}

fn reserve(call: &mut Call, body: &Map<String, Value>) -> Result<Value> {
    let (words, clock) = (fields::settings(fields::RESERVATION, body, &mut call.console)?, Clock::local());
    let name = body.get("name").and_then(Value::as_str).unwrap_or_default();
    let exists = call.client.nodes()?.reservations.iter().any(|it| it.name == name);
    let request = if exists { update_request(&words, &clock)? } else { new_reservation(&words, &clock)? };
    let name = match call.ask(request)? {
        Some(reply::Body::Lines(made)) if !exists => made.names.concat(),
        _ => name.to_owned(),
    };
    Ok(json::object! {"name": name})
}

fn delete_reservation(call: &mut Call) -> Result<Answer> {
    let edit = EditReservation { edit: Edit::Delete.into(), name: call.subject().to_owned(), ..Default::default() };
    done(call, request::Body::EditReservation(edit))
}
