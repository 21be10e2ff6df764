//! `drover doctor`. The controller does the examining.

use std::process::ExitCode;

use anyhow::Result;
use drover_cli::common::{Console, Paint, printable};
use drover_client::{Client, unexpected_reply};
use drover_model::{Code, Failure};
use drover_wire::command::{Empty, Finding, reply, request};
use serde_json::json;

use crate::answer::Answer;
use crate::requests::impatient;

pub fn doctor(client: &Client, console: &mut Console) -> Result<Answer> {
    let findings = match findings(&impatient(client.clone())) {
        Err(failure) if failure.code() == Code::Unreachable => {
            vec![Finding { is_problem: true, text: format!("The controller is away: {}", failure.detail) }]
        }
        findings => findings?,
    };
    let (paint, is_well) = (Paint::stdout(), findings.iter().all(|finding| !finding.is_problem));
    for Finding { is_problem, text } in &findings {
        writeln!(console, "{}", if *is_problem { paint.bad(printable(text)) } else { printable(text).into() });
    }
    if is_well {
        writeln!(console, "{}", paint.good("No problems found."));
    }
    let findings: Vec<_> = findings.iter().map(|it| json!({ "is_problem": it.is_problem, "text": it.text })).collect();
    let code = if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    Ok(Answer { document: json!({ "is_well": is_well, "findings": findings }), code })
}

pub fn findings(client: &Client) -> Result<Vec<Finding>, Failure> {
    match client.call(request::Body::Doctor(Empty {}))?.body {
        Some(reply::Body::Findings(found)) => Ok(found.findings),
        _ => Err(unexpected_reply()),
    }
}
