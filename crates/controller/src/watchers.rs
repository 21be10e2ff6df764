//! Commands that follow a job or a step.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use drover_control::{Attendant, Subject};
use drover_wire::command::progress;
use tokio::sync::mpsc::{self, Receiver, Sender};

use crate::shared::lock;

/// News beyond this is dropped for a command that is not reading. It still looks at the view when it does.
const MAX_UNREAD: usize = 32;

/// None means only that the view has changed.
pub type News = Option<Box<progress::Body>>;
type Listener = (Attendant, Sender<News>);

#[derive(Default)]
pub struct Watchers {
    senders: Mutex<HashMap<Subject, Vec<Listener>>>,
    last_id: AtomicU64,
}

pub struct Subscription<'a> {
    pub id: Attendant,
    pub news: Receiver<News>,
    subject: Subject,
    watchers: &'a Watchers,
}

impl Watchers {
    pub fn subscribe(&self, subject: Subject) -> Subscription<'_> {
        let (sender, news) = mpsc::channel(MAX_UNREAD);
        let id = self.last_id.fetch_add(1, Ordering::Relaxed);
        lock(&self.senders).entry(subject).or_default().push((id, sender));
        Subscription { id, news, subject, watchers: self }
    }

    pub fn tell(&self, subject: Subject, news: &News) {
        for (_, sender) in lock(&self.senders).get(&subject).into_iter().flatten() {
            let _ = sender.try_send(news.clone());
        }
    }

    /// Makes every command ask again, for a `Control` that has been restored and knows none of them.
    pub fn dismiss_all(&self) {
        lock(&self.senders).clear();
    }
}

impl Drop for Subscription<'_> {
    fn drop(&mut self) {
        let mut senders = lock(&self.watchers.senders);
        let Some(list) = senders.get_mut(&self.subject) else { return };
        list.retain(|(id, _)| *id != self.id);
        if list.is_empty() {
            senders.remove(&self.subject);
        }
    }
}
