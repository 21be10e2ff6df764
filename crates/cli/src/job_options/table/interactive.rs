//! Options of the commands that wait for their job: `salloc` and `srun`.

use drover_getopt::Opt;

use super::{Section, Shared, flag};
use crate::job_options::put;

impl<T: 'static> Shared<T> {
    pub const INTERACTIVE: Section<T> = &[
        flag("immediate", "give up unless it can start now, or within SECONDS", |job, value| {
            put(&mut job.request.immediate_seconds, value.number_or(1)?)
        })
        .optionally_taking("SECONDS")
        .short('I'),
        Opt::refused("x11", "Drover does not forward X11; reach the node with ssh -X").optionally_taking("NODES"),
    ];
}
