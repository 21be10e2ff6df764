//! What one call of `job_submit.lua` can read and change.

use std::sync::Arc;

use drover_control::{Caller, View};
use drover_lua::records::{Description, job_field, partition_field, reservation_field};
use drover_lua::{Host, Level, Log, Value, job_info};
use drover_model::{Job, JobFilter, JobState};
use drover_wire::command::ListJobs;
use tracing::{debug, info, warn};

use super::Review;
use crate::requests::script_of;
use crate::shared::{Shared, now};

const MAX_WARNINGS: usize = 16;

pub struct Session {
    pub shared: Arc<Shared>,
    pub view: Arc<View>,
    pub review: Review,
    /// Absent while the script loads.
    pub job: Option<Description>,
    pub record: Option<Job>,
    /// The queue, once the script has looked at it.
    queue: Option<Vec<Job>>,
}

impl Session {
    pub fn new(shared: &Arc<Shared>, review: Review, job: Option<Description>, record: Option<Job>) -> Self {
        Self { shared: shared.clone(), view: shared.view(), review, job, record, queue: None }
    }

    /// Tells the user, the log and `drover doctor` of something that the script failed to do.
    pub fn report(&mut self, text: String) {
        if self.review.warnings.len() < MAX_WARNINGS && !self.review.warnings.contains(&text) {
            self.shared.submit_script.note_trouble(&text);
            self.review.warnings.push(text);
        }
    }

    fn description(&mut self) -> Option<Value> {
        let (job, accounts, user) = (self.job.as_mut()?, self.view.accounts(), &self.review.caller.user_name);
        let default_account = accounts.user(user).map_or("", |user| &user.default_account);
        let account = job.changes.account.as_deref().unwrap_or(default_account);
        let partition = job.changes.partitions.iter().flat_map(|list| &list.names).next().map_or("", String::as_str);
        let member = accounts.association_for(user, account, partition);
        let qos = member.and_then(|member| accounts.qos(member.effective_default_qos?));
        let defaults = [
            ("default_account", Value::unless_empty(default_account)),
            ("default_qos", qos.map(|qos| qos.name.as_str()).into()),
            ("assoc_qos", member.map(|member| accounts.qos_text(&member.allowed_qos)).into()),
            ("job_id", self.record.as_ref().map(Job::id).into()),
        ];
        Some(Value::table(job.fields().chain(defaults)))
    }

    fn record(&self) -> Option<Value> {
        let record = self.record.as_ref()?;
        let (fields, script) = (job_info(record), script_of(&self.shared, record));
        let fields = fields.entries().map(|(name, value)| (name.clone(), value.clone()));
        Some(Value::table(fields.chain([("script".into(), script.into())])))
    }

    fn queue(&mut self) -> &[Job] {
        self.queue.get_or_insert_with(|| {
            let filter = JobFilter { states: JobState::all().map(i32::from).collect(), ..JobFilter::default() };
            let list = ListJobs { filter: Some(filter), hidden: true, ..ListJobs::default() };
            self.view.jobs(&list, &overseer(), now()).into_iter().flatten().collect()
        })
    }
}

/// The script is the site's, and sees what PrivateData hides.
fn overseer() -> Caller {
    Caller { is_admin: true, ..Caller::default() }
}

impl Host for Session {
    fn read(&mut self, object: &str, field: &str) -> Value {
        let cell = |read: &dyn Fn() -> Value| if field.is_empty() { true.into() } else { read() };
        let view = self.view.clone();
        match object {
            "cluster" => view.config().cluster_name.as_str().into(),
            "job" => self.description().into(),
            "environment" => self.job.as_ref().map(Description::environment).into(),
            "record" => self.record().into(),
            "partitions" => Value::table(view.partitions_of(&self.review.caller).map(|partition| {
                (partition.name.as_str(), cell(&|| partition_field(partition, &view.config().nodes, field)))
            })),
            "reservations" => Value::table(
                view.reservations(&overseer())
                    .iter()
                    .map(|it| (it.name.as_str(), cell(&|| reservation_field(it, field)))),
            ),
            "jobs" => {
                Value::table(self.queue().iter().map(|job| (job.id().to_string(), cell(&|| job_field(job, field)))))
            }
            _ => Value::NIL,
        }
    }

    fn write(&mut self, object: &str, key: &[u8], value: Value) {
        let name = String::from_utf8_lossy(key);
        let (owner, outcome) = match (object, &mut self.job) {
            ("job", Some(job)) => ("job_desc", job.set(&name, &value)),
            ("environment", Some(job)) => ("job_desc.environment", job.set_variable(key, &value)),
            // Its own process's.
            ("variables", _) => return,
            ("record", _) => ("job_rec", Err("a record can only be read; set job_desc".to_owned())),
            _ => (object, Err("it can only be read".to_owned())),
        };
        if let Err(why) = outcome {
            self.report(format!("job_submit.lua set {owner}.{name}, which has no effect: {why}"));
        }
    }

    fn log(&mut self, Log { level, text }: Log) {
        // It may quote a user, who must not be able to forge a line of the log.
        let line = || text.trim_end().replace(char::is_control, " ");
        match level {
            Level::User => self.review.notes.extend(text.lines().map(str::to_owned)),
            Level::Error => warn!("lua: {}", line()),
            Level::Info => info!("lua: {}", line()),
            Level::Verbose | Level::Debug => debug!("lua: {}", line()),
        }
    }
}
