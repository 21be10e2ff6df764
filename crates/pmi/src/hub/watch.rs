//! Finds ranks that wait for one that is gone, or that is late.

use std::time::Duration;

/// Lets the others say their last words, and lets a late `finalized` arrive.
const GRACE: Duration = Duration::from_secs(1);
const LATENESS: Duration = Duration::from_secs(30);
/// After this, a rank that left without a word is named, in case the others wait for it inside MPI.
const ABSENCE: Duration = Duration::from_secs(5);
const LOOK_INTERVAL: Duration = Duration::from_millis(500);
const INDEPENDENT: &str = "If the tasks are not ranks of one program, use --mpi=none";

#[derive(Clone, Copy, Default)]
struct Rank {
    sessions: u32,
    finalized: u32,
    ended: Option<(u8, Duration)>,
}

pub struct Loss {
    pub rank: u32,
    pub what: String,
    pub code: u8,
}

pub struct Watch {
    ranks: Vec<Rank>,
    tolerates_deaths: bool,
    /// The most sessions that any rank has begun, when the first began that one, and how many have since.
    session: u32,
    session_began: Duration,
    joined: usize,
    has_warned: bool,
    has_named_leaver: bool,
    any_ended: bool,
    next_look: Duration,
}

impl Watch {
    pub fn new(size: u32, tolerates_deaths: bool) -> Self {
        Self {
            ranks: vec![Rank::default(); size as usize],
            tolerates_deaths,
            session: 0,
            session_began: Duration::ZERO,
            joined: 0,
            has_warned: false,
            has_named_leaver: false,
            any_ended: false,
            next_look: Duration::ZERO,
        }
    }

    pub fn on_joined(&mut self, rank: u32, now: Duration) {
        let Some(rank) = self.ranks.get_mut(rank as usize) else { return };
        // An earlier program of this task may have failed, and its script gone on.
        (rank.finalized, rank.sessions) = (rank.sessions, rank.sessions.saturating_add(1));
        if rank.sessions > self.session {
            (self.session, self.session_began, self.joined) = (rank.sessions, now, 0);
        }
        self.joined += usize::from(rank.sessions == self.session);
    }

    pub fn on_finalized(&mut self, rank: u32) {
        if let Some(rank) = self.ranks.get_mut(rank as usize) {
            rank.finalized = rank.sessions;
        }
    }

    pub fn on_ended(&mut self, rank: u32, code: u8, now: Duration) {
        if let Some(rank) = self.ranks.get_mut(rank as usize) {
            rank.ended.get_or_insert((code, now));
            self.any_ended = true;
        }
    }

    /// A step without MPI, or one whose ranks are all there, is never woken.
    pub fn deadline(&self) -> Option<Duration> {
        let may_warn = self.joined < self.ranks.len() && !self.has_warned;
        (self.session > 0 && (self.any_ended || may_warn)).then_some(self.next_look)
    }

    pub fn find_loss(&mut self, now: Duration, is_awaited: impl Fn(u32) -> bool) -> Option<Loss> {
        self.next_look = now + LOOK_INTERVAL;
        let newest = self.ranks.iter().filter(|rank| rank.is_at_work()).map(|rank| rank.sessions).max()?;
        let has_settled = now >= self.session_began + GRACE;
        let gone = (0..).zip(&self.ranks).filter_map(|(id, rank)| Some((id, rank, rank.ended?)));
        let losses = gone.filter(|(_, _, (_, time))| now >= *time + GRACE).filter_map(|(id, rank, (code, time))| {
            let is_unfinished = rank.finalized < rank.sessions;
            let what = if rank.sessions < newest && has_settled && !is_unfinished {
                format!("ended without calling MPI_Init, in which the other ranks wait for it. {INDEPENDENT}")
            } else if is_unfinished && (code != 0 && !self.tolerates_deaths || rank.sessions < newest && has_settled) {
                "ended without calling MPI_Finalize, so the other ranks cannot go on".to_owned()
            } else if is_awaited(id) {
                "has ended, and the other ranks wait for it".to_owned()
            } else {
                return None;
            };
            Some((time, Loss { rank: id, what, code: code.max(1) }))
        });
        // The first to go is the likeliest cause.
        losses.min_by_key(|(time, _)| *time).map(|(_, loss)| loss)
    }

    pub fn find_leaver(&mut self, now: Duration) -> Option<u32> {
        if self.has_named_leaver || self.tolerates_deaths || !self.ranks.iter().any(Rank::is_at_work) {
            return None;
        }
        let has_left =
            |rank: &Rank| rank.finalized < rank.sessions && rank.ended.is_some_and(|(_, time)| now >= time + ABSENCE);
        let leaver = self.ranks.iter().position(has_left)?;
        self.has_named_leaver = true;
        Some(leaver as u32)
    }

    pub fn find_latecomers(&mut self, now: Duration) -> Option<String> {
        if self.has_warned || now < self.session_began + LATENESS {
            return None;
        }
        let first = self.ranks.iter().position(|rank| rank.sessions < self.session)?;
        self.has_warned = true;
        let (late, size, seconds) = (self.ranks.len() - self.joined, self.ranks.len(), LATENESS.as_secs());
        self.ranks.iter().any(Rank::is_at_work).then(|| {
            format!(
                "MPI_Init has waited {seconds} s for {late} of {size} tasks to call it, starting with task {first}. \
                 {INDEPENDENT}"
            )
        })
    }
}

impl Rank {
    fn is_at_work(&self) -> bool {
        self.ended.is_none() && self.finalized < self.sessions
    }
}
