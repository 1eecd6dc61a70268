//! Group commit: threads that wait to write to disk at the same time share one write.

use std::collections::HashMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

pub(crate) struct GroupCommit<I, O> {
    state: Mutex<State<I, O>>,
    ended: Condvar,
}

struct State<I, O> {
    has_leader: bool,
    /// Oldest first, each with its ticket.
    waiting: Vec<(u64, I)>,
    /// For tickets that another thread committed. `None` if that thread panicked.
    outcomes: HashMap<u64, Option<O>>,
    tickets: u64,
}

impl<I, O> Default for GroupCommit<I, O> {
    fn default() -> Self {
        let state =
            State { has_leader: false, waiting: Vec::new(), outcomes: HashMap::new(), tickets: 0 };
        GroupCommit { state: Mutex::new(state), ended: Condvar::new() }
    }
}

impl<I, O> GroupCommit<I, O> {
    /// Returns the outcome of `item`. This thread or another calls `work`, which gives one for each item.
    pub fn commit(&self, item: I, work: impl FnOnce(Vec<I>) -> Vec<O>) -> O {
        let mut state = self.lock();
        state.tickets += 1;
        let ticket = state.tickets;
        state.waiting.push((ticket, item));
        let is_pending =
            |state: &mut State<I, O>| state.has_leader && !state.outcomes.contains_key(&ticket);
        state = self.ended.wait_while(state, is_pending).unwrap_or_else(PoisonError::into_inner);
        if let Some(outcome) = state.outcomes.remove(&ticket) {
            drop(state);
            return outcome.expect("the thread that led this commit panicked");
        }
        state.has_leader = true;
        let (tickets, items): (Vec<_>, Vec<_>) = state.waiting.drain(..).unzip();
        drop(state);
        let others = tickets.iter().filter(|other| **other != ticket).map(|other| (*other, None));
        let mut leader = Leader { group: self, others: others.collect() };
        leader.others.extend(tickets.into_iter().zip(work(items).into_iter().map(Some)));
        leader.others.remove(&ticket).flatten().expect("each item has an outcome")
    }

    fn lock(&self) -> MutexGuard<'_, State<I, O>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The thread that writes for a group. It steps down when dropped, so a panic leaves none waiting.
struct Leader<'a, I, O> {
    group: &'a GroupCommit<I, O>,
    others: HashMap<u64, Option<O>>,
}

impl<I, O> Drop for Leader<'_, I, O> {
    fn drop(&mut self) {
        let mut state = self.group.lock();
        state.has_leader = false;
        state.outcomes.extend(self.others.drain());
        self.group.ended.notify_all();
    }
}
