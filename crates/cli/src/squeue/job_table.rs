//! The table of jobs. Most jobs are turned into lines as they come, and only what may share a line is kept whole.

use drover_model::{Job, JobState};

use super::fields::{Context, JobValue};
use super::rows;
use crate::common::Console;
use crate::table::{Layout, Order, Sheet};

pub struct Columns {
    pub layout: Layout<JobValue>,
    pub order: Order<JobValue>,
}

#[derive(Default)]
pub struct JobTable {
    sheet: Sheet,
    count: usize,
    /// Waiting parts of arrays that have been split, each with its place in the listing.
    parts: Vec<(usize, Job)>,
}

impl JobTable {
    pub fn add(&mut self, job: &Job, columns: &Columns, context: &Context<'_>) {
        let options = context.options;
        let is_part = job.task().is_some() || job.waiting_tasks() != job.request.indexes();
        self.count += 1;
        if is_part && job.shown_state() == JobState::Pending && !options.splits_arrays && !options.keeps_tasks_apart {
            self.parts.push((self.count, job.clone()));
        } else {
            self.add_lines(self.count, job, columns, context);
        }
    }

    pub fn print(mut self, columns: &Columns, context: &Context<'_>, console: &mut Console) {
        let mut parts = std::mem::take(&mut self.parts);
        rows::merge_waiting_tasks(&mut parts);
        parts.iter().for_each(|(place, job)| self.add_lines(*place, job, columns, context));
        context.options.report.print_header(console, context.clock, &columns.layout);
        for lines in self.sheet.in_order(&columns.order) {
            if console.is_closed() {
                break;
            }
            console.put(lines);
        }
    }

    fn add_lines(&mut self, place: usize, job: &Job, Columns { layout, order }: &Columns, context: &Context<'_>) {
        rows::each_row(job, context.options, |row| {
            self.sheet.add((layout, order), context.clock, place, |field| (field.value)(row, context));
        });
    }
}
