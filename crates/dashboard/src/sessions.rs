//! Who is signed in. A link's code is good once, for a session's secret, which is good for the dashboard alone.

use std::collections::HashMap;
use std::sync::Mutex;

use blake3::{Hash, hash};
use drover_model::{Code, Failure, Timestamp};
use drover_sys::lock;

pub const LINK_SECONDS: u32 = 10 * 60;
pub const SESSION_SECONDS: u32 = 12 * 3600;
/// Of links, and again of sessions. One more ends that user's oldest.
const MAX_PER_USER: usize = 16;

#[derive(Default)]
pub struct Sessions {
    links: Passes,
    open: Passes,
}

/// By the hashes of their secrets, so that the time of a look-up says nothing of any secret.
#[derive(Default)]
struct Passes(Mutex<HashMap<Hash, Pass>>);

struct Pass {
    uid: u32,
    token: String,
    end: Timestamp,
}

impl Sessions {
    /// Returns a link's code, and when it expires.
    pub fn invite(&self, uid: u32, token: String, now: Timestamp) -> Result<(String, Timestamp), Failure> {
        let end = now + i64::from(LINK_SECONDS);
        Ok((self.links.add(Pass { uid, token, end }, now)?, end))
    }

    /// Returns the session's secret, if the code is good.
    pub fn begin(&self, code: &str, now: Timestamp) -> Result<Option<String>, Failure> {
        let link = self.links.take(code).filter(|link| link.end > now);
        link.map(|link| self.open.add(Pass { end: now + i64::from(SESSION_SECONDS), ..link }, now)).transpose()
    }

    pub fn token(&self, secret: &str, now: Timestamp) -> Option<String> {
        lock(&self.open.0).get(&hash(secret.as_bytes())).filter(|pass| pass.end > now).map(|pass| pass.token.clone())
    }

    pub fn end(&self, secret: &str) {
        self.open.take(secret);
    }
}

impl Passes {
    fn add(&self, pass: Pass, now: Timestamp) -> Result<String, Failure> {
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(|error| Code::Other.because(format!("no secret can be made: {error}")))?;
        let (secret, mut passes) = (format!("{:032x}", u128::from_le_bytes(random)), lock(&self.0));
        passes.retain(|_, other| other.end > now);
        let own = || passes.iter().filter(|(_, other)| other.uid == pass.uid);
        let oldest = own().min_by_key(|(_, other)| other.end).map(|(key, _)| *key);
        if let Some(oldest) = oldest.filter(|_| own().count() >= MAX_PER_USER) {
            passes.remove(&oldest);
        }
        passes.insert(hash(secret.as_bytes()), pass);
        Ok(secret)
    }

    fn take(&self, secret: &str) -> Option<Pass> {
        lock(&self.0).remove(&hash(secret.as_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn link(sessions: &Sessions, uid: u32, now: Timestamp) -> String {
        sessions.invite(uid, format!("token of {uid}"), now).unwrap().0
    }

    #[test]
    fn a_link_is_good_once_and_both_it_and_its_session_expire() {
        let sessions = Sessions::default();
        let [code, late] = [(); 2].map(|()| link(&sessions, 7, 0));
        assert_eq!(sessions.token(&code, 0), None, "a code is no session");
        assert_eq!(sessions.begin(&late, 600).unwrap(), None, "too late");
        let secret = sessions.begin(&code, 599).unwrap().unwrap();
        assert_eq!(sessions.begin(&code, 599).unwrap(), None, "used");
        assert_eq!(sessions.begin(&secret, 599).unwrap(), None, "a session cannot renew itself");
        assert_eq!(sessions.token(&secret, 599 + 43_199).as_deref(), Some("token of 7"));
        assert_eq!(sessions.token(&secret, 599 + 43_200), None);
    }

    #[test]
    fn one_users_links_displace_only_their_own() {
        let sessions = Sessions::default();
        let (other, first) = (link(&sessions, 8, 0), link(&sessions, 7, 0));
        let later: Vec<_> = (0..MAX_PER_USER).map(|_| link(&sessions, 7, 1)).collect();
        assert_eq!(sessions.begin(&first, 1).unwrap(), None);
        assert!(later.iter().chain([&other]).all(|code| sessions.begin(code, 1).unwrap().is_some()));
    }
}
