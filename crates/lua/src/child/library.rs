//! The `slurm` table.

use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use drover_model::text::time::parse_limit;
use mlua::{ExternalResult, Lua, MultiValue, Table};

use super::convert::{self, PRELUDE};
use crate::codes::ERRORS;
use crate::messages::{self, Remark, Topic};
use crate::records::{JOB_FLAGS, MAIL_FLAGS};
use crate::value::{MEM_PER_CPU, NICE_OFFSET, NO_VAL16, NO_VAL64};
use crate::{INFINITE, NO_VAL, Value};

const INTEGERS: &[(&str, i64)] = &[
    ("SUCCESS", 0),
    ("ERROR", -1),
    ("FAILURE", -1),
    ("NO_VAL", NO_VAL as i64),
    ("NO_VAL16", NO_VAL16 as i64),
    ("NO_VAL8", 0xfe),
    ("INFINITE", INFINITE as i64),
    ("INFINITE16", 0xffff),
    ("INFINITE8", 0xff),
    ("NICE_OFFSET", NICE_OFFSET),
    ("ALLOC_SID_ADMIN_HOLD", 1),
    ("ALLOC_SID_USER_HOLD", 2),
    ("JOB_SHARED_NONE", 0),
    ("JOB_SHARED_OK", 1),
    ("JOB_SHARED_USER", 2),
    ("JOB_SHARED_MCS", 3),
    ("JOB_SHARED_TOPO", 4),
    ("SHARED_FORCE", 0x8000),
];

/// Returns what `prelude.lua` does.
pub fn install(lua: &Lua, socket: &Arc<UnixStream>) -> mlua::Result<Table> {
    let slurm = lua.create_table_from(INTEGERS.iter().chain(JOB_FLAGS).copied())?;
    for (name, number, ..) in ERRORS {
        slurm.set(format!("ESLURM_{name}"), *number)?;
    }
    for (_, name, bit) in MAIL_FLAGS {
        slurm.set(*name, *bit)?;
    }
    for (name, number) in [("NO_VAL64", NO_VAL64), ("INFINITE64", NO_VAL64), ("MEM_PER_CPU", MEM_PER_CPU)] {
        slurm.set(name, number)?;
    }
    slurm.set("SLURM_BB_BUSY", "BUSY")?;
    slurm.set("time_str2mins", lua.create_function(|_, text: String| Ok(parse_limit(&text).unwrap_or(NO_VAL)))?)?;
    lua.globals().set("slurm", slurm)?;

    let remark = |topic: Topic| {
        let socket = socket.clone();
        lua.create_function(move |lua, values: MultiValue| {
            let values = values.iter().map(convert::from_lua).collect();
            messages::send(&socket, &Remark { topic: topic.into(), values }).into_lua_err()?;
            let answer = if topic == Topic::Read { messages::receive(&mut &*socket) } else { Ok(Value::NIL) };
            convert::to_lua(lua, &answer.into_lua_err()?)
        })
    };
    let environment = lua.create_function(|lua, ()| {
        let variables = std::env::vars_os().map(|(name, value)| (name.into_vec(), value.into_vec()));
        convert::to_lua(lua, &Value::table(variables))
    })?;
    let services = (remark(Topic::Read)?, remark(Topic::Write)?, remark(Topic::Log)?, environment);
    let prelude: Table = lua.load(include_str!("prelude.lua")).set_name("=slurm").call(services)?;
    lua.set_named_registry_value(PRELUDE, &prelude)?;
    lua.load(include_str!("older_lua.lua")).set_name("=slurm").exec()?;
    Ok(prelude)
}
