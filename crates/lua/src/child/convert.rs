//! Between the interpreter's values and those that cross the socket.

use mlua::{Function, Lua, Table};

use crate::Value;
use crate::value::Kind;

/// The registry's name for what `prelude.lua` returns.
pub const PRELUDE: &str = "drover.prelude";
/// A table may hold itself.
const MAX_DEPTH: usize = 4;

pub fn to_lua(lua: &Lua, value: &Value) -> mlua::Result<mlua::Value> {
    let proxy =
        |maker: &str, name: &str| lua.named_registry_value::<Table>(PRELUDE)?.get::<Function>(maker)?.call(name);
    Ok(match &value.kind {
        None => mlua::Value::Nil,
        Some(Kind::Boolean(boolean)) => mlua::Value::Boolean(*boolean),
        Some(Kind::Integer(integer)) => mlua::Value::Integer(*integer),
        Some(Kind::Float(float)) => mlua::Value::Number(*float),
        Some(Kind::Text(text)) => mlua::Value::String(lua.create_string(text)?),
        Some(Kind::Object(name)) => proxy("object", name)?,
        Some(Kind::Collection(name)) => proxy("collection", name)?,
        Some(Kind::Table(_)) => {
            let table = lua.create_table()?;
            value.entries().try_for_each(|(key, value)| table.raw_set(to_lua(lua, key)?, to_lua(lua, value)?))?;
            mlua::Value::Table(table)
        }
    })
}

/// A function or the like becomes `nil`.
pub fn from_lua(value: &mlua::Value) -> Value {
    nested(value, MAX_DEPTH)
}

fn nested(value: &mlua::Value, depth: usize) -> Value {
    match value {
        mlua::Value::Boolean(boolean) => (*boolean).into(),
        mlua::Value::Integer(integer) => (*integer).into(),
        mlua::Value::Number(float) => (*float).into(),
        mlua::Value::String(text) => text.as_bytes().to_vec().into(),
        mlua::Value::Table(table) if depth > 0 => {
            Value::table(table.pairs().flatten().map(|(key, value)| (nested(&key, 0), nested(&value, depth - 1))))
        }
        _ => Value::NIL,
    }
}
