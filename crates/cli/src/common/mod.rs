//! What every command needs: its options, its output, its errors, names and local time.

mod clock;
mod clusters;
mod console;
mod dialogue;
mod error;
mod input;
mod jobs;
mod names;
mod options;
mod paint;
mod progress;
mod reasons;
mod tasks;

pub use clock::Clock;
pub use clusters::{check_clusters, without_clusters};
pub use console::{Console, run};
pub use dialogue::{next_command, read_line, split_words};
pub use error::{Error, Result, chosen_code, with_chosen_code};
pub use input::read_at_most;
pub use jobs::{enclosing_job, job_id};
pub use names::{Names, gid_named, uid_named};
pub use options::{Choice, choices, read_options, version};
pub use paint::{Paint, printable, size_text};
pub use progress::Progress;
pub use reasons::reason_in_plain_words;
pub use tasks::waiting_tasks_text;
