use drover_cli::sbatch::TABLE;
use serde_json::json;

use super::{JOB, OWN};

#[test]
fn each_option_is_one_that_sbatch_has() {
    for field in JOB.iter().filter(|field| !["", OWN].contains(&field.option)) {
        assert!(TABLE.options().any(|option| option.long == field.option), "{}", field.name);
    }
}

#[test]
fn values_become_what_a_user_would_type() {
    for (name, value, expected) in [
        ("time_limit", json!(5), Ok(Some("5"))),
        ("time_limit", json!({"set": true, "infinite": false, "number": 5}), Ok(Some("5"))),
        ("time_limit", json!({"set": false, "infinite": true}), Ok(Some("UNLIMITED"))),
        ("time_limit", json!({"set": false, "number": 5}), Ok(None)),
        ("time_limit", json!({"set": true}), Err(())),
        ("begin_time", json!({"number": 1_800_000_000}), Ok(Some("uts1800000000"))),
        ("deadline", json!(0), Ok(None)),
        ("hold", json!("yes"), Err(())),
        ("required_nodes", json!(["n1", "n[3-4]"]), Ok(Some("n1,n[3-4]"))),
        ("required_nodes", json!(["./hosts"]), Err(())),
        ("excluded_nodes", json!("./hosts"), Err(())),
        ("current_working_directory", json!("work"), Err(())),
        ("cpus_per_tres", json!("gres/gpu:4"), Ok(Some("4"))),
        ("mail_type", json!(["END", "TIME=90%", "TIME=100%"]), Ok(Some("END,TIME_LIMIT_90,TIME_LIMIT"))),
        ("environment", json!(["A=\0"]), Err(())),
    ] {
        let text = JOB.iter().find(|field| field.name == name).unwrap().text(&value);
        assert_eq!(text.as_ref().map(Option::as_deref).map_err(drop), expected, "{name}: {value}");
    }
}
