//! `scontrol show burst`, and the back end's own status.

use std::collections::BTreeMap;

use drover_client::unexpected_reply;
use drover_model::text::capacity::format as size;
use drover_model::{BufferKind, BufferPool};
use drover_sys::users;
use drover_wire::buffers::{AllocatedBuffer, BufferReport};
use drover_wire::command::{Empty, Names, reply, request};

use crate::common::{Clock, Result};
use crate::scontrol::options::Volume;
use crate::scontrol::session::Session;

pub fn show(session: &mut Session, _name: Option<&str>) -> Result {
    let answer = session.call("slurm_load_burst_buffer_info error", request::Body::Buffers(Empty {}))?;
    let Some(reply::Body::Buffers(report)) = answer else { return Err(unexpected_reply().into()) };
    if report.kind() == BufferKind::None {
        session.console.note("No burst buffer information available");
        return Ok(());
    }
    let separator = if session.settings.one_line { " " } else { "\n  " };
    let is_verbose = session.settings.volume == Volume::Verbose || session.settings.details;
    writeln!(session.console, "{}", lines(&report, is_verbose, &Clock::local()).join(separator));
    Ok(())
}

/// `arguments` go to the back end as they are.
pub fn status(session: &mut Session, arguments: &[String]) -> Result {
    let request = request::Body::BufferStatus(Names { names: arguments.to_vec() });
    let answer = session.call("slurm_load_burst_buffer_stat", request)?;
    let Some(reply::Body::Lines(text)) = answer else { return Err(unexpected_reply().into()) };
    text.names.iter().for_each(|text| session.console.put(text));
    Ok(())
}

fn lines(report: &BufferReport, is_verbose: bool, clock: &Clock) -> Vec<String> {
    let (default, others): (Vec<_>, Vec<_>) = report.pools.iter().partition(|pool| pool.name == report.default_pool);
    let default = amounts(default.first().copied().unwrap_or(&BufferPool { granularity: 1, ..BufferPool::default() }));
    let mut lines = vec![format!("Name={} DefaultPool={} {default}", report.kind().name(), text(&report.default_pool))];
    let key = if report.kind() == BufferKind::Lua { "PoolName" } else { "AltPoolName" };
    lines.extend(others.iter().enumerate().map(|(index, it)| format!("{key}[{index}]={} {}", it.name, amounts(it))));
    lines.extend_from_slice(&report.settings);
    if report.buffers.is_empty() {
        return lines;
    }
    let mut by_user = BTreeMap::<u32, (String, u64)>::new();
    lines.push("Allocated Buffers:".to_owned());
    for buffer in &report.buffers {
        let name = || users::by_uid(buffer.uid).map_or_else(|| "nobody".to_owned(), |user| user.name);
        let (user, used) = by_user.entry(buffer.uid).or_insert_with(|| (format!("{}({})", name(), buffer.uid), 0));
        *used = used.saturating_add(buffer.bytes);
        lines.push(format!("  {} UserID={user}", allocated(buffer, is_verbose, clock)));
    }
    lines.push("Per User Buffer Use:".to_owned());
    lines.extend(by_user.values().map(|(user, used)| format!("  UserID={user} Used={}", size(*used))));
    lines
}

fn amounts(pool: &BufferPool) -> String {
    let [grain, total, free, used] =
        [pool.granularity, pool.bytes, pool.bytes.saturating_sub(pool.taken), pool.taken].map(size);
    format!("Granularity={grain} TotalSpace={total} FreeSpace={free} UsedSpace={used}")
}

fn allocated(buffer: &AllocatedBuffer, is_verbose: bool, clock: &Clock) -> String {
    let name = match buffer.job {
        0 => format!("Name={}", buffer.name),
        id if buffer.name.contains('_') => format!("JobID={}({id})", buffer.name),
        id => format!("JobID={id}"),
    };
    let (time, pool) = (clock.format(buffer.create_time), text(&buffer.pool));
    let place = if is_verbose {
        let [account, partition, qos] = [&buffer.account, &buffer.partition, &buffer.qos].map(|it| text(it));
        format!("Account={account} CreateTime={time} Partition={partition} Pool={pool} QOS={qos}")
    } else {
        format!("CreateTime={time} Pool={pool}")
    };
    format!("{name} {place} Size={} State={}", size(buffer.bytes), buffer.state)
}

fn text(text: &str) -> &str {
    if text.is_empty() { "(null)" } else { text }
}
