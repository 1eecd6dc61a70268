//! Lets threads that wait for the same slow step, a write to disk, share one turn at it.

use std::collections::HashMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

pub(crate) struct Turns<I, O> {
    state: Mutex<State<I, O>>,
    ended: Condvar,
}

struct State<I, O> {
    is_taken: bool,
    /// Oldest first, each with its ticket.
    waiting: Vec<(u64, I)>,
    /// For tickets that another thread's turn served. `None` if that thread panicked.
    outcomes: HashMap<u64, Option<O>>,
    tickets: u64,
}

impl<I, O> Default for Turns<I, O> {
    fn default() -> Self {
        let state =
            State { is_taken: false, waiting: Vec::new(), outcomes: HashMap::new(), tickets: 0 };
        Turns { state: Mutex::new(state), ended: Condvar::new() }
    }
}

impl<I, O: Clone> Turns<I, O> {
    /// Returns the outcome of a call of `work`, by this thread or another, that had `item` among its items.
    pub fn share(&self, item: I, work: impl FnOnce(Vec<I>) -> O) -> O {
        let mut state = self.lock();
        state.tickets += 1;
        let ticket = state.tickets;
        state.waiting.push((ticket, item));
        let is_pending =
            |state: &mut State<I, O>| state.is_taken && !state.outcomes.contains_key(&ticket);
        state = self.ended.wait_while(state, is_pending).unwrap_or_else(PoisonError::into_inner);
        if let Some(outcome) = state.outcomes.remove(&ticket) {
            drop(state);
            return outcome.expect("the thread that took this turn panicked");
        }
        state.is_taken = true;
        let (mut others, items): (Vec<_>, Vec<_>) = state.waiting.drain(..).unzip();
        drop(state);
        others.retain(|other| *other != ticket);
        let mut turn = Turn { turns: self, others, outcome: None };
        turn.outcome.insert(work(items)).clone()
    }

    fn lock(&self) -> MutexGuard<'_, State<I, O>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Ends when it is dropped, so that a panic leaves no thread waiting.
struct Turn<'a, I, O: Clone> {
    turns: &'a Turns<I, O>,
    others: Vec<u64>,
    outcome: Option<O>,
}

impl<I, O: Clone> Drop for Turn<'_, I, O> {
    fn drop(&mut self) {
        let mut state = self.turns.lock();
        state.is_taken = false;
        state.outcomes.extend(self.others.iter().map(|ticket| (*ticket, self.outcome.clone())));
        self.turns.ended.notify_all();
    }
}
