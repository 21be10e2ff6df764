//! Enough of a controller for commands to be answered, and for `control` to read what they pass on unread.

use std::io::Write;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, Once};
use std::thread;

use drover_config::Config;
use drover_control::{Caller, Command, Control, Effect, Event, View};
use drover_model::{Code, Identity, JobRequest, Payload, Stored, Timestamp};
use drover_wire::command::request::Body;
use drover_wire::command::{JobEntry, JobPage, ListJobs, NodePage, Reply, Request, reply};
use drover_wire::frame::{self, FrameError};
use drover_wire::{ClusterDir, Hello};

const SITE: &str = "ClusterName=lab\nGresTypes=gpu\nLicenses=matlab:4\nScronParameters=enable
BurstBufferType=burst_buffer/directory
NodeName=n[1-2] Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=4000 Features=amd,ib
NodeName=n[3-4] CPUs=4 RealMemory=8000 Features=intel Gres=gpu:a100:2
PartitionName=debug Nodes=ALL Default=YES MaxTime=30\nPartitionName=gpu Nodes=n[3-4]";
const NOW: Timestamp = 1_772_625_600;

static CLUSTER: Mutex<Option<Cluster>> = Mutex::new(None);

struct Cluster {
    control: Control,
    view: View,
    root: Arc<Caller>,
}

fn cluster() -> MutexGuard<'static, Option<Cluster>> {
    CLUSTER.lock().expect("a panic ends the process")
}

/// Starts the controller if need be, and makes it forget the last input.
pub fn reset() {
    static LISTENING: Once = Once::new();
    LISTENING.call_once(|| {
        let listener = UnixListener::bind(ClusterDir::new(crate::scratch()).socket("controller")).expect("it is new");
        thread::spawn(move || listener.incoming().flatten().for_each(|socket| drop(serve(socket))));
    });
    *cluster() = None;
}

fn serve(mut socket: UnixStream) -> Result<(), FrameError> {
    let mut bytes = Vec::new();
    frame::append(&mut bytes, &Hello::ours())?;
    socket.write_all(&std::mem::take(&mut bytes))?;
    frame::read::<Hello>(&mut socket, Hello::MAX_BYTES)?;
    let request: Request = frame::read(&mut socket, frame::MAX_BYTES)?;
    let reply = request.body.and_then(|body| cluster().get_or_insert_with(Cluster::new).answer(body));
    frame::append(&mut bytes, &reply.unwrap_or_else(|| Code::NotSupported.because("").into()))?;
    Ok(socket.write_all(&bytes)?)
}

impl Cluster {
    /// It has a job and an array, and no node is connected, so nothing starts.
    fn new() -> Self {
        static CONFIG: LazyLock<Arc<Config>> = LazyLock::new(|| {
            crate::write("slurm.conf", SITE.as_bytes());
            let pool = format!("Pool=fast Path={}/pool Capacity=10GiB", crate::scratch().display());
            crate::write("burst_buffer.conf", pool.as_bytes());
            Arc::new(Config::load(&crate::scratch().join("slurm.conf")).expect("it is valid"))
        });
        let mut control = Control::restore(CONFIG.clone(), Stored::default(), NOW);
        let view = control.take_batch(NOW).expect("a restored control has a first batch").view;
        let root =
            Caller { identity: Identity::default(), user_name: "root".into(), is_admin: true, ..Caller::default() };
        let mut cluster = Self { control, view, root: Arc::new(root) };
        for array in [None, "1-9%2".parse().ok()] {
            let request = JobRequest { name: "naïve".into(), work_dir: "/w".into(), array, ..JobRequest::default() };
            let payload = Arc::new(Payload::default());
            cluster.obey(Command::Submit { request: request.into(), payload, test_only: false });
        }
        cluster
    }

    fn answer(&mut self, body: Body) -> Option<Reply> {
        let command = match body {
            Body::Submit(submit) => {
                let (request, payload) = (submit.job?.into(), submit.payload?.into());
                Command::Submit { request, payload, test_only: submit.test_only }
            }
            // It is never granted, so that no command from the fuzzer is run.
            Body::Allocate(allocate) => {
                self.obey(Command::Allocate { components: allocate.components, script: None, test_only: true });
                return None;
            }
            Body::Act(act) => Command::Act(act.into()),
            Body::UpdateJobs(update) => Command::UpdateJobs(update.into()),
            Body::UpdateNodes(update) => Command::UpdateNodes(update),
            Body::EditPartition(edit) => Command::EditPartition(edit),
            Body::EditReservation(edit) => Command::EditReservation(edit.into()),
            Body::EditAccounts(edit) => Command::EditAccounts(edit),
            Body::ListJobs(list) => return self.jobs(&list),
            Body::History(_) => return self.jobs(&ListJobs::default()),
            Body::ListNodes(_) => {
                let (site, partitions) = (Some(self.view.site_facts(NOW)), self.view.partitions(&self.root));
                let page = NodePage { site, partitions, nodes: self.view.nodes(NOW).collect(), ..NodePage::default() };
                return Some(reply::Body::Nodes(page).into());
            }
            Body::Identify(_) => return Some(reply::Body::Identified(Default::default()).into()),
            Body::ListAccounts(_) => return Some(reply::Body::Accounts(Default::default()).into()),
            Body::ListPriorities(_) => return Some(reply::Body::Priorities(Default::default()).into()),
            Body::ListShares(_) => return Some(reply::Body::Shares(Default::default()).into()),
            Body::Usage(_) => return Some(reply::Body::Usage(Default::default()).into()),
            _ => return None,
        };
        self.obey(command)
    }

    fn obey(&mut self, command: Command) -> Option<Reply> {
        self.control.handle(Event::Command { ticket: 0, key: Vec::new(), caller: self.root.clone(), command }, NOW);
        let batch = self.control.take_batch(NOW)?;
        self.view = batch.view;
        batch.effects.into_iter().find_map(|it| if let Effect::Reply { reply, .. } = it { Some(*reply) } else { None })
    }

    fn jobs(&self, list: &ListJobs) -> Option<Reply> {
        let mut page = JobPage { site: Some(self.view.site_facts(NOW)), ..JobPage::default() };
        for job in self.view.jobs(list, &self.root, NOW).ok()? {
            page.entries.push(JobEntry { request: page.requests.len() as u32, status: Some(job.status) });
            page.requests.push(JobRequest::clone(&job.request));
        }
        Some(reply::Body::Jobs(page).into())
    }
}
