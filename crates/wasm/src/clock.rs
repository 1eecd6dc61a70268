//! Time limits.
//!
//! Guarded code compares the engine's epoch with a deadline in every loop and function. A ticker
//! thread advances the epoch, and at each tick a running call asks its [`Clock`] whether to go on.
//! So a short call reads no clock, and the ticker sleeps while nothing runs.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use wasmtime::Engine;

/// The time that one row may take.
pub const TIME_LIMIT: Duration = Duration::from_secs(1);

const TICK: Duration = Duration::from_millis(1);

static TICKER: OnceLock<Thread> = OnceLock::new();
/// A call has started since the last tick.
static TICK_WANTED: AtomicBool = AtomicBool::new(false);
static LONG_CALLS: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn start_ticker(engine: Engine) -> std::io::Result<()> {
    let ticker = thread::Builder::new().name("wasm-ticker".into()).spawn(move || {
        loop {
            thread::sleep(TICK);
            let wanted = TICK_WANTED.swap(false, SeqCst);
            engine.increment_epoch();
            if !wanted && LONG_CALLS.load(SeqCst) == 0 {
                thread::park();
            }
        }
    })?;
    TICKER.get_or_init(|| ticker.thread().clone());
    Ok(())
}

/// Makes sure that another tick comes. Call it after setting a deadline.
#[inline]
pub(crate) fn want_tick() {
    // Busy threads only read the flag, so they don't fight over its cache line.
    if !TICK_WANTED.load(SeqCst) {
        TICK_WANTED.store(true, SeqCst);
        wake_ticker();
    }
}

fn wake_ticker() {
    TICKER.get().inspect(|ticker| ticker.unpark());
}

/// Keeps the ticks coming for a call that has outlived one.
struct LongCall;

impl LongCall {
    fn begin() -> LongCall {
        LONG_CALLS.fetch_add(1, SeqCst);
        wake_ticker();
        LongCall
    }
}

impl Drop for LongCall {
    fn drop(&mut self) {
        LONG_CALLS.fetch_sub(1, SeqCst);
    }
}

/// Times one call, from the first time that it is asked.
#[derive(Default)]
pub(crate) struct Clock {
    limit: Duration,
    since: Option<Instant>,
    /// The furthest row seen. Only passing it earns more time, so a guest can't stall for ever.
    row: usize,
    long_call: Option<LongCall>,
}

impl Clock {
    #[inline]
    pub fn new(limit: Duration) -> Clock {
        Clock { limit, ..Clock::default() }
    }

    pub fn limit(&self) -> Duration {
        self.limit
    }

    /// Whether the time is up, now that the call has reached `row`.
    pub fn has_run_out(&mut self, row: usize) -> bool {
        if row > self.row && self.is_per_row() {
            self.move_to(row);
            return false;
        }
        let now = Instant::now();
        now - *self.since.get_or_insert(now) >= self.limit
    }

    /// The same, asked by a guest that a tick has interrupted.
    pub fn tick(&mut self, row: usize) -> bool {
        self.long_call.get_or_insert_with(LongCall::begin);
        self.has_run_out(row)
    }

    /// Starts on another row, which has its own time unless the limit is for the whole call.
    pub fn move_to(&mut self, row: usize) {
        self.row = row;
        if self.is_per_row() {
            self.since = None;
        }
    }

    fn is_per_row(&self) -> bool {
        self.limit >= TIME_LIMIT
    }
}
