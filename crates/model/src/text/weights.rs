//! Lists such as `CPU=1.0,Mem=0.25G,GRES/gpu=2`.

use super::Invalid;
use super::size::Unit;

const FIXED: [&str; 6] = ["cpu", "mem", "node", "energy", "vmem", "pages"];
const NAMED: [&str; 5] = ["gres", "license", "bb", "fs", "ic"];

/// Gives the weight of one unit of each resource, which for memory is a MiB. `Mem=2G` is 2 for each GiB.
pub fn parse(text: &str) -> Result<Vec<(String, f64)>, Invalid> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(parse_item).collect()
}

fn parse_item(item: &str) -> Result<(String, f64), Invalid> {
    let invalid = || Invalid::new(item, "is not a resource and its weight, such as CPU=1.0, Mem=0.25G or GRES/gpu=2");
    let (resource, weight) = item.split_once('=').ok_or_else(invalid)?;
    let resource = match resource.split_once('/').map(|(kind, name)| (kind.to_ascii_lowercase(), name)) {
        Some((kind, name)) if NAMED.contains(&kind.as_str()) && !name.is_empty() => format!("{kind}/{name}"),
        _ => FIXED
            .into_iter()
            .chain(["billing"])
            .find(|it| it.eq_ignore_ascii_case(resource))
            .ok_or_else(invalid)?
            .into(),
    };
    let (number, suffix) = weight.split_at(weight.trim_end_matches(|letter: char| letter.is_ascii_alphabetic()).len());
    let plain = if resource == "mem" || resource.starts_with("bb/") { Unit::Mebi } else { Unit::One };
    let unit = if suffix.is_empty() { plain } else { Unit::named(suffix).ok_or_else(invalid)? };
    let number = number.parse::<f64>().ok().filter(|number| number.is_finite()).ok_or_else(invalid)?;
    Ok((resource, number * 1024f64.powi(plain as i32 - unit as i32)))
}
