//! The sizes of burst buffers. Unlike Slurm's other sizes, KB to PB are powers of 1000.

use super::{Invalid, digits, split_number};

/// The largest first, and of each pair the binary one.
const UNITS: [(&str, u64); 10] = [
    ("PiB", 1 << 50),
    ("PB", 1_000_000_000_000_000),
    ("TiB", 1 << 40),
    ("TB", 1_000_000_000_000),
    ("GiB", 1 << 30),
    ("GB", 1_000_000_000),
    ("MiB", 1 << 20),
    ("MB", 1_000_000),
    ("KiB", 1 << 10),
    ("KB", 1_000),
];
/// So that rounding and adding sizes cannot overflow.
const MAX_BYTES: u64 = 1 << 62;

/// Reads `500`, `10G`, `10GiB` or `10GB`.
pub fn parse(text: &str) -> Result<u64, Invalid> {
    let (number, suffix) = split_number(text);
    let names = |name: &str| name.eq_ignore_ascii_case(suffix) || name[..1].eq_ignore_ascii_case(suffix);
    let unit = if suffix.is_empty() { Some(1) } else { UNITS.iter().find(|(name, _)| names(name)).map(|unit| unit.1) };
    let bytes = digits::<u64>(number).zip(unit).and_then(|(number, unit)| number.checked_mul(unit));
    bytes.filter(|bytes| *bytes <= MAX_BYTES).ok_or_else(|| Invalid::new(text, "is not a size, like 500MB or 10GiB"))
}

/// In the largest unit that divides it.
pub fn format(bytes: u64) -> String {
    match UNITS.iter().find(|(_, unit)| bytes > 0 && bytes.is_multiple_of(*unit)) {
        Some((name, unit)) => format!("{}{name}", bytes / unit),
        None => bytes.to_string(),
    }
}

/// To a tenth of a binary unit, for people.
pub fn approximate(bytes: u64) -> String {
    match UNITS.iter().step_by(2).find(|(_, unit)| bytes >= *unit) {
        Some((name, unit)) => format!("{:.1} {name}", bytes as f64 / *unit as f64),
        None => format!("{bytes} bytes"),
    }
}
