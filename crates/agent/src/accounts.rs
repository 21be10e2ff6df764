//! Job owners, as this node's user database knows them. Look-ups can be slow, so they run on other threads.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use drover_sys::users::{self, User};
use drover_wire::agent::RunKey;
use tokio::sync::mpsc::Sender;

use crate::agent::Message;

const LIFETIME: Duration = Duration::from_secs(10);
const DEADLINE: Duration = Duration::from_secs(60);

/// A uid and a gid.
pub type Owner = (u32, u32);

pub struct Account {
    pub user: User,
    pub groups: Vec<u32>,
}

pub enum Answer {
    Found(Account),
    NoSuchUser,
    TooSlow,
}

pub struct Accounts {
    known: HashMap<Owner, (Option<Account>, Instant)>,
    waiting: HashMap<Owner, Vec<RunKey>>,
    inbox: Sender<Message>,
}

impl Accounts {
    pub fn new(inbox: Sender<Message>) -> Self {
        Self { known: HashMap::new(), waiting: HashMap::new(), inbox }
    }

    /// Says whether `owner` is known now. If not, `run` waits for a [`Message::Account`].
    pub fn ask(&mut self, owner: Owner, run: RunKey) -> bool {
        if self.known.get(&owner).is_some_and(|(_, since)| since.elapsed() < LIFETIME) {
            return true;
        }
        let waiting = self.waiting.entry(owner).or_default();
        waiting.push(run);
        if waiting.len() == 1 {
            let inbox = self.inbox.clone();
            tokio::spawn(async move {
                let answer = tokio::time::timeout(DEADLINE, tokio::task::spawn_blocking(move || look_up(owner))).await;
                let answer = answer.ok().and_then(Result::ok).unwrap_or(Answer::TooSlow);
                let _ = inbox.send(Message::Account(owner, answer)).await;
            });
        }
        false
    }

    /// Returns the runs that waited for this.
    pub fn learn(&mut self, owner: Owner, answer: Answer) -> Vec<RunKey> {
        self.known.retain(|_, (_, since)| since.elapsed() < LIFETIME);
        match answer {
            Answer::Found(account) => drop(self.known.insert(owner, (Some(account), Instant::now()))),
            Answer::NoSuchUser => drop(self.known.insert(owner, (None, Instant::now()))),
            Answer::TooSlow => {}
        }
        self.waiting.remove(&owner).unwrap_or_default()
    }

    pub fn get(&self, owner: Owner) -> Option<&Account> {
        self.known.get(&owner)?.0.as_ref()
    }
}

fn look_up((uid, gid): Owner) -> Answer {
    let Some(user) = users::by_uid(uid) else { return Answer::NoSuchUser };
    let mut groups = users::groups_of(&user.name, user.gid);
    // The job was submitted under `newgrp`.
    if !groups.contains(&gid) {
        groups.push(gid);
    }
    Answer::Found(Account { user, groups })
}
