//! What other programs wrote: workload traces, Slurm's listings, and a burst buffer back end's answers.
//!
//! The last two are private to crates that would bring in both daemons, so their files are compiled here.
#![no_main]
#![allow(dead_code)]

#[path = "../../crates/admin/src/migrate"]
mod migrate {
    #[path = "history/record.rs"]
    pub mod record;
    #[path = "slurm/rows.rs"]
    pub mod slurm;
}
#[path = "../../crates/controller/src/buffers/survey.rs"]
mod survey;

use migrate::{record, slurm};

enum Fault {
    Failed(String),
}

/// Each line of `text` is a row of sacct's, written as `FIELD=VALUE|…` so that a change hits one field.
fn history(text: &str) {
    let fields: Vec<_> = record::FIELDS.split(' ').collect();
    let row = |line: &str| {
        let value = |field: &&str| line.split('|').find_map(|it| it.strip_prefix(field)?.strip_prefix('='));
        fields.iter().map(|field| value(field).unwrap_or_default()).collect::<Vec<_>>().join("|") + "\n"
    };
    let (listing, mut job) = (text.lines().map(row).collect::<String>(), None);
    let read = slurm::read(&mut listing.as_bytes(), "|", &fields, |row| {
        match &mut job {
            Some(job) => record::add_step(job, &row),
            None => job = record::job(&row).ok(),
        }
        Ok(())
    });
    read.expect("every row has its fields");
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((kind, mut content)) = input.split_first() else { return };
    let text = String::from_utf8_lossy(content);
    match kind {
        b't' => drop(drover_sim::swf::read(content, None)),
        b'h' => history(&text),
        b'b' => {
            drop(survey::pools(&text));
            survey::parse(&text).iter().for_each(|answer| drop(survey::persistent(answer, answer)));
        }
        _ => drop(slurm::read(&mut content, "|", &["Pairs", "TRES"], |row| {
            drop((slurm::Pairs::of(row.raw("Pairs")).list("Users"), slurm::tres(row.raw("TRES"))));
            Ok(())
        })),
    }
});
