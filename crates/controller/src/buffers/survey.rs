//! The JSON in which back ends describe what they have.

use drover_model::{BufferPool, PersistentBuffer};
use serde_json::Value;

use super::Fault;

/// Some releases of `dw_wlm_cli` print Python's notation.
pub fn parse(text: &str) -> Result<Value, Fault> {
    let from_python = || {
        let text = text.replace("u'", "'").replace('\'', "\"");
        serde_json::from_str(&text.replace("True", "true").replace("False", "false").replace("None", "null"))
    };
    serde_json::from_str(text)
        .or_else(|error| from_python().map_err(|_| Fault::Failed(format!("its answer is not JSON: {error}"))))
}

pub fn list<'a>(document: &'a Value, key: &str) -> &'a [Value] {
    document[key].as_array().map_or(&[], Vec::as_slice)
}

pub fn number(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_f64().map(|it| it as u64)).or_else(|| value.as_str()?.parse().ok())
}

/// Their amounts are given in grains.
pub fn pools(text: &str) -> Result<Vec<BufferPool>, Fault> {
    let pool = |pool: &Value| {
        let (granularity, quantity) = (number(&pool["granularity"]).unwrap_or(1).max(1), number(&pool["quantity"])?);
        Some(BufferPool {
            name: pool["id"].as_str().filter(|name| !name.is_empty())?.to_owned(),
            bytes: quantity.checked_mul(granularity)?,
            granularity,
            taken: quantity.saturating_sub(number(&pool["free"]).unwrap_or(quantity)) * granularity,
            path: String::new(),
        })
    };
    let pools: Option<_> = list(&parse(text)?, "pools").iter().map(pool).collect();
    pools.ok_or_else(|| Fault::Failed("each pool needs an id, and a quantity that is in range".to_owned()))
}

/// DataWarp's sessions that belong to no job, whose tokens would be numbers.
pub fn persistent(sessions: &Value, instances: &Value) -> Vec<PersistentBuffer> {
    let buffer = |session: &Value| {
        let name = session["token"].as_str().filter(|name| !name.starts_with(|first: char| first.is_ascii_digit()))?;
        let own = list(instances, "instances").iter().filter(|it| it["links"]["session"] == session["id"]);
        Some(PersistentBuffer {
            name: name.to_owned(),
            bytes: own.filter_map(|it| number(&it["capacity"]["bytes"])).fold(0, u64::saturating_add),
            uid: number(&session["owner"])?.try_into().ok()?,
            create_time: session["created"].as_i64().unwrap_or_default(),
            ..PersistentBuffer::default()
        })
    };
    list(sessions, "sessions").iter().filter_map(buffer).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pools_are_counted_in_grains() {
        for (text, expected) in [
            (r#"{"pools": [{"id": "a", "granularity": 16, "quantity": 10, "free": 4}]}"#, Some((160, 96))),
            ("{u'pools': [{u'id': u'a', u'granularity': 16, u'quantity': 10, u'hidden': False}]}", Some((160, 0))),
            (r#"{"pools": [{"id": "a", "granularity": 18446744073709551615, "quantity": 2}]}"#, None),
            (r#"{"pools": [{"quantity": 2}]}"#, None),
            ("no pools", None),
        ] {
            assert_eq!(pools(text).ok().map(|pools| (pools[0].bytes, pools[0].taken)), expected, "{text}");
        }
    }
}
