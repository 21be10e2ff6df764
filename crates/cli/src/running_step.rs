//! A step that has its resources, as the commands that visit one see it.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use drover_client::{Client, NodeStream, unexpected_reply};
use drover_model::{Code, Failure, JobId, JobRef};
use drover_wire::command::{Granted, GrantedPart, NodeContact, progress};
use drover_wire::stream::Open;
use drover_wire::stream::open::Purpose;

/// One node of a step.
pub struct Place<'a> {
    pub part: &'a GrantedPart,
    contact: &'a NodeContact,
    step: u32,
    /// Counted across all parts.
    pub tasks: Vec<u32>,
}

/// The step's grant, if it runs now.
pub fn find(client: &Client, job: JobId, step: u32) -> Result<Granted, Failure> {
    let name = JobRef { step: Some(step), ..JobRef::whole(job) };
    match client.look_at(job, Some(step))? {
        progress::Body::Granted(granted) => Ok(granted),
        progress::Body::Waiting(waiting) => Err(Code::JobPending.because(waiting.explanation)),
        progress::Body::Ending(_) | progress::Body::Ended(_) => {
            Err(Code::InvalidJobId.because(format!("step {name} has ended; `sacct -j {name}` says how")))
        }
        _ => Err(unexpected_reply()),
    }
}

/// The nodes of each part in turn.
pub fn places(granted: &Granted) -> Vec<Place<'_>> {
    let (mut places, mut first_task) = (Vec::new(), 0);
    for part in &granted.parts {
        let nodes = part.layout.iter().flat_map(|layout| &layout.nodes);
        places.extend(nodes.clone().zip(&part.nodes).map(|(node, contact)| {
            let tasks = node.task_ids.iter().map(|id| first_task + id).collect();
            Place { part, contact, step: granted.step.unwrap_or_default(), tasks }
        }));
        first_task += nodes.map(|node| node.task_ids.len() as u32).sum::<u32>();
    }
    places
}

/// This machine's address as the step's nodes see it.
pub fn own_address(granted: &Granted) -> Option<IpAddr> {
    let addresses = granted.parts.iter().flat_map(|part| &part.nodes).map(|node| node.stream_address.as_str());
    // Another machine tells most, and a name costs a look-up.
    let cost = |address: &&str| address.parse::<SocketAddr>().map_or(1, |it| if it.ip().is_loopback() { 2 } else { 0 });
    drover_sys::address_towards(addresses.min_by_key(cost)?)
}

impl Place<'_> {
    pub fn name(&self) -> &str {
        self.contact.spec.as_ref().map_or("", |spec| &spec.name)
    }

    /// The address of the node's machine.
    pub fn host(&self) -> &str {
        self.contact.stream_address.rsplit_once(':').map_or("", |(host, _port)| host)
    }

    pub fn open(&self, client: &Client, purpose: Purpose, patience: Duration) -> Result<NodeStream, Failure> {
        let job = self.part.status.as_ref().ok_or_else(unexpected_reply)?;
        let (node, address) = (self.name().to_owned(), self.contact.stream_address.clone());
        let open = Open { node, address, job: job.id, attempt: job.attempt, step: self.step, purpose: Some(purpose) };
        client.open_stream(open, patience)
    }
}
