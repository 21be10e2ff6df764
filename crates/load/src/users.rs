//! The site's users, and their requests as a login node passes them on.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Result, bail};
use drover_client::random_key;
use drover_model::{Identity, JobRequest, Payload, RELEASE, Resources, StepRequest};
use drover_net::{Connection, Credentials};
use drover_wire::agent::{Open, open};
use drover_wire::command::{Allocate, Empty, Forwarded, Reply, Request, Submit, reply, request::Body};
use drover_wire::frame::MAX_BYTES;
use prost::Message;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use crate::Size;
use crate::cluster::{CPUS_PER_NODE, Cluster};

/// No account on the machine has these, so each user is named by the number.
pub const FIRST_UID: u32 = 2_000_000;
const USERS_PER_ACCOUNT: u32 = 20;
const SUBMITTERS: u32 = 64;
/// Nodes, CPUs on each, and minutes. Each user keeps to two of them.
const SHAPES: [(u32, u32, u32); 7] =
    [(1, 1, 60), (1, 4, 240), (1, 1, 720), (1, 8, 120), (1, 2, 30), (1, 32, 1440), (4, 32, 480)];

/// Puts them in accounts, under limits that the busiest reach.
pub fn add(cluster: &Cluster, size: &Size) -> Result<()> {
    let even_share = (size.nodes * CPUS_PER_NODE).div_ceil(size.users);
    let (of_user, of_account) = ((4 * even_share).max(4 * CPUS_PER_NODE), 3 * even_share * USERS_PER_ACCOUNT);
    let users: Vec<String> = (0..size.users).map(|user| (FIRST_UID + user).to_string()).collect();
    for (number, members) in users.chunks(USERS_PER_ACCOUNT as usize).enumerate() {
        let (name, shares) = (format!("group{number}"), format!("fairshare={}", 1 + number % 5));
        cluster
            .commands()
            .call(0, &["sacctmgr", "-i", "add", "account", &name, &shares, &format!("GrpTRES=cpu={of_account}")])?;
        let (account, limit) = (format!("account={name}"), format!("GrpTRES=cpu={of_user}"));
        cluster
            .commands()
            .call(0, &["sacctmgr", "-i", "add", "user", &members.join(","), &account, &limit, "MaxJobs=400"])?;
    }
    Ok(())
}

pub struct Login(Connection);

impl Login {
    pub async fn open(credentials: &Credentials) -> Result<Self> {
        let (mut connection, _) = credentials.connect().await?;
        connection.writer.send(&Open { purpose: Some(open::Purpose::Commands(Empty {})) }).await?;
        Ok(Self(connection))
    }

    /// Returns the first reply.
    pub async fn ask(&mut self, uid: u32, body: Body) -> Result<Reply> {
        let request = Request { key: random_key()?, body: Some(body), ..Request::default() }.encode_to_vec();
        let caller = Some(Identity { uid, gid: uid, groups: Vec::new() });
        self.0.writer.send(&Forwarded { caller, release: RELEASE.into(), request }).await?;
        match self.0.reader.read(MAX_BYTES).await? {
            Reply { body: Some(reply::Body::Failure(failure)), .. } => bail!("the controller refused: {failure}"),
            reply => Ok(reply),
        }
    }
}

pub struct Submitters {
    pub login: Credentials,
    pub users: u32,
    pub submitted: u32,
}

impl Submitters {
    /// Submits `count` more jobs, one for each user in turn, at most one in each `gap`.
    pub async fn submit(&mut self, count: u32, gap: Duration) -> Result<()> {
        let (first, users, began) = (self.submitted, self.users, Instant::now());
        let (next, mut submitters) = (Arc::new(AtomicU32::new(0)), JoinSet::new());
        for _ in 0..SUBMITTERS {
            let (mut login, next) = (Login::open(&self.login).await?, next.clone());
            submitters.spawn(async move {
                while let Some(number) = Some(next.fetch_add(1, Relaxed)).filter(|number| *number < count) {
                    if !gap.is_zero() {
                        sleep_until(began + gap * number).await;
                    }
                    let (user, round) = ((first + number) % users, (first + number) / users);
                    login.ask(FIRST_UID + user, submission(user, round)).await?;
                }
                anyhow::Ok(())
            });
        }
        submitters.join_all().await.into_iter().collect::<Result<()>>()?;
        self.submitted += count;
        Ok(())
    }
}

fn submission(user: u32, round: u32) -> Body {
    let (nodes, cpus, minutes) = SHAPES[(user + 3 * (round % 2)) as usize % SHAPES.len()];
    let folder = format!("/home/{}/study", FIRST_UID + user);
    let resources = Resources { min_nodes: Some(nodes), cpus_per_task: Some(cpus), ..Resources::default() };
    let job = JobRequest {
        name: format!("sample-{round}"),
        resources: Some(resources),
        time_limit: Some(minutes),
        command: format!("{folder}/run.sh"),
        submit_line: format!("sbatch -J sample-{round} run.sh"),
        submit_host: "login1".into(),
        submit_dir: folder.clone(),
        work_dir: folder.clone(),
        ..JobRequest::default()
    };
    let variables = (0..40).map(|number| format!("VARIABLE_{number}=/opt/software/package-{number}/bin"));
    let payload = Payload {
        script: b"#!/bin/sh\nexec ./analyse\n".into(),
        environment: variables.chain([format!("PWD={folder}")]).map(String::into_bytes).collect(),
        ..Payload::default()
    };
    Body::Submit(Submit { job: Some(job), payload: Some(payload), ..Submit::default() })
}

/// What `srun -N NODES` asks for.
pub fn on_every_node(nodes: u32) -> Body {
    let resources = Some(Resources { min_nodes: Some(nodes), ..Resources::default() });
    let step = StepRequest { name: "wide".into(), resources: resources.clone(), ..StepRequest::default() };
    let job = JobRequest {
        name: "wide".into(),
        work_dir: "/".into(),
        resources,
        first_step: Some(step.into()),
        ..JobRequest::default()
    };
    Body::Allocate(Allocate { components: vec![job], ..Allocate::default() })
}
