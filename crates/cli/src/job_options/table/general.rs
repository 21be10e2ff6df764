//! A job's labels and surroundings, and how the command behaves.

use drover_getopt::Opt;

use super::{Section, Shared, flag, value};
use crate::job_options::{JobOptions, put};

impl<T: 'static> Shared<T> {
    /// For the commands that start the job's processes on its nodes.
    pub const SURROUNDINGS: Section<T> = &[
        value("export", "LIST", "variables to pass: ALL, NONE, NIL, NAME, NAME=VALUE", |job, value| {
            put(&mut job.export, value.raw.map(ToOwned::to_owned))
        })
        .env(&["SBATCH_EXPORT"]),
        flag("propagate", "resource limits to pass, such as STACK,NOFILE", JobOptions::set_propagate)
            .optionally_taking("LIMITS"),
        flag("test-only", "say when it would start, and submit nothing", |job, _| put(&mut job.test_only, true)),
    ];

    pub const GENERAL: Section<T> = &[
        value("job-name", "NAME", "the job's name", |job, value| put(&mut job.request.name, value.label()))
            .short('J')
            .env(&["SBATCH_JOB_NAME"]),
        value("comment", "TEXT", "a note for people", |job, value| put(&mut job.request.comment, value.label())),
        value("extra", "TEXT", "a note for the site's tools", |job, value| put(&mut job.request.extra, value.label())),
        value("bb", "SPEC", "a burst buffer, as capacity=SIZE or as directives", |job, value| {
            job.set_burst_buffer("bb", value.text()?.to_owned())
        })
        .env(&["SBATCH_BURST_BUFFER"]),
        value("bbf", "FILE", "a file of burst buffer directives", JobOptions::read_burst_buffer),
        value("mail-type", "EVENTS", "events to send mail about", JobOptions::add_mail_types),
        value("mail-user", "ADDRESS", "its recipient", |job, value| put(&mut job.request.mail_user, value.text()?)),
        value("chdir", "DIRECTORY", "where it runs", |job, value| put(&mut job.request.work_dir, value.text()?))
            .short('D'),
        value("clusters", "NAME", "the cluster, which must be this one", |job, value| {
            put(&mut job.clusters, value.label())
        })
        .short('M')
        .aliases(&["cluster"])
        .env(&["SLURM_CLUSTERS", "SBATCH_CLUSTERS"]),
        flag("stepmgr", "allow srun --async and swait, as every job does", |_, _| Ok(())),
        flag("quiet", "print no job id or other news", |job, _| put(&mut job.quiet, true)).short('Q'),
        flag("verbose", "list the options in force", |job, _| put(&mut job.verbose, true))
            .short('v')
            .env(&["SBATCH_DEBUG"]),
        Opt::HELP.short('h'),
        Opt::USAGE,
        Opt::VERSION,
    ];
}
