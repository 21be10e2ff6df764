//! Values as YAML. Scalars are written as in JSON, which YAML reads alike.

use std::fmt::Write;

use serde_json::Value;

/// Appends `value` after a `key:` or a `-` that stands `depth` levels in, and ends the line.
pub fn append(text: &mut String, value: &Value, depth: usize) {
    let indent = "  ".repeat(depth + 1);
    match value {
        Value::Object(members) if !members.is_empty() => {
            text.push('\n');
            for (key, member) in members {
                text.extend([&indent, key, ":"]);
                append(text, member, depth + 1);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            text.push('\n');
            for item in items {
                text.extend([&indent, "-"]);
                append(text, item, depth + 1);
            }
        }
        _ => append_on_one_line(text, value),
    }
}

pub fn append_on_one_line(text: &mut String, value: &Value) {
    text.push(' ');
    for letter in value.to_string().chars() {
        // JSON lets these stand as they are, and YAML does not.
        if letter.is_control() || matches!(letter, '\u{2028}' | '\u{2029}' | '\u{fffe}' | '\u{ffff}') {
            // Writing to a string cannot fail.
            let _ = write!(text, "\\u{:04x}", u32::from(letter));
        } else {
            text.push(letter);
        }
    }
    text.push('\n');
}
