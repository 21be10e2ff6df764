//! The keys of `burst_buffer.conf`, and those of `slurm.conf` that bring it into play.

use drover_model::text::capacity;
use drover_model::{BufferKind, BufferPool};

use super::Rule::{Flags, Judge, Missing, Needless, Read};
use super::{Rows, Table, set, turns_off, why};
use crate::Verdict::{self, Honoured, NotNeeded, NotSupported};
use crate::report::quoted;
use crate::text::value::{Parsed, choice, is_one_of, within, yes_no};
use crate::{Buffers, Config};

const KINDS: &[(&str, BufferKind)] =
    &[("directory", BufferKind::Directory), ("datawarp cray", BufferKind::Datawarp), ("lua", BufferKind::Lua)];

pub const SITE: Rows<Config> = &[("BurstBufferType", Judge(kind))];

pub const KEYS: Table<Buffers> = Table {
    scope: "burst_buffer.conf",
    topics: &[&[
        ("AllowUsers", Read(|b, v| set(&mut b.allow_users, users(v)))),
        ("DenyUsers", Read(deny_users)),
        ("DefaultPool", Judge(|b, v| set(&mut b.default_pool, Ok(v.to_owned())).map(|()| unless_lua(b)))),
        ("Directive", Judge(|b, v| set(&mut b.directive, directive(v)).map(|()| only_for(b, BufferKind::Lua)))),
        ("Flags", Flags(FLAGS)),
        ("PrivateData", Read(|b, v| set(&mut b.private_data, yes_no(v)))),
        (
            "GetSysState",
            Judge(|b, v| set(&mut b.state_program, absolute(v)).map(|()| only_for(b, BufferKind::Datawarp))),
        ),
        (
            "GetSysStatus",
            Judge(|b, v| set(&mut b.status_program, absolute(v)).map(|()| only_for(b, BufferKind::Datawarp))),
        ),
        ("StageInTimeout", Read(|b, v| timeout(v, &mut b.stage_in_timeout))),
        ("StageOutTimeout", Read(|b, v| timeout(v, &mut b.stage_out_timeout))),
        ("ValidateTimeout", Read(|b, v| timeout(v, &mut b.validate_timeout))),
        ("OtherTimeout", Read(|b, v| timeout(v, &mut b.other_timeout))),
        ("PollInterval", Judge(|b, v| timeout(v, &mut b.poll_interval).map(|()| only_for(b, BufferKind::Lua)))),
        ("Granularity", Missing("each pool has its own; for burst_buffer/directory, put it on the Pool= line")),
        (
            "CreateBuffer DestroyBuffer StartStageIn StartStageOut StopStageIn StopStageOut JobSizeLimit UserSizeLimit
             PrioBoostUse PrioBoostAlloc",
            Needless(why::RETIRED),
        ),
    ]],
};

const FLAGS: Rows<Buffers> = &[
    ("DisablePersistent", Read(|b, _| set(&mut b.disable_persistent, Ok(true)))),
    ("EnablePersistent", Judge(|b, _| set(&mut b.enable_persistent, Ok(true)).map(|()| unless_lua(b)))),
    (
        "EmulateCray",
        Judge(|b, _| {
            set(&mut b.emulate_cray, Ok(true)).map(|()| NotNeeded("persistent buffers are always remembered"))
        }),
    ),
    ("PrivateData", Read(|b, _| set(&mut b.private_data, Ok(true)))),
    ("TeardownFailure", Read(|b, _| set(&mut b.teardown_failure, Ok(true)))),
    ("SetExecHost", Missing("dw_wlm_cli is not told from which host an interactive job was submitted")),
];

pub const POOL_KEYS: Table<BufferPool> = Table {
    scope: "pool",
    topics: &[&[
        ("Pool", Read(|p, v| set(&mut p.name, Ok(v.to_owned())))),
        ("Path", Read(|p, v| set(&mut p.path, absolute(v)))),
        ("Capacity", Read(|p, v| set(&mut p.bytes, size(v)))),
        ("Granularity", Read(|p, v| set(&mut p.granularity, size(v)))),
    ]],
};

fn kind(config: &mut Config, value: &str) -> Parsed<Verdict> {
    let name = value.rsplit('/').next().unwrap_or(value);
    if turns_off(value) {
        return Ok(NotNeeded(why::TURNED_OFF));
    }
    if value.contains(',') || is_one_of(name, "generic") {
        return Ok(NotSupported("there are no burst buffers; choose one of directory, datawarp and lua"));
    }
    set(&mut config.buffers.kind, choice(name, KINDS)).map(|()| Honoured)
}

fn only_for(buffers: &Buffers, kind: BufferKind) -> Verdict {
    if buffers.kind == kind { Honoured } else { NotNeeded("it is for another BurstBufferType") }
}

fn unless_lua(buffers: &Buffers) -> Verdict {
    if buffers.kind == BufferKind::Lua { NotNeeded("burst_buffer/lua does not use it") } else { Honoured }
}

fn users(list: &str) -> Parsed<Vec<String>> {
    Ok(list.split([',', ':']).map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect())
}

fn deny_users(buffers: &mut Buffers, list: &str) -> Parsed<()> {
    if !buffers.allow_users.is_empty() {
        return Err("AllowUsers is set too; keep one of them".to_owned());
    }
    set(&mut buffers.deny_users, users(list))
}

fn directive(word: &str) -> Parsed<String> {
    if word.is_empty() || word.contains(|c: char| c == '#' || c.is_whitespace()) {
        return Err(format!("{} is not one word; write what follows the #, such as BB_LUA", quoted(word)));
    }
    Ok(word.to_owned())
}

fn absolute(path: &str) -> Parsed<String> {
    let trimmed = Some(path.trim_end_matches('/')).filter(|path| path.starts_with('/'));
    trimmed.map(str::to_owned).ok_or_else(|| format!("{} is not an absolute path beneath /", quoted(path)))
}

/// As in Slurm, 0 leaves the default.
fn timeout(word: &str, seconds: &mut u32) -> Parsed<()> {
    within(word, 0, i32::MAX as u64).map(|given| *seconds = if given == 0 { *seconds } else { given })
}

fn size(word: &str) -> Parsed<u64> {
    match capacity::parse(word) {
        Ok(0) => Err("it must be more than 0".to_owned()),
        read => read.map_err(|_| format!("{} is not a size, like 500MB or 10GiB", quoted(word))),
    }
}
